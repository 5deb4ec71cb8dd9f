// Package builtin renders the chart that the binary holds, for a hub or for an agent.
package builtin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crdfleet/crdfleet/deploy"
	"github.com/crdfleet/crdfleet/pkg/internal/source/helm"
)

// Object is one of the chart's.
type Object = *unstructured.Unstructured

// Render returns a release's objects in the order of its templates, without Helm's hooks.
func Render(ctx context.Context, release helm.Release) ([]Object, error) {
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
	return slices.DeleteFunc(objects, func(o Object) bool { return o.GetAnnotations()["helm.sh/hook"] != "" }), nil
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
