package install

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"helm.sh/helm/v4/pkg/strvals"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/deploy"
	"github.com/crdfleet/crdfleet/pkg/internal/source/helm"
)

// Object is one of the objects that make up a hub.
type Object = *unstructured.Unstructured

// Chart is the built-in chart, and what it is rendered with.
type Chart struct {
	Namespace, Image string
	// ValueFiles and Settings are as Helm takes them in --values and --set.
	ValueFiles, Settings []string
}

func (c Chart) release() (helm.Release, error) {
	release := helm.Release{Namespace: c.Namespace, Service: installer, Values: map[string]any{}}
	for _, name := range c.ValueFiles {
		if err := release.AddValues(name); err != nil {
			return release, fmt.Errorf("--values: %w", err)
		}
	}
	values := release.Values
	for _, setting := range c.Settings {
		if err := strvals.ParseInto(setting, values); err != nil {
			return release, fmt.Errorf("--set: %w", err)
		}
	}
	if c.Image != "" {
		values["image"] = c.Image
	}
	if values["image"] == nil || values["image"] == "" {
		return release, errors.New("no crdfleet image is published: build and push one (see docs/install.md) and pass it as --image, or use --crds-only")
	}
	return release, nil
}

// Render returns the chart's objects in the order to apply them in, without
// Helm's hooks.
func (c Chart) Render(ctx context.Context) ([]Object, error) {
	release, err := c.release()
	if err != nil {
		return nil, err
	}
	chart, err := fs.Sub(deploy.Chart, "chart")
	if err != nil {
		return nil, err
	}
	files, err := release.RenderTrusted(ctx, chart)
	if err != nil {
		return nil, fmt.Errorf("rendering the chart: %w", err)
	}
	var objects []Object
	for _, file := range files {
		decoded, err := decodeObjects(file.Data)
		if err != nil {
			return nil, fmt.Errorf("reading %s as rendered: %w", file.Name, err)
		}
		objects = append(objects, decoded...)
	}
	objects = slices.DeleteFunc(objects, func(o Object) bool { return o.GetAnnotations()["helm.sh/hook"] != "" })
	slices.SortStableFunc(objects, func(a, b Object) int {
		return cmp.Compare(slices.Index(chartKinds, a.GroupVersionKind()), slices.Index(chartKinds, b.GroupVersionKind()))
	})
	return objects, nil
}

func decodeObjects(documents []byte) ([]Object, error) {
	var objects []Object
	decoder := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(documents))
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
