package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/engine"
	"helm.sh/helm/v4/pkg/strvals"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/deploy"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
	"github.com/crdfleet/crdfleet/pkg/internal/source"
)

// chartObject is one of the objects that make up a hub.
type chartObject = *unstructured.Unstructured

// hubChart is the built-in chart, and the flags that it is rendered with.
type hubChart struct {
	namespace, image     string
	valueFiles, settings []string
}

func (c *hubChart) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&c.namespace, "namespace", "n", defaultNamespace, "namespace of the hub, which is created if need be")
	flags.StringVar(&c.image, "image", "", "the hub's image, with its tag or digest")
	flags.StringArrayVar(&c.valueFiles, "values", nil, "file of values for the chart; may be repeated, and the last wins")
	flags.StringArrayVar(&c.settings, "set", nil, "KEY=VALUE for the chart, as Helm takes it; may be repeated, and outranks --values")
}

func (c *hubChart) hasValues() bool {
	return c.image != "" || len(c.valueFiles)+len(c.settings) > 0
}

func (c *hubChart) values() (common.Values, error) {
	release := source.Release{Values: common.Values{}}
	for _, name := range c.valueFiles {
		if err := release.AddValues(name); err != nil {
			return nil, fmt.Errorf("--values: %w", err)
		}
	}
	values := release.Values
	for _, setting := range c.settings {
		if err := strvals.ParseInto(setting, values); err != nil {
			return nil, fmt.Errorf("--set: %w", err)
		}
	}
	if c.image != "" {
		values["image"] = c.image
	}
	if values["image"] == nil || values["image"] == "" {
		return nil, errors.New("no crdfleet image is published: build and push one (see docs/install.md) and pass it as --image, or use --crds-only")
	}
	return values, nil
}

// render returns the chart's objects in the order to apply them in, without
// Helm's hooks.
func (c *hubChart) render(ctx context.Context) ([]chartObject, error) {
	if err := validateSecretRules(c.namespace, nil, kubeconfig.Policy{}); err != nil {
		return nil, err
	}
	values, err := c.values()
	if err != nil {
		return nil, err
	}
	loaded, err := loadHubChart()
	if err != nil {
		return nil, fmt.Errorf("loading the built-in chart: %w", err)
	}
	top, err := commonutil.ToRenderValues(loaded, values, common.ReleaseOptions{}, nil)
	if err != nil {
		return nil, err
	}
	top["Release"] = common.Values{"Name": loaded.Name(), "Namespace": c.namespace, "Service": installer}
	rendered, err := engine.Engine{}.RenderWithContext(ctx, loaded, top)
	if err != nil {
		return nil, fmt.Errorf("rendering the chart: %w", err)
	}
	var objects []chartObject
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		if path.Ext(name) != ".yaml" {
			continue
		}
		decoded, err := decodeObjects(rendered[name])
		if err != nil {
			return nil, fmt.Errorf("reading %s as rendered: %w", name, err)
		}
		objects = append(objects, decoded...)
	}
	objects = slices.DeleteFunc(objects, func(o chartObject) bool { return o.GetAnnotations()["helm.sh/hook"] != "" })
	slices.SortStableFunc(objects, func(a, b chartObject) int {
		return cmp.Compare(slices.Index(chartKinds, a.GroupVersionKind()), slices.Index(chartKinds, b.GroupVersionKind()))
	})
	return objects, nil
}

// namespaceObject is not in the chart, because Helm needs the namespace first.
func (c *hubChart) namespaceObject() chartObject {
	namespace := &unstructured.Unstructured{}
	namespace.SetAPIVersion("v1")
	namespace.SetKind("Namespace")
	namespace.SetName(c.namespace)
	namespace.SetLabels(map[string]string{"pod-security.kubernetes.io/enforce": "restricted"})
	return namespace
}

func loadHubChart() (*chart.Chart, error) {
	var files []*archive.BufferedFile
	err := fs.WalkDir(deploy.Chart, "chart", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := deploy.Chart.ReadFile(name)
		files = append(files, &archive.BufferedFile{Name: strings.TrimPrefix(name, "chart/"), Data: data})
		return err
	})
	if err != nil {
		return nil, err
	}
	return loader.LoadFiles(files)
}

func decodeObjects(documents string) ([]chartObject, error) {
	var objects []chartObject
	decoder := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(documents))
	for {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if len(object.Object) > 0 {
			objects = append(objects, object)
		}
	}
}

func printObjects(w io.Writer, objects []chartObject) error {
	for _, object := range objects {
		data, err := yaml.Marshal(object.Object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "---\n%s", data); err != nil {
			return err
		}
	}
	return nil
}
