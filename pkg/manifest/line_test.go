package manifest_test

import (
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/manifest"
)

func TestLineFindsAFieldOrTheNearestAboveIt(t *testing.T) {
	const text = `kind: Namespace
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - served: true
    name: v1
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              ports:
                type: array
                items:
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      a.b: {type: string}
`
	for _, data := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		bundle, err := manifest.Parse(manifest.File{Name: "crds.yaml", Data: []byte(data)})
		if err != nil {
			t.Fatal(err)
		}
		crd := bundle.CRDs()[0]
		for place, want := range map[[2]string]int{
			{"", ""}: 6, {"v2", ".spec"}: 6, {"v1", ""}: 13, {"v1", ".spec.gone.too"}: 19, {"v1", ".spec.ports[*]"}: 24, {"v1", `.spec.ports[*][*]["a.b"]`}: 29,
		} {
			if got := crd.Line([]byte(data), place[0], place[1]); got != want {
				t.Errorf("%q is on line %d, got %d", place, want, got)
			}
		}
		for _, other := range []string{"", "{{ include }}", "\n" + text} {
			if got := crd.Line([]byte(other), "v1", ".spec"); got != 0 {
				t.Errorf("got line %d of %q", got, other)
			}
		}
	}
}
