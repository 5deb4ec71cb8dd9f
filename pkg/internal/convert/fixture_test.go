package convert_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/internal/convert"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

const (
	// freeForm is a schema of spec that holds anything.
	freeForm = `{type: object, x-kubernetes-preserve-unknown-fields: true}`

	oldHead = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\n"
	newHead = "apiVersion: example.com/v2\nkind: Widget\nmetadata: {name: w}\n"
)

func crd(spec, more string) string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
    - {name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: %s}}}}
%s`, spec, more)
}

func source(t *testing.T, crd, rules string) *manifest.Bundle {
	t.Helper()
	if rules != "" {
		crd += "---\n{apiVersion: crdfleet.io/v1alpha1, kind: Conversion, metadata: {name: widgets.example.com}, spec: {rules: [" + rules + "]}}\n"
	}
	bundle, err := manifest.Parse(manifest.File{Name: "crds.yaml", Data: []byte(crd)})
	must(t, err)
	return bundle
}

func convertText(t *testing.T, source *manifest.Bundle, text string) *convert.Result {
	t.Helper()
	result, err := convert.Paths(t.Context(), source, []string{convert.Stdin}, strings.NewReader(text))
	must(t, err)
	return result
}

// wantConverted compares the bytes, and requires a second run to change none.
func wantConverted(t *testing.T, source *manifest.Bundle, before, after string) *convert.Result {
	t.Helper()
	result := convertText(t, source, before)
	got, err := result.Files[0].Content.Bytes()
	if err != nil || result.Refusals != nil || string(got) != after {
		t.Fatalf("%v %v: want\n%s\ngot\n%s\nthat is, %q", err, result.Refusals, after, got, got)
	}
	if again := convertText(t, source, after); again.Files[0].Changed || again.Changed != nil || again.Refusals != nil {
		t.Errorf("a second run changes %v, and refuses %v", again.Changed, again.Refusals)
	}
	return result
}

// wantRemarks requires each remark to begin with the text at its place.
func wantRemarks(t *testing.T, got []convert.Remark, want ...string) {
	t.Helper()
	ok := len(got) == len(want)
	for i := 0; ok && i < len(want); i++ {
		ok = strings.HasPrefix(got[i].String(), want[i])
	}
	if !ok {
		t.Errorf("want %q, got %q", want, got)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
