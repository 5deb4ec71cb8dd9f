package helm

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Release is what a chart is rendered with.
type Release struct {
	// Name defaults to the chart's, and Namespace to "default".
	Name, Namespace string
	// Service names what installs the release, and defaults to "Helm".
	Service string
	// Values override the chart's own.
	Values common.Values
	// KubeVersion is the members' version of Kubernetes, and APIVersions says which
	// APIs they have and lack. The CRDs may not depend on what these leave open.
	KubeVersion string
	APIVersions map[string]bool
}

// ReleaseOf returns the release that a set's source describes.
func ReleaseOf(spec v1alpha1.HelmSource) (Release, error) {
	release := Release{Name: spec.ReleaseName, Namespace: spec.Namespace, KubeVersion: spec.KubeVersion, APIVersions: spec.APIVersions}
	if spec.Values != nil {
		var err error
		if release.Values, err = loader.LoadValues(bytes.NewReader(spec.Values.Raw)); err != nil {
			return Release{}, fault.Invalidf("values has to be a mapping")
		}
	}
	return release, nil
}

// AddValues merges a values file over those added before.
func (r *Release) AddValues(name string) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(tree.Capped(f, name, manifest.MaxFileSize))
	if err != nil {
		return err
	}
	text, err := valuesText(name, data)
	if err != nil {
		return err
	}
	values, err := loader.LoadValues(strings.NewReader(text))
	if err != nil {
		return fmt.Errorf("%s%s is not a YAML mapping%s", name, faultyLine(text), cmp.Or(yamltext.PasteHint(text), "; "+withheld))
	}
	r.Values = loader.MergeMaps(r.Values, values)
	return nil
}

// AddAPIVersion reads API, API=true or API=false.
func (r *Release) AddAPIVersion(setting string) error {
	api, answer, given := strings.Cut(setting, "=")
	if !apiName.MatchString(api) || given && answer != "true" && answer != "false" {
		return fmt.Errorf("%q is not GROUP/VERSION[/KIND], with =false after one that the clusters lack", setting)
	}
	if r.APIVersions == nil {
		r.APIVersions = map[string]bool{}
	}
	r.APIVersions[api] = answer != "false"
	return nil
}
