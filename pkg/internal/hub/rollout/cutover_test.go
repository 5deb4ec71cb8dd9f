package rollout

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/revision"
)

func TestAnApprovedCutoverLastsUntilItsRevisionReturns(t *testing.T) {
	set := &v1alpha1.CRDSet{Spec: v1alpha1.CRDSetSpec{Cutover: v1alpha1.Cutover{Rate: 5}}}
	takeUp := func(n int) {
		set.Status.History = revision.Record(set.Status.History, v1alpha1.Revision{Digest: digest(n)}, metav1.Time{})
	}
	want := func(when string, approved int) {
		t.Helper()
		for n := 1; n <= 3; n++ {
			if got := Cutover(set, digest(n)); got != (v1alpha1.Cutover{Rate: 5, Immediate: n == approved}) {
				t.Errorf("%s: revision %d has %+v", when, n, got)
			}
		}
	}
	takeUp(1)
	takeUp(2)
	want("before the approval", 0)
	set.Annotations = map[string]string{v1alpha1.AnnotationCutover: CutoverApproval(set.Status.History[0])}
	want("once approved", 2)
	takeUp(3)
	want("for the clusters that are held to it", 2)
	takeUp(2)
	want("once it has returned", 0)
}
