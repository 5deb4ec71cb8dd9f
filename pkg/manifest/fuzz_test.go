package manifest_test

import (
	"bufio"
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/manifest"
	"github.com/crdfleet/crdfleet/test/mutate"
)

func FuzzParse(f *testing.F) {
	asJSON, err := yaml.YAMLToJSON([]byte(widgets))
	if err != nil {
		f.Fatal(err)
	}
	mutate.Add(f, 5000,
		widgets+"---\n"+edited("widgets", "gadgets"),
		deployment+"args: [${FLAG}]\n---\nkind: List\nitems:\n"+asItem(widgets),
		withProperties("a: &a {enum: [-0.0, null, 1e30], minimum: 0.5}", "b: {<<: *a, items: [{}], dependencies: {c: [d]}}",
			"c: {type: boolean, default: no, additionalProperties: false, example: {a: [1]}}"),
		underItems("readOnly: true", "description: a", "description: b"),
		widgets+"  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {caBundle: Cg==, service: {name: a, namespace: b, port: 1}}}}\n",
		widgets+"---\n"+widgetRules,
		`{"kind": "List", "items": [[null], `+string(asJSON)+`]} {}`,
	)
	f.Fuzz(func(t *testing.T, text string) {
		bundle, err := manifest.Parse(file("in.yaml", text))
		if err != nil {
			if !strings.Contains(err.Error(), "in.yaml") || strings.ContainsFunc(err.Error(), unicode.IsControl) {
				t.Errorf("the error %q is not one line that names the file, for %q", err, text)
			}
			return
		}
		for _, name := range crdsThatKubectlSees(text) {
			if bundle.Get(name) == nil {
				t.Errorf("%s is skipped in %q", name, text)
			}
		}
		for _, crd := range bundle.CRDs() {
			wantSameAsJSON(t, crd, text)
			if line := crd.Line([]byte(text), "v1", ".parts[*]"); line < 1 {
				t.Errorf("%s has no line in %q", crd.Name(), text)
			}
		}
		// A mark is the start of UTF-16, or there already.
		if !strings.Contains(text, "\r") && text[0] < 0xef {
			windows, err := manifest.Parse(file("in.yaml", "\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n")))
			if err != nil || windows.Digest() != bundle.Digest() {
				t.Errorf("%q reads otherwise when saved on Windows: %v", text, err)
			}
		}
	})
}

func FuzzPatch(f *testing.F) {
	mutate.Add(f, 2000,
		`[{"op": "add", "path": "/metadata/labels/a", "value": "b"}, {"op": "test", "path": "/spec/scope", "value": "Namespaced"}]`,
		"- {op: copy, from: /spec/versions/0, path: /spec/versions/-}\n- {op: replace, path: /spec/versions/1, value: {name: v2, served: true}}\n",
		"- {op: move, from: /metadata/labels, path: /metadata/annotations}\n- {op: remove, path: /spec/versions/0/schema}\n",
		`[{op: replace, path: "", value: {kind: List}}, {op: test, path: /spec/names, value: [null]}]`,
	)
	bundle, err := manifest.Parse(file("in.yaml", widgets))
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, patch string) {
		if patched, err := bundle.Patch(widgetsName, []byte(patch)); err == nil {
			wantSameAsJSON(t, patched.Get(widgetsName), patch)
		}
		wantSameAsJSON(t, bundle.Get(widgetsName), patch) // It has to be left alone.
	})
}

// wantSameAsJSON checks that a CRD means the same in the form in which it reaches a cluster.
func wantSameAsJSON(t *testing.T, crd *manifest.CRD, input string) {
	t.Helper()
	data, err := json.Marshal(crd.Object())
	if err != nil {
		t.Fatal(err)
	}
	again, err := manifest.Parse(file("again.json", string(data)))
	if err == nil && crd.Rules() != nil {
		again, err = again.WithRules(v1alpha1.Conversion{CRD: crd.Name(), Rules: crd.Rules()})
	}
	if err != nil || again.Get(crd.Name()).Digest() != crd.Digest() || len(again.Warnings()) > 0 {
		t.Errorf("%q gives %s, which reads otherwise: %v", input, data, err)
	}
}

func crdsThatKubectlSees(text string) (names []string) {
	reader := kubeyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for {
		data, err := reader.Read()
		if err != nil {
			return names
		}
		var object metav1.PartialObjectMetadata
		// A name that YAML 1.1 takes for a number or a boolean has no dot and no group.
		if kubeyaml.Unmarshal(data, &object) == nil && object.Kind == "CustomResourceDefinition" && strings.Contains(object.Name, ".") {
			names = append(names, object.Name)
		}
	}
}
