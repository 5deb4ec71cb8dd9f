package manifest_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

const widgetRules = `apiVersion: crdfleet.io/v1alpha1
kind: Conversion
metadata:
  name: widgets.example.com
spec:
  rules:
  - from: .legacy
    drop: true
  - from: .pieces
    when: true
    to: .parts
    value: 5
`

var wantRules = []v1alpha1.ConversionRule{{From: ".legacy", Drop: true}, {From: ".pieces", When: "true", To: ".parts", Value: "5"}}

func editedRules(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(widgetRules) }

func TestRulesAreReadInAnyFormAndCountTowardsTheDigest(t *testing.T) {
	plain := mustParse(t, widgets)
	want, err := plain.WithRules(v1alpha1.Conversion{CRD: widgetsName, Rules: wantRules})
	if err != nil {
		t.Fatal(err)
	}
	if want.Digest() == plain.Digest() || want.Get(widgetsName).Digest() == plain.Get(widgetsName).Digest() || plain.Get(widgetsName).Rules() != nil {
		t.Error("WithRules has to return another digest, and leave its receiver alone")
	}
	asJSON, err := yaml.YAMLToJSON([]byte(widgetRules))
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"plain":    widgetRules,
		"windows":  "\ufeff" + strings.TrimSpace(strings.ReplaceAll(widgetRules, "\n", "\r\n")),
		"json":     string(asJSON),
		"list":     "apiVersion: v1\nkind: List\nitems:\n" + asItem(widgetRules),
		"sequence": asItem(widgetRules),
		"twice":    widgetRules + "---\n" + editedRules("value: 5", `value: "5"`),
		"labelled": editedRules("metadata:", "metadata:\n  namespace: tools\n  labels: {a: b}"),
	} {
		t.Run(name, func(t *testing.T) {
			got, err := manifest.Parse(file("rules.yaml", text), file("crd.yaml", widgets))
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(wantRules, got.Get(widgetsName).Rules()); diff != "" || got.Digest() != want.Digest() || got.Skipped() != 0 {
				t.Errorf("digest %s, %d skipped, rules: %s", got.Digest(), got.Skipped(), diff)
			}
		})
	}
}

func TestAMistakeInAConversionNamesItsLine(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{editedRules("when:", "whenn:"), `rules.yaml:10: unknown field "whenn"`},
		{editedRules("  rules:", "  rule:"), `rules.yaml:6: unknown field "rule"`},
		{editedRules("when: true", "to: .parts"), `rules.yaml:11: duplicate key "to"`},
		{editedRules("to: .parts", "to: .parts["), "rules.yaml:11: widgets.example.com: rule 2: to: "},
		{editedRules("to: .parts", "to:\n      .prats"), "rules.yaml:11: widgets.example.com: rule 2: to: the storage version has no .prats"},
		{editedRules("value: 5", "value: self +"), "rules.yaml:12: widgets.example.com: rule 2: value: not valid CEL"},
		{editedRules("when: true", "when: 1"), "rules.yaml:10: widgets.example.com: rule 2: when: it has to yield true or false"},
		{editedRules("when: true", "when: ! has(self.a)"), "rules.yaml:10: when begins with !"},
		{editedRules("when: true", "when: !has(self.a)"), "rules.yaml:10: when begins with !"},
		{editedRules("value: 5", "value: [self]"), "rules.yaml:12: value has to be one string"},
		{editedRules("value: 5", "value:"), "rules.yaml:12: value is empty"},
		{editedRules("drop: true", "drop: maybe"), "rules.yaml:8: expected true or false"},
		{editedRules("- from: .legacy\n    drop: true", "- {}"), "rules.yaml:7: widgets.example.com: rule 1: it needs from, to or both"},
		{editedRules("widgets.", "gadgets."), "rules.yaml:4: gadgets.example.com: there are rules for it, but no such CRD"},
		{widgetRules + "---\n" + editedRules("5", "6"), "two different lists of rules, in rules.yaml:4 and in rules.yaml:17"},
		{editedRules("v1alpha1", "v1"), `rules.yaml:1: this looks like a Conversion, but its apiVersion is "crdfleet.io/v1"`},
		{editedRules("apiVersion", "apiversion"), `rules.yaml:1: this looks like a Conversion, but its apiVersion is ""`},
		{editedRules("Conversion", "Covnersion"), `rules.yaml:2: this looks like a Conversion, but its kind is "Covnersion"`},
		{deployment + widgetRules, "rules.yaml:5: duplicate key \"apiVersion\", first at line 1; is the --- between two documents missing?"},
		{editedRules("value: 5", "value: [${a}"), "not valid YAML"},
	} {
		_, err := manifest.Parse(file("crd.yaml", widgets), file("rules.yaml", c.text))
		wantError(t, err, c.want)
	}
	_, err := manifest.Parse(file("rules.yaml", widgetRules))
	wantError(t, err, "only the rules for widgets.example.com in rules.yaml:4")
}

