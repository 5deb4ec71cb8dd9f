package manifest_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// underItems returns the widgets CRD with more lines in its items, from line 28.
func underItems(lines ...string) string {
	return edited("default:", strings.Join(append(lines, "default:"), "\n              "))
}

func TestSlipsThatKubectlAcceptsAreWarnedOfAndChangeNothing(t *testing.T) {
	const (
		leftOut = " has no place in a CRD, and is left out, as with kubectl"
		twice   = " is given twice, and the last counts, as with kubectl"
	)
	clean := mustParse(t, widgets)
	if got := clean.Warnings(); len(got) > 0 {
		t.Errorf("a clean CRD gives %q", got)
	}
	for name, test := range map[string]struct{ text, want string }{
		"patch strategy":     {underItems("x-kubernetes-patch-strategy: merge"), `28: "x-kubernetes-patch-strategy"` + leftOut},
		"a vendor's":         {underItems("x-go-name: Part"), `28: "x-go-name"` + leftOut},
		"in a map's values":  {edited("string: true", "string: true\n                readOnly: true"), `31: "readOnly"` + leftOut},
		"in two places":      {edited("default:", "const: 1\n              default:", "string: true", "string: true\n                const: 2"), `28 and 1 other place: "const"` + leftOut},
		"description":        {edited("description: |", "description: first\n        description: |"), `18: "description"` + twice},
		"property":           {withProperties("parts: {type: string, misspelt: 1}"), `24: "parts"` + twice},
		"label":              {edited("team: tools", "team: toys\n    team: tools"), `7: "team"` + twice},
		"inside a default":   {edited("{count: 1,", "{count: 2, count: 1,"), `28: "count"` + twice},
		"a document besides": {widgets + "---\n" + deployment + "args: [${FLAG}]\n", "33: this document is skipped: it has a ${placeholder}, is not valid YAML, and shows no sign of a CRD"},
	} {
		t.Run(name, func(t *testing.T) {
			got := mustParse(t, test.text)
			if got.Digest() != clean.Digest() {
				t.Error("the digest is not that of the clean CRD")
			}
			got, err := got.Patch("*", []byte(`[{op: add, path: /metadata/labels/a, value: b}]`))
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff([]string{"in.yaml:" + test.want}, got.Warnings()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestMistakesAreNoSlips(t *testing.T) {
	for text, want := range map[string]string{
		underItems("x-kubernetes-list-typ: set"):                        `:28: unknown field "x-kubernetes-list-typ"`,
		underItems("x-k8s-preserve-unknown-fields: true"):               `:28: unknown field "x-k8s-preserve-unknown-fields"`,
		underItems("readOnly: {type: boolean}"):                         `:28: unknown field "readOnly"`,
		underItems("x-kubernetes-validations: [{rule: a, const: b}]"):   `:28: unknown field "const"`,
		underItems("x-kubernetes-validations: [{rule: a, rule: b}]"):    `:28: duplicate key "rule"`,
		edited("maxItems: 10", "x-kubernetes-patch-strategy: merge"):    `:25: unknown field "x-kubernetes-patch-strategy"`,
		widgets + "    name: v2\n    served: true\n    storage: true\n": `:33: duplicate key "name", first at line 14; is the - before an item missing?`,
	} {
		_, err := manifest.Parse(file("in.yaml", text))
		wantError(t, err, want)
	}
	_, err := mustParse(t, widgets).Patch("*", []byte(`[{op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/parts/items/readOnly, value: true}]`))
	wantError(t, err, `unknown field "readOnly"`)
}

func TestOnlySelectedCRDsAreJudged(t *testing.T) {
	gadgets := edited("widgets", "gadgets")
	for name, text := range map[string]string{
		"misspelt":       edited("maxItems", "maxItem"),
		"v1beta1":        edited("io/v1", "io/v1beta1"),
		"no scope":       edited("  scope: Namespaced\n", ""),
		"in a list":      "kind: List\nitems:\n" + asItem(edited("maxItems", "maxItem")),
		"defined twice":  widgets + "---\n" + underItems("readOnly: true", "maxProperties: 1"),
		"with its rules": edited("maxItems", "maxItem") + "---\n" + widgetRules,
	} {
		t.Run(name, func(t *testing.T) {
			draft, err := manifest.ParseDraft(file("w.yaml", text), file("g.yaml", gadgets))
			if err != nil {
				t.Fatal(err)
			}
			for _, patterns := range [][2][]string{{nil, {widgetsName}}, {{"gadgets.*"}, nil}} {
				got, err := draft.Select(patterns[0], patterns[1])
				if err != nil || got.CheckRules() != nil || got.Digest() != mustParse(t, gadgets).Digest() || len(got.Warnings()) > 0 {
					t.Errorf("%q does not leave the gadgets alone: %v", patterns, err)
				}
			}
			got, err := draft.Select([]string{widgetsName}, nil)
			if err != nil {
				t.Fatal(err)
			}
			wantError(t, got.CheckCRDs(), "w.yaml:")
			wantError(t, got.CheckRules(), "w.yaml:")
		})
	}
}

func TestErrorsNameTheFileEscaped(t *testing.T) {
	for text, want := range map[string]string{
		"":                            `no CustomResourceDefinition found in a\nb\x1b.yaml, which is empty`,
		"\uFEFF# nothing\n---\n":      `no CustomResourceDefinition found in a\nb\x1b.yaml, which is empty`,
		"a: [${B}]":                   `a\nb\x1b.yaml:1: this document is skipped`,
		"a: [":                        `a\nb\x1b.yaml:1: not valid YAML`,
		edited("maxItems", "maxItem"): `a\nb\x1b.yaml:25: unknown field`,
		widgets + "---\n" + edited("tools", "toys"): `in a\nb\x1b.yaml:1 and in a\nb\x1b.yaml:34`,
	} {
		_, err := manifest.Parse(file("a\nb\x1b.yaml", text))
		wantError(t, err, want)
	}
}
