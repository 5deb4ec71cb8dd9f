package plan

import (
	"fmt"
	"testing"
	"time"
)

// Each step is vetted as a route would that had forgotten a stage.
func TestTheGuardRefusesAStepWhoseLossHasNotBeenJudged(t *testing.T) {
	start := observe(sketch(t, "*v1+"), "v1", sketch(t, "*v2"))
	final := func(r route) Step { return r.write(stop{stage: Contract, spec: r.want}) }
	for name, tc := range map[string]struct {
		step func(route) Step
		// from is the number of steps after which it is safe.
		from int
	}{
		"a rewrite":     {func(r route) Step { return r.rewrite(Moved, nil) }, 2},
		"a trim":        {func(r route) Step { return Trim{Storage: r.to} }, 6},
		"the final CRD": {final, 6},
		"a delete":      {func(r route) Step { return Delete{CRD: r.liveMeta()} }, 99},
	} {
		for steps := range 8 {
			o := advance(start, steps)
			o.Facts = Facts{Rehearsals: map[Stage]*Rehearsal{Contract: {}}, Judgement: &Judgement{}, Census: &Census{Objects: 1}}
			r, _ := newRoute(o)
			v, question := r.vet(Verdict{Step: tc.step(r)})
			if passed := v.Step != nil; passed != (steps >= tc.from) || question != nil || !passed && v.Cause != Unjudged {
				t.Errorf("%s after %d steps: got %s, asking %T", name, steps, brief(v.Step), question)
			}
		}
	}
}

func TestTheGuardRefusesToDropAFieldThatIsNotFencedAndSettled(t *testing.T) {
	start := observe(sketch(t, "*v1+"), "v1", sketch(t, "*v1"))
	start.Timing.Settling = 0
	for steps, want := range []bool{false, false, true} {
		o := advance(start, steps)
		o.Facts = Facts{Rehearsals: map[Stage]*Rehearsal{Contract: {}}, Judgement: &Judgement{}}
		r, _ := newRoute(o)
		if v, _ := r.vet(Verdict{Step: r.write(stop{stage: Contract, spec: r.want})}); (v.Step != nil) != want {
			t.Errorf("after %d steps: got %s", steps, brief(v.Step))
		}
	}
}

func TestAnUpdateAsksForItsFactsInOrderAndChangesNoObservation(t *testing.T) {
	o := observe(sketch(t, "*v1"), "v1", sketch(t, "*v1+", func(crd *definition) { crd.Spec.Names.ShortNames = []string{"wd"} }))
	live, desired := o.Live.String(), o.Desired.Object().String()
	var asked []string
	v, question := Next(o)
	for question != nil {
		asked = append(asked, fmt.Sprintf("%T", question))
		o = assume(o, question)
		v, question = Next(o)
	}
	if got, want := fmt.Sprint(asked, " ", brief(v.Step)), "[plan.AskRehearsal plan.AskJudgement plan.AskNames] Contract(*v1+)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if o.Live.String() != live || o.Desired.Object().String() != desired {
		t.Error("the observation has changed")
	}
}

func TestObjectsAreNotJudgedUnderASchemaThatHasJustBeenReplaced(t *testing.T) {
	o := observe(sketch(t, "*v1+"), "v1", sketch(t, "*v1"))
	o.Timing.Source, o.Timing.Lag = OwnWrite, time.Second
	if v := decide(o); v.Step != (Wait{For: time.Second}) || !v.Obstructs() {
		t.Errorf("got %s (%s)", brief(v.Step), v.Message())
	}
}

func TestAWebhookThatHasFailedIsNotLeftInPlaceDuringAPause(t *testing.T) {
	o := advance(observe(sketch(t, "*v1 v2 webhook/old"), "v1", sketch(t, "*v1 v2 webhook/new")), 1)
	o.Progress.Webhook, o.Timing.Lag = WebhookFails, time.Second
	if v := decide(o); v.Step != (Wait{For: time.Second}) || !v.Cause.Fleeting() || v.Established {
		t.Errorf("got %s (%s), established: %t", brief(v.Step), v.Message(), v.Established)
	}
}
