package plan

import (
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

var dropColour = v1alpha1.ConversionRule{From: ".spec.colour", Drop: true}

func withRules(t *testing.T, crd *manifest.CRD, rules ...v1alpha1.ConversionRule) *manifest.CRD {
	t.Helper()
	bundle, err := manifest.New(crd.Object())
	if err == nil {
		bundle, err = bundle.WithRules(v1alpha1.Conversion{CRD: crd.Name(), Rules: rules})
	}
	if err != nil {
		t.Fatal(err)
	}
	return bundle.CRDs()[0]
}

func TestAConversionTakesItsStagesInOrder(t *testing.T) {
	const copying = "Expand(*v1+), tryconversion, convert, Hold(*v1+), "
	const cutting = "Cut over(*v1+), convert, Fence(*v1+!), wait, convert, Contract(*v1)"
	ruled, bare := withRules(t, sketch(t, "*v1"), dropColour), sketch(t, "*v1")
	waive := func(o *Observation) {
		o.Set.Waivers = []v1alpha1.Waiver{{ID: compat.NewFinding(bare, v1alpha1.RuleDataLoss, "", "v1", ".spec.colour", "").ID}}
	}
	for name, tc := range map[string]struct {
		live    string
		desired *manifest.CRD
		change  func(*Observation)
		want    string
	}{
		"it waits in Hold":        {"*v1+", ruled, func(*Observation) {}, copying + "follow, " + cutting},
		"unless it is let on":     {"*v1+", ruled, func(o *Observation) { o.Set.Cutover.Immediate = true }, copying + cutting},
		"a waiver does not":       {"*v1+", bare, waive, copying + cutting},
		"and need not be saved":   {"*v1+", bare, func(o *Observation) { waive(o); o.Set.Policy.Save = new(false) }, "Contract(*v1)"},
		"a member may be past it": {"*v1", ruled, func(*Observation) {}, "Contract(*v1)"},
	} {
		o := observe(sketch(t, tc.live), "v1", tc.desired)
		if tc.change(&o); briefs(Itinerary(o)) != tc.want {
			t.Errorf("%s: got %s, want %s", name, briefs(Itinerary(o)), tc.want)
		}
	}
}

func TestHoldEndsWhenAllThatTheCutoverNamesIsThere(t *testing.T) {
	workload, open, shut := &v1alpha1.StatusGate{}, &Gate{Open: true}, &Gate{Awaited: "the operator"}
	for name, tc := range map[string]struct {
		cutover  v1alpha1.Cutover
		operator *Gate
		writers  []string
		want     string
	}{
		"nothing":              {want: "an approval"},
		"a workload":           {cutover: v1alpha1.Cutover{Workload: workload}, operator: shut, want: "the operator"},
		"which has rolled out": {cutover: v1alpha1.Cutover{Workload: workload}, operator: open, writers: []string{"flux"}},
		"and writers":          {cutover: v1alpha1.Cutover{Workload: workload, WaitForWriters: true}, operator: open, writers: []string{"flux"}, want: "flux to let go"},
		"who have moved on":    {cutover: v1alpha1.Cutover{WaitForWriters: true}},
	} {
		o := advance(observe(sketch(t, "*v1+"), "v1", withRules(t, sketch(t, "*v1"), dropColour)), 4)
		o.Set.Cutover, o.Facts.Operator, o.Facts.Judgement = tc.cutover, tc.operator, &Judgement{Survey: Survey{Writers: tc.writers}}
		v := decide(o)
		if held := v.Cause == AwaitingCutover; held != (tc.want != "") || !strings.Contains(v.Message(), tc.want) || !v.Established {
			t.Errorf("%s: got %s (%s)", name, brief(v.Step), v.Message())
		}
	}
}

func TestRulesDoNotGoWithAStorageMoveUnderAWebhook(t *testing.T) {
	o := observe(sketch(t, "*v1+"), "v1", withRules(t, sketch(t, "*v2 v1+ webhook"), dropColour))
	o.Facts.Survey = &Survey{Changing: Tally{Objects: 1}}
	if v := decide(o); !v.Blocked() || !strings.Contains(v.Message(), "separate revisions") {
		t.Errorf("got %s (%s)", brief(v.Step), v.Message())
	}
}

func TestTheGuardRefusesToCutAConversionShort(t *testing.T) {
	start := observe(sketch(t, "*v1+"), "v1", withRules(t, sketch(t, "*v1"), dropColour))
	start.Set.Cutover.Immediate = true
	for name, tc := range map[string]struct {
		step func(route) Step
		from int
	}{
		"a copy":        {func(r route) Step { return r.convertStep(conversion.Copy) }, 2},
		"the final CRD": {func(r route) Step { return r.write(stop{stage: Contract, spec: r.want}) }, 9},
	} {
		for steps := range 10 {
			o := advance(start, steps)
			o.Facts = Facts{Rehearsals: map[Stage]*Rehearsal{Contract: {}}, Judgement: &Judgement{}}
			r, _ := newRoute(o)
			if v, _ := r.vet(Verdict{Step: tc.step(r)}); (v.Step != nil) != (steps >= tc.from) {
				t.Errorf("%s after %d steps: got %s", name, steps, brief(v.Step))
			}
		}
	}
}
