package install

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
	"github.com/crdfleet/crdfleet/pkg/internal/source"
)

// Object is one of the objects that make up a hub.
type Object = *unstructured.Unstructured

// Chart is the built-in chart, and what it is rendered with.
type Chart struct {
	Namespace, Image string
	// ValueFiles and Settings are as Helm takes them in --values and --set.
	ValueFiles, Settings []string
}

func (c Chart) values() (common.Values, error) {
	release := source.Release{Values: common.Values{}}
	for _, name := range c.ValueFiles {
		if err := release.AddValues(name); err != nil {
			return nil, fmt.Errorf("--values: %w", err)
		}
	}
	values := release.Values
	for _, setting := range c.Settings {
		if err := strvals.ParseInto(setting, values); err != nil {
			return nil, fmt.Errorf("--set: %w", err)
		}
	}
	if c.Image != "" {
		values["image"] = c.Image
	}
	if values["image"] == nil || values["image"] == "" {
		return nil, errors.New("no crdfleet image is published: build and push one (see docs/install.md) and pass it as --image, or use --crds-only")
	}
	return values, nil
}

// Render returns the chart's objects in the order to apply them in, without
// Helm's hooks.
func (c Chart) Render(ctx context.Context) ([]Object, error) {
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
	top["Release"] = common.Values{"Name": loaded.Name(), "Namespace": c.Namespace, "Service": installer}
	rendered, err := engine.Engine{}.RenderWithContext(ctx, loaded, top)
	if err != nil {
		return nil, fmt.Errorf("rendering the chart: %w", err)
	}
	var objects []Object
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
	objects = slices.DeleteFunc(objects, func(o Object) bool { return o.GetAnnotations()["helm.sh/hook"] != "" })
	slices.SortStableFunc(objects, func(a, b Object) int {
		return cmp.Compare(slices.Index(chartKinds, a.GroupVersionKind()), slices.Index(chartKinds, b.GroupVersionKind()))
	})
	return objects, nil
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

func decodeObjects(documents string) ([]Object, error) {
	var objects []Object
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

// WriteYAML writes objects as one file.
func WriteYAML(w io.Writer, objects []Object) error {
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

// Namespace is not in the chart, because Helm needs the namespace first.
func Namespace(name string) Object {
	namespace := &unstructured.Unstructured{}
	namespace.SetAPIVersion("v1")
	namespace.SetKind("Namespace")
	namespace.SetName(name)
	namespace.SetLabels(map[string]string{"pod-security.kubernetes.io/enforce": "restricted"})
	return namespace
}
