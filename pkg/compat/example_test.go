package compat_test

import (
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// A release drops a field. The CRDs alone give a warning; an object that sets the
// field makes it a blocker.
func Example() {
	release := func(properties string) *manifest.CRD {
		bundle, err := manifest.Parse(manifest.File{Name: "charts.yaml", Data: []byte(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: charts.example.com}
spec:
  group: example.com
  names: {kind: Chart, plural: charts}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: ` + properties + `}`)})
		if err != nil {
			log.Fatal(err)
		}
		return bundle.Get("charts.example.com")
	}
	comparison := compat.Compare(release("{valuesFile: {type: string}}").Object(), release("{}"))
	fmt.Println("read through", comparison.VersionsToRead())

	check := comparison.NewCheck()
	check.Add(&unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.com/v1",
		"kind":       "Chart",
		"metadata":   map[string]any{"namespace": "default", "name": "web"},
		"spec":       map[string]any{"valuesFile": "prod.yaml"},
	}})
	for _, finding := range check.Findings() {
		fmt.Printf("%s %s: %s\n", finding.Severity, finding.Rule, finding.Message)
	}
	// Output:
	// read through [v1]
	// blocker DataLoss: 1 object sets .spec.valuesFile, which v1 drops (default/web); remove the field from it if the live CRD allows, or move it with a rule (crdfleet check --suggest drafts one)
	// warning SchemaChange: .spec.valuesFile in v1: the field is removed; make sure that its clients are ready
}
