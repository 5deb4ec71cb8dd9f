package plan

import (
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// longestItinerary is more than any route takes, and ends one that goes in circles.
const longestItinerary = 48

// Itinerary returns the steps from an observation to its revision, as they will be
// run if each succeeds and the objects stay as they are. It ends at a hold that
// waits for something outside crdfleet, unless that is the cut-over. o has the facts that [Next] asked for.
func Itinerary(o Observation) []Step {
	var steps []Step
	for range longestItinerary {
		v, question := Next(o)
		for question != nil {
			o = assume(o, question)
			v, question = Next(o)
		}
		if v.Step == nil || v.Cause == Truce {
			break
		}
		// A moment's pause is not worth a line.
		if wait, waits := v.Step.(Wait); !waits || wait.Settle > 0 {
			steps = append(steps, v.Step)
		}
		if v.Stage == Contract && v.Cause != CatchingUp {
			break
		}
		o = foresee(o, v.Step)
	}
	return steps
}

// assume answers a question as a member does on which all is well.
func assume(o Observation, question Question) Observation {
	switch ask := question.(type) {
	case AskRehearsal:
		o.Facts = o.Facts.Rehearsed(ask.Stage, &Rehearsal{})
	case AskJudgement:
		o.Facts.Judgement = &Judgement{}
	case AskCensus:
		o.Facts.Census = &Census{Objects: 1}
	case AskNames:
		o.Facts.Names = GroupNames{}
	case AskGate:
		o.Facts.Gate = &Gate{Open: true}
	case AskOperator:
		o.Facts.Operator = &Gate{}
	case AskSurvey:
		o.Facts.Survey = &Survey{}
	case AskConversion:
		o.Facts.Converts = new(true)
	case AskAge:
		o.Timing.Source = Timestamps
	case AskDeletion:
		o.Facts.MayDelete = true
	}
	return o
}

// foresee returns the observation that follows a step.
func foresee(o Observation, step Step) Observation {
	o.Progress, o.Timing.Lag = step.After(o.Progress), 0
	o.Facts.Rehearsals, o.Facts.Judgement = nil, nil
	if census := o.Facts.Census; census != nil && o.Progress.Objects >= Moved {
		o.Facts.Census = &Census{Objects: census.Objects}
	}
	switch step := step.(type) {
	case Wait:
		if step.Settle > 0 {
			o.Timing.Settling = 0
		}
	case Follow:
		o.Set.Cutover.Immediate = true
	case Trim:
		live := *o.Live
		live.Status.StoredVersions, o.Live = []string{step.Storage}, &live
	case Update:
		live := *step.Object()
		if o.Live != nil {
			live.Status = *o.Live.Status.DeepCopy()
		}
		if o.Live == nil || !sameSpec(live.Spec, o.Live.Spec) {
			live.Generation++
			o.Timing.Settling, o.Timing.Source = o.Set.Settle, OwnWrite
		}
		if storage := StorageVersion(&live.Spec); !slices.Contains(live.Status.StoredVersions, storage) {
			live.Status.StoredVersions = append(live.Status.StoredVersions, storage)
		}
		live.Status.AcceptedNames = live.Spec.Names
		apihelpers.SetCRDCondition(&live, apiextensionsv1.CustomResourceDefinitionCondition{Type: apiextensionsv1.Established, Status: apiextensionsv1.ConditionTrue})
		o.Live = &live
	}
	return o
}
