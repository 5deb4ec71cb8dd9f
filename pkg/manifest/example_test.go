package manifest_test

import (
	"fmt"
	"log"

	"github.com/crdfleet/crdfleet/pkg/manifest"
)

func ExampleParse() {
	bundle, err := manifest.Parse(manifest.File{Name: "install.yaml", Data: []byte(`
apiVersion: v1
kind: Namespace
metadata: {name: backups}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: backups.example.com}
spec:
  group: example.com
  names: {kind: Backup, plural: backups}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object}
`)})
	if err != nil {
		log.Fatal(err)
	}
	for _, crd := range bundle.CRDs() {
		fmt.Println(crd.Name(), "from", crd.File(), "lists as", crd.Object().Spec.Names.ListKind)
	}
	fmt.Println("skipped:", bundle.Skipped())
	// Output:
	// backups.example.com from install.yaml lists as BackupList
	// skipped: 1
}

func ExampleDefinition() {
	schema, err := manifest.ParseSchema([]byte(`
type: object
properties:
  spec:
    type: object
    properties:
      keepDays: {type: integer, minimum: 1}
`))
	if err != nil {
		log.Fatal(err)
	}
	crd, err := manifest.Definition{
		Group: "example.com",
		Kind:  "BackupPolicy",
		Versions: []manifest.DefinitionVersion{
			{Name: "v1", Schema: schema},
			{Name: "v1beta1", Schema: schema, Deprecated: true},
		},
	}.CRD()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(crd.Name, crd.Spec.Scope)
	for _, version := range crd.Spec.Versions {
		fmt.Printf("%s stored=%t deprecated=%t\n", version.Name, version.Storage, version.Deprecated)
	}
	// Output:
	// backuppolicies.example.com Namespaced
	// v1 stored=true deprecated=false
	// v1beta1 stored=false deprecated=true
}
