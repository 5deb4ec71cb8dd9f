package compat_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
)

func TestAnIDNamesOneFindingOfOneCRD(t *testing.T) {
	a, b := desire(widgets(served("v1", narrow))), desire(widgets(served("v1", wide)))
	id := compat.NewFinding(a, "DataLoss", "blocker", "v1", ".a", "x").ID
	if same := compat.NewFinding(a, "DataLoss", "warning", "v1", ".a", "y").ID; same != id {
		t.Errorf("severity and message changed the ID from %s to %s", id, same)
	}
	for _, other := range []v1alpha1.Finding{
		compat.NewFinding(b, "DataLoss", "blocker", "v1", ".a", "x"),
		compat.NewFinding(a, "SchemaChange", "blocker", "v1", ".a", "x"),
		compat.NewFinding(a, "DataLoss", "blocker", "v2", ".a", "x"),
		compat.NewFinding(a, "DataLoss", "blocker", "v1", ".b", "x"),
	} {
		if other.ID == id {
			t.Errorf("%+v shares the ID", other)
		}
	}
	word := regexp.MustCompile(`^[a-f][0-9a-f]{9}$`)
	for i := range 200 {
		if id := compat.NewFinding(a, "DataLoss", "blocker", "v1", fmt.Sprint(i), "").ID; !word.MatchString(id) {
			t.Fatalf("YAML may take the ID %s for a number", id)
		}
	}
}

func TestDecideAppliesThePolicyAndThenWaivers(t *testing.T) {
	findings := []v1alpha1.Finding{
		{ID: "a", Rule: "SchemaChange", Severity: "warning"},
		{ID: "b", Rule: "UnsupportedField", Severity: "warning"},
		{ID: "c", Rule: "DataLoss", Severity: "blocker", Message: "mend it"},
		{ID: "d", Rule: "Rejected", Severity: "blocker"},
		{ID: "e", Rule: "Conflict", Severity: "blocker"},
		{ID: "f", Rule: "ImmutableChange", Severity: "blocker"},
	}
	var all []v1alpha1.Waiver
	for _, f := range findings {
		all = append(all, v1alpha1.Waiver{ID: f.ID})
	}
	expectBesidesFinal := func(got []v1alpha1.Finding, want ...string) {
		t.Helper()
		expect(t, got, append([]string{"blocker Conflict 0", "blocker ImmutableChange 0", "blocker Rejected 0"}, want...)...)
	}
	expectBesidesFinal(compat.Decide(findings, "Strict", all), "waived DataLoss 0", "waived SchemaChange 0", "warning UnsupportedField 0")
	expectBesidesFinal(compat.Decide(findings, "Strict", nil), "blocker DataLoss 0", "blocker SchemaChange 0", "warning UnsupportedField 0")
	expectBesidesFinal(compat.Decide(findings, "", all), "waived DataLoss 0", "warning UnsupportedField 0", "warning SchemaChange 0")

	twice := compat.Decide(compat.Decide(findings, "Safe", nil), "Safe", nil)
	if twice[0].Message != "" || twice[3].Message != "mend it, or waive c" {
		t.Errorf("want one hint, on the waivable blocker alone, got %+v", twice)
	}
}

func TestValidateRefusesWhatAServerWould(t *testing.T) {
	expect(t, compat.Validate(desire(widgets(served("v1", wide)))))
	broken := served("v2", fields("a: {type: array, items: {description: untyped}}, b: {type: string, "+rule("self.nope")+"}"))
	expect(t, compat.Validate(desire(widgets(served("v1", wide), broken))), "blocker Rejected v2 .spec.a[*] 0")

	findings := compat.Validate(desire(widgets(served("v1", fields("b: {type: string, "+rule("self.nope")+"}")))))
	expect(t, findings, "blocker Rejected v1 .spec.b 0")
	if message := findings[0].Message; !strings.Contains(message, "compilation failed") || strings.ContainsAny(message, "{\n") {
		t.Errorf("want the reason in one line of words, got %q", message)
	}
}

func TestValidateSurvivesARuleOnWhichCELPanics(t *testing.T) {
	findings := compat.Validate(desire(widgets(served("v1", fields("b: {type: string, "+rule("[?dyn(self)].size() > 0")+"}")))))
	if len(findings) != 1 || !strings.Contains(findings[0].Message, "needs an optional value") {
		t.Errorf("want one finding with the cause, got %+v", findings)
	}
}

func TestDiffListsEveryChangeOnce(t *testing.T) {
	old := widgets(
		served("v1", fields("gone: "+wide+", mode: {type: string, enum: [a], description: x}", "description: x")),
		served("v1beta1", narrow))
	old.Labels = map[string]string{"foreign": "x"}
	if changes := compat.Diff(old, desire(old)); len(changes) > 0 {
		t.Errorf("a CRD differs from itself: %+v", changes)
	}
	v1 := withSubresources(served("v1", fields("fresh: "+wide+", mode: {type: string, enum: [a, b]}")), "{status: {}}")
	v1.AdditionalPrinterColumns = []apiextensionsv1.CustomResourceColumnDefinition{{Name: "Mode", Type: "string", JSONPath: ".spec.mode"}}
	next := widgets(v1, served("v2", narrow))
	next.Labels, next.Spec.Names.ShortNames = map[string]string{"tier": "core"}, []string{"wd"}
	want := []compat.Change{
		{Kind: "added", Detail: `label tier "core"`},
		{Kind: "added", Detail: "short name wd"},
		{Version: "v1", Kind: "added", Detail: "column Mode (.spec.mode, string)"},
		{Version: "v1", Kind: "added", Detail: "status subresource"},
		{Version: "v1", Path: ".spec.fresh", Kind: "added", Detail: "object"},
		{Version: "v1", Path: ".spec.gone", Kind: "removed"},
		{Version: "v1", Path: ".spec.mode", Kind: "changed", Detail: `the enum gains values: "b"`},
		{Version: "v1", Kind: "changed", Detail: "2 descriptions"},
		{Version: "v2", Kind: "added", Detail: "version v2"},
		{Version: "v1beta1", Kind: "removed", Detail: "version v1beta1"},
	}
	if diff := cmp.Diff(want, compat.Diff(old, desire(next))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
