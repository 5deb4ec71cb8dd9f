package plan

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// reverted returns an observation of a CRD that had ours, and that a provider has changed.
func reverted(ours, theirs *manifest.CRD) Observation {
	o := observe(theirs, "v1", ours)
	stamp.Stamp{Set: "set", Digest: ours.Digest(), UID: o.Live.UID, Generation: o.Live.Generation - 1}.Write(&o.Live.ObjectMeta)
	o.Live.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "provider", Time: new(metav1.Now())}}
	o.Delivered = true
	return o
}

func TestATruceSparesOnlyRepairsThatNoObjectNeeds(t *testing.T) {
	described := func(crd *definition) { crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Description = "theirs" }
	for name, tc := range map[string]struct {
		theirs  *manifest.CRD
		objects int64
		want    string
	}{
		"a description":                 {sketch(t, "*v1+", described), 1, "wait"},
		"a hidden field":                {sketch(t, "*v1"), 1, "Contract(*v1+)"},
		"a hidden field and no objects": {sketch(t, "*v1"), 0, "wait"},
	} {
		o := reverted(sketch(t, "*v1+"), tc.theirs)
		o.Timing.Truce, o.Timing.Rival, o.Facts.Census = time.Minute, Rival{FieldManager, "provider"}, &Census{Objects: tc.objects}
		if v := decide(o); brief(v.Step) != tc.want || v.Motive != Repair {
			t.Errorf("%s: got %s (%s), want %s", name, brief(v.Step), v.Message(), tc.want)
		}
	}
}

func TestHiddenFieldsComeBackBeforeANewRevisionIsJudged(t *testing.T) {
	former := sketch(t, "*v1+")
	o := reverted(former, sketch(t, "*v1"))
	o.Desired, o.Former, o.Delivered = sketch(t, "*v1 v2"), former, false
	v := decide(o)
	if got := brief(v.Step); got != "Uncover(*v1+)" || !v.Obstructs() {
		t.Fatalf("got %s", got)
	}
	if got := brief(decide(foresee(o, v.Step)).Step); got != "Bridge(*v1+! v2)" {
		t.Errorf("then got %s", got)
	}
}

func TestARepairThatIsBlockedStillUncoversFields(t *testing.T) {
	o := reverted(sketch(t, "*v1+"), sketch(t, "*v1"))
	o.Facts.Judgement = &Judgement{Findings: []v1alpha1.Finding{blocker(o.Desired, v1alpha1.RuleInvalidObjects, "")}}
	if v := decide(o); brief(v.Step) != "Uncover(*v1+)" || !v.Blocked() {
		t.Errorf("got %s (%s)", brief(v.Step), v.Message())
	}
}

func TestAnotherHubIsARivalOnlyOnceOurContentHasBeenThere(t *testing.T) {
	for delivered, want := range map[bool]Rival{false: {}, true: {OtherWriter, "theirs"}} {
		o := observe(sketch(t, "*v1"), "v1", sketch(t, "*v1+"))
		stamp.Stamp{Set: "set", Digest: "other", Writer: "theirs", UID: o.Live.UID, Generation: o.Live.Generation}.Write(&o.Live.ObjectMeta)
		o.Set.Writer, o.Delivered = "ours", delivered
		if v := decide(o); v.Rival != want || stamp.Read(&v.Step.(Update).Object().ObjectMeta).Writer != "ours" {
			t.Errorf("delivered %t: got %+v", delivered, v.Rival)
		}
	}
}

func TestARevertOfABridgeCountsTowardsATruce(t *testing.T) {
	theirs := sketch(t, "*v1+")
	o := advance(reverted(sketch(t, "*v1"), theirs), 1)
	o.Live.Spec, o.Live.ManagedFields = theirs.Object().Spec, reverted(theirs, theirs).Live.ManagedFields
	o.Live.Generation++
	if v := decide(o); v.Motive != Repair || v.Rival.Name != "provider" {
		t.Errorf("got %s, with the motive %d against %s", brief(v.Step), v.Motive, v.Rival)
	}
}
