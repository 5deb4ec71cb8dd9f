package plan

import (
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// sealCheck is how often a sealed CRD's objects are counted. One that has slipped
// in cannot be written until the seal is lifted.
const sealCheck = 2 * time.Second

// Release takes the stamp off a CRD, and leaves the rest.
type Release struct{ CRD *metav1.ObjectMeta }

// Risks implements [Step].
func (Release) Risks() Risk { return 0 }

// After implements [Step].
func (Release) After(p Progress) Progress { return p }

func (Release) String() string { return "take crdfleet's label and annotations off the CRD" }

// Seal makes a CRD refuse new objects.
type Seal struct{ crd *definition }

// Object implements [Update].
func (s Seal) Object() *apiextensionsv1.CustomResourceDefinition { return s.crd }

// Risks implements [Step].
func (Seal) Risks() Risk { return 0 }

// After implements [Step].
func (Seal) After(p Progress) Progress { return p }

func (Seal) String() string { return "refuse new objects" }

// Delete deletes a CRD.
type Delete struct{ CRD *metav1.ObjectMeta }

// Risks implements [Step].
func (Delete) Risks() Risk { return Destroys | Races }

// After implements [Step].
func (Delete) After(p Progress) Progress { return p }

func (Delete) String() string { return "delete the CRD" }

// LeavesAsItIs reports whether the metadata of a CRD that leaves its set is all
// that [Next] needs of it.
func LeavesAsItIs(set Set, live *metav1.ObjectMeta) bool {
	wanted, _ := set.Wanted(live.Name)
	return wanted || set.Policy.Deletion != v1alpha1.DeletionIfEmpty && stamp.Read(live).Finished()
}

// leave lets go of a CRD that is no longer in the set's revision.
func leave(o Observation) (Verdict, Question) {
	v := Verdict{Action: ActionNone, Motive: Continue}
	if o.Live == nil || o.stamp().Set != o.Set.Set {
		return v, nil
	}
	wanted, mayBeWanted := o.Set.Wanted(o.Live.Name)
	if wanted {
		return v, nil // The other set takes it over in one write, so it is never without a label.
	}
	terminating := o.Live.DeletionTimestamp != nil
	deletes := o.Set.Policy.Deletion == v1alpha1.DeletionIfEmpty && !terminating
	if deletes && mayBeWanted {
		v.Cause = MayBeWanted
	} else if deletes {
		next, question := deleteIfEmpty(o)
		if question != nil {
			return v, question
		}
		if v.Step, v.Standing = next.Step, next.Standing; v.Cause != NotEmpty {
			return route{Observation: o}.vet(v)
		}
	}

	// A bridge or a seal that nobody looks after would stay for ever.
	if !o.stamp().Finished() && !terminating {
		if step, changes := switchBack(o, nil); changes {
			v.Step, v.Standing = step, Standing{Cause: SwitchingBack}
			return route{Observation: o}.vet(v)
		}
	}
	// While the set lasts it keeps the CRD, to delete it once it is empty.
	if !deletes || o.Parting {
		v.Step = Release{CRD: o.liveMeta()}
	}
	return route{Observation: o}.vet(v)
}

// deleteIfEmpty seals a CRD, waits for requests in flight, and counts once more.
// Kubernetes cannot delete a CRD on the condition that it has no objects.
func deleteIfEmpty(o Observation) (Verdict, Question) {
	census := o.Facts.Census
	switch {
	case !established(o.Live):
		return Verdict{Step: Delete{CRD: o.liveMeta()}}, nil
	case census == nil:
		return Verdict{}, AskCensus{Required: true}
	case census.Objects > 0:
		return Verdict{Standing: Standing{Cause: NotEmpty, Subject: excerpt.Count(census.Objects, "object")}}, nil
	case o.sealed() && o.Timing.Settling <= 0:
		return Verdict{Step: Delete{CRD: o.liveMeta()}}, nil
	case o.sealed():
		return Verdict{Step: Wait{For: min(o.Timing.Settling, sealCheck), Settle: o.Set.Settle}, Standing: Standing{Cause: Sealing}}, nil
	case !o.Facts.MayDelete:
		return Verdict{}, AskDeletion{}
	}
	crd := &definition{ObjectMeta: *o.Live.ObjectMeta.DeepCopy()}
	crd.Spec = shape.Map(o.Live.Spec, func(_ string, s shape.Schema) shape.Schema { return shape.Seal(s) })
	mark := o.stamp()
	if mark.Unfinished, mark.UID, mark.Generation = stamp.Sealed, o.Live.UID, o.Live.Generation; !sameSpec(crd.Spec, o.Live.Spec) {
		mark.Generation++
	}
	mark.Write(&crd.ObjectMeta)
	return Verdict{Step: Seal{crd}, Standing: Standing{Cause: Sealing}}, nil
}

func (o Observation) sealed() bool {
	mark := o.stamp()
	return mark.Unfinished == stamp.Sealed && mark.Intact(o.liveMeta())
}
