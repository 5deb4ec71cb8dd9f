package manifest_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/manifest"
)

func definitionOf(kind string) manifest.Definition {
	return manifest.Definition{Group: "example.com", Kind: kind, Versions: []manifest.DefinitionVersion{{Name: "v1"}}}
}

func TestDefinitionMeansTheSameAsItsManifest(t *testing.T) {
	crd, err := manifest.Definition{
		Group: "example.com", Kind: "Mouse", Plural: "mice", Singular: "rodent", ListKind: "Mice",
		ShortNames: []string{"ms"}, Scope: apiextensionsv1.ClusterScoped,
		Versions: []manifest.DefinitionVersion{
			{Name: "v1", Status: true, Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"}},
			{Name: "v2", Deprecated: true},
		},
	}.CRD()
	if err != nil {
		t.Fatal(err)
	}
	got, err := manifest.New(crd)
	if err != nil {
		t.Fatal(err)
	}
	want, err := manifest.Parse(manifest.File{Name: "mice.yaml", Data: []byte(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: mice.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Mouse, plural: mice, singular: rodent, listKind: Mice, shortNames: [ms]}
  versions:
  - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object}}}
  - {name: v2, served: true, deprecated: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`)})
	if err != nil {
		t.Fatal(err)
	}
	if got.Digest() != want.Digest() {
		t.Errorf("the digests differ (-want +got):\n%s", cmp.Diff(want.CRDs()[0].Object(), got.CRDs()[0].Object()))
	}
}

func TestDefaultPluralsStayAsTheyAre(t *testing.T) {
	for kind, want := range map[string]string{
		"Widget": "widgets", "Gateway": "gateways", "Policy": "policies", "Class": "classes", "Box": "boxes", "Patch": "patches", "Mesh": "meshes",
	} {
		if crd, err := definitionOf(kind).CRD(); err != nil || crd.Name != want+".example.com" {
			t.Errorf("%s: got %v, %v, want the plural %s", kind, crd, err, want)
		}
	}
}

func TestDefinitionErrorsNameTheField(t *testing.T) {
	for want, damage := range map[string]func(*manifest.Definition){
		"group must":            func(d *manifest.Definition) { d.Group = "example" },
		"kind must":             func(d *manifest.Definition) { d.Kind = "" },
		"listKind must":         func(d *manifest.Definition) { d.ListKind = d.Kind },
		"plural must":           func(d *manifest.Definition) { d.Plural = "Widgets" },
		"singular must":         func(d *manifest.Definition) { d.Singular = "a widget" },
		"shortNames[0] must":    func(d *manifest.Definition) { d.ShortNames = []string{""} },
		"scope must":            func(d *manifest.Definition) { d.Scope = "cluster" },
		"versions is empty":     func(d *manifest.Definition) { d.Versions = nil },
		"versions[0].name must": func(d *manifest.Definition) { d.Versions[0].Name = "1.0" },
		"versions lists v1":     func(d *manifest.Definition) { d.Versions = append(d.Versions, d.Versions[0]) },
		"versions[0].schema":    func(d *manifest.Definition) { d.Versions[0].Schema = &apiextensionsv1.JSONSchemaProps{} },
	} {
		definition := definitionOf("Widget")
		damage(&definition)
		if _, err := definition.CRD(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSchemasAreReadStrictly(t *testing.T) {
	for _, text := range []string{"type: object", `{"openAPIV3Schema": {"type": "object"}}`} {
		if schema, err := manifest.ParseSchema([]byte(text)); err != nil || schema.Type != "object" {
			t.Errorf("%s: got %v, %v", text, schema, err)
		}
	}
	for text, want := range map[string]string{
		"type: array\nitems: {maxlength: 3}":  `line 2: unknown field "maxlength"`,
		"{openAPIV3Schema: {}, type: object}": `unknown field "type"`,
		"type: object\ntype: string":          "duplicate key",
		"type: object\n---\ntype: object":     "found 2 documents",
		"":                                    "found 0 documents",
		"null":                                "is null",
		"[type]":                              "found a list",
	} {
		if _, err := manifest.ParseSchema([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