func TestAConversionThatIsCutShortIsRefused(t *testing.T) {
	for end := len("apiVersion: cr"); end < strings.Index(widgetRules, "true"); end++ {
		_, err := manifest.Parse(file("crd.yaml", widgets), file("rules.yaml", widgetRules[:end]))
		wantError(t, err, "rules.yaml:")
	}
}

func TestOtherKindsAreNotTakenForAConversion(t *testing.T) {
	for _, text := range []string{
		editedRules("crdfleet.io", "units.example.com"),
		"apiVersion: crdfleet.io/v1alpha1\nkind: CRDSet\nspec: {conversions: [{crd: a, rules: [{from: .a, drop: true}]}]}\n",
		"apiVersion: v1\nkind: ConfigMap\ndata:\n  rules: |\n    " + strings.ReplaceAll(widgetRules, "\n", "\n    "),
	} {
		if got := mustParse(t, widgets+"---\n"+text); got.Skipped() != 1 || got.Digest() != mustParse(t, widgets).Digest() {
			t.Errorf("not skipped:\n%s", text)
		}
	}
}

func TestRulesFollowTheirCRDThroughSelectAndPatch(t *testing.T) {
	gadgets := edited("widgets", "gadgets", "Widget", "Gadget")
	files := []manifest.File{file("crds.yaml", widgets+"---\n"+gadgets), file("rules.yaml", editedRules("to: .parts", "to: .bits"))}
	draft, err := manifest.ParseDraft(files...)
	if err != nil {
		t.Fatal(err)
	}
	wantError(t, draft.CheckRules(), "rules.yaml:11: ")

	const bits = "/spec/versions/0/schema/openAPIV3Schema/properties/bits"
	patched, err := draft.Patch("*", []byte(`[{op: add, path: `+bits+`, value: {type: integer}}]`))
	if err != nil {
		t.Fatal(err)
	}
	if err := patched.CheckRules(); err != nil || !slices.Equal(patched.Get(widgetsName).Rules(), draft.Get(widgetsName).Rules()) {
		t.Errorf("once patched: %v, with the rules %v", err, patched.Get(widgetsName).Rules())
	}
	undone, err := patched.Patch("*", []byte(`[{op: remove, path: `+bits+`}]`))
	if err != nil || undone.Digest() != draft.Digest() {
		t.Fatalf("a patch and its undoing changed the digest: %v", err)
	}
	wantError(t, undone.CheckRules(), "rules.yaml:11: ")

	rest, err := draft.Select(nil, []string{widgetsName})
	if err != nil || rest.CheckRules() != nil || rest.Digest() != mustParse(t, gadgets).Digest() {
		t.Errorf("an excluded CRD left its rules behind: %v", err)
	}
}

func TestWithRulesChecksAsParseDoes(t *testing.T) {
	ruled := mustParse(t, widgets+"---\n"+widgetRules)
	if same, err := ruled.WithRules(v1alpha1.Conversion{CRD: widgetsName, Rules: wantRules}); err != nil || same.Digest() != ruled.Digest() {
		t.Errorf("the same rules again: %v", err)
	}
	_, err := ruled.WithRules(v1alpha1.Conversion{CRD: widgetsName, Rules: wantRules[:1]})
	wantError(t, err, "in in.yaml:37 and in conversions[0]")
	for want, given := range map[string]v1alpha1.Conversion{
		"conversions[0]: a.example.com: there are rules for it, but no such CRD": {CRD: "a.example.com", Rules: wantRules},
		"conversions[0]: widgets.example.com: it has no rules":                   {CRD: widgetsName},
		"conversions[0]: widgets.example.com: rule 1: from: ":                    {CRD: widgetsName, Rules: []v1alpha1.ConversionRule{{From: "size", Drop: true}}},
	} {
		_, err := mustParse(t, widgets).WithRules(given)
		wantError(t, err, want)
	}
}
