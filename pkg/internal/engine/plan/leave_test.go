package plan

import (
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

func TestALeavingCRDIsLeftWhole(t *testing.T) {
	const ifEmpty = v1alpha1.DeletionIfEmpty
	for name, tc := range map[string]struct {
		// after is how many steps of a retirement have been taken.
		after    int
		deletion v1alpha1.DeletionPolicy
		parting  bool
		// objects has the count before each step.
		objects []int64
		want    string
	}{
		"in sync":                {after: 9, objects: []int64{1}, want: "release"},
		"in the middle":          {after: 4, objects: []int64{1, 1}, want: "SwitchBack(v2+ *v1+), release"},
		"empty":                  {after: 9, deletion: ifEmpty, objects: []int64{0, 0, 0}, want: "Seal(*v2), wait, delete"},
		"not empty":              {after: 9, deletion: ifEmpty, objects: []int64{1}, want: "nothing"},
		"and its set goes":       {after: 9, deletion: ifEmpty, parting: true, objects: []int64{1}, want: "release"},
		"with one that slips in": {after: 9, deletion: ifEmpty, objects: []int64{0, 0, 1, 1}, want: "Seal(*v2), wait, SwitchBack(*v2), nothing"},
	} {
		o := advance(observe(sketch(t, "*v1+"), "v1", sketch(t, "*v2")), tc.after)
		o.Desired, o.Set.Policy.Deletion, o.Parting = nil, tc.deletion, tc.parting
		var steps []Step
		for _, count := range tc.objects {
			o.Facts.Census = &Census{Objects: count}
			step := decide(o).Step
			if steps = append(steps, step); step != nil {
				o = foresee(o, step)
			}
		}
		if got := briefs(steps); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
		if left := fences(o.Live.Spec); len(left) > 0 && name != "empty" {
			t.Errorf("%s: it still refuses %v", name, left)
		}
	}
}

func TestASealIsLiftedEvenIfTheRevisionThatWantsTheCRDBackIsBlocked(t *testing.T) {
	o := advance(observe(sketch(t, "*v1"), "v1", sketch(t, "*v1+")), 1)
	o.Desired, o.Set.Policy.Deletion, o.Facts.Census = nil, v1alpha1.DeletionIfEmpty, &Census{}
	o = advance(o, 1)
	o.Desired, o.Facts = sketch(t, "*v1+ v2+"), Facts{}.Rehearsed(Contract, &Rehearsal{Refusal: "no"})
	if got := brief(decide(o).Step); got != "SwitchBack(*v1+)" || len(fences(advance(o, 1).Live.Spec)) > 0 {
		t.Errorf("got %s", got)
	}
}
