package plan

import (
	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// Risk is a set of ways in which a step could do harm.
type Risk uint

const (
	// Refused means that the server may refuse the write, or drop a part of it, after other
	// CRDs of the revision have been written.
	Refused Risk = 1 << iota
	// Collides means that the server may take the CRD, and then not serve its names.
	Collides
	// Prunes means that objects may lose fields, or stop being valid.
	Prunes
	// Races means that a request from before the CRD's last change may still land.
	Races
	// Hides means that a client may set a field between the check and the write that drops it.
	Hides
	// Alters means that a webhook may change what is written.
	Alters
	// Mangles means that the server, or admission, may not take a converted object as it is.
	Mangles
	// Forsakes means that an object may be left in its old shape, with no rule to fire on it.
	Forsakes
	// Vouches means that an object may still be stored in an old version.
	Vouches
	// Strands means that an object may be stored in, or name, a version that is gone.
	Strands
	// Destroys means that objects go with their CRD.
	Destroys
)

// ending is Contract with the retiring versions still listed, which is as near as a dry
// run can get to it before the objects have moved.
const ending Stage = "ending"

// vet lets a verdict's step through once each of its risks has been judged. Every
// step passes here, so one that a route proposes too early is refused.
func (r route) vet(v Verdict) (Verdict, Question) {
	o := r.Observation
	if v.Step == nil {
		return v, nil
	}
	risks := v.Step.Risks()
	write, _ := v.Step.(Write)

	if risks&Refused != 0 {
		if o.Facts.Rehearsals[write.Stage] == nil {
			return v, AskRehearsal{Stage: write.Stage, CRD: write.crd, StampOnly: write.action == ActionNone}
		}
		if v = v.weigh(o.Set, rehearsalFindings(o, write)...); v.Blocked() {
			return v, nil
		}
	}
	var found []v1alpha1.Finding
	if write.action == ActionUpdate {
		found = r.olderRelease()
	}
	for _, later := range r.laterForms(write) {
		rehearsal := o.Facts.Rehearsals[later.stage]
		if rehearsal == nil {
			return v, AskRehearsal{Stage: later.stage, CRD: &definition{ObjectMeta: write.crd.ObjectMeta, Spec: later.spec}}
		}
		if rehearsal.Refusal != "" {
			return v.weigh(o.Set, blocker(o.Desired, v1alpha1.RuleRejected, rehearsal.Refusal)), nil
		}
	}
	if risks&Prunes != 0 {
		if o.Facts.Judgement == nil && o.justWritten() {
			// The objects would be read under the schema before, without the fields in question.
			v.Step, v.Cause = Wait{For: o.Timing.Lag}, catchingUp(v)
			v.Established = v.Established && o.bridged()
			if o.stamp().PreviousWebhook != nil {
				v.Cause, v.Established = TryingAddress, false // It may be about to be taken back.
			}
			return v, nil
		}
		if o.Facts.Judgement == nil {
			return v, r.askJudgement(v.Step)
		}
		found = append(found, r.pertinent()...)
	}
	if v = v.weigh(o.Set, found...); v.Blocked() {
		return v, nil
	}
	if risks&Collides != 0 {
		if o.Facts.Names == nil {
			return v, AskNames{Accepted: o.Live != nil && established(o.Live)}
		}
		if collision := o.Facts.Names.Collision(o.Desired.Name()); collision != "" {
			return v.weigh(o.Set, blocker(o.Desired, v1alpha1.RuleConflict, collision)), nil
		}
	}
	if risks&Races != 0 && o.Timing.Settling > 0 && o.Timing.Source == FirstSight {
		return v, AskAge{}
	}
	if risks&^ruledOut(o) != 0 {
		v.Standing = Standing{Cause: Unjudged, Subject: v.Step.String()}
		v.Step = nil
	}
	return v, nil
}

// laterForms returns those that the server may refuse although it takes the first write
// of a route. The lent fields may be all that makes that valid, as when a rule names one.
func (r route) laterForms(first Write) (forms []stop) {
	if first.begins && len(r.doomed)+len(r.defaults) > 0 || first.before != nil {
		forms = append(forms, stop{stage: ending, spec: r.skeleton(r.to)})
	}
	if first.Stage == Expand && first.changesSpec {
		live := *r.Live
		r.Live, live.Spec = &live, first.crd.Spec
		live.Spec = r.cutOver()
		forms = append(forms, stop{stage: Fence, spec: r.fenced()})
	}
	return forms
}

// catchingUp keeps the cause of a migration that only pauses.
func catchingUp(v Verdict) Cause {
	if v.Motive == Continue && v.Cause.State() == v1alpha1.StateMigrating || v.Cause == AwaitingCutover {
		return v.Cause
	}
	return CatchingUp
}

// ruledOut returns the risks that an observation holds evidence against.
func ruledOut(o Observation) Risk {
	if o.Live == nil || !established(o.Live) {
		return ^Risk(0) // A CRD that has never been served has no objects.
	}
	empty := o.Facts.Census != nil && o.Facts.Census.Err == nil && o.Facts.Census.Objects == 0
	out, phase := Refused|Collides|Prunes, o.Progress.Objects
	note := func(risk Risk, evidence bool) {
		if evidence {
			out |= risk
		}
	}
	note(Races, o.Timing.Settling <= 0)
	note(Alters, phase >= Tried)
	note(Vouches, phase >= Stored)
	note(Destroys, empty && o.sealed())
	if o.Desired != nil {
		note(Hides, o.bridged())
		note(Mangles, o.conversionStage() != "" && (o.conversionStage() != Expand || o.Progress.Converted >= Rehearsed))
		note(Forsakes, o.Progress.Converted == Closed)
		note(Strands, phase == Cleared || o.Live.Generation == 1 || empty || o.Set.waives(unrewritten(o.Desired)))
	}
	return out
}
