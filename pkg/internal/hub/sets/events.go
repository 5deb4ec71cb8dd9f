package sets

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/status"
)

// announce tells of a new revision, and of each turn that the set takes.
func (r *Controller) announce(set *v1alpha1.CRDSet, before *v1alpha1.CRDSetStatus) {
	if rev := set.Status.Revision; rev != nil && (before.Revision == nil || before.Revision.Digest != rev.Digest) {
		status.Announce(r.Recorder, set, corev1.EventTypeNormal, "NewRevision", "%s with %s from %s", rev.Digest, excerpt.Count(set.Status.CRDs, "CRD"), rev.Origin)
	}
	now, changed := status.ReasonChanged(before.Conditions, set.Status.Conditions, v1alpha1.ConditionReady)
	if changed && now.Reason != string(v1alpha1.StateProgressing) && now.Reason != v1alpha1.ReasonDeleting {
		routine := []string{string(v1alpha1.StateMigrating), v1alpha1.ReasonSoaking, v1alpha1.ReasonAwaitingApproval}
		if counts := set.Status.Clusters; counts != nil && counts.Held <= counts.AwaitingCutover {
			routine = append(routine, string(v1alpha1.StateHeld))
		}
		status.Announce(r.Recorder, set, status.EventType(now.Status == metav1.ConditionTrue || slices.Contains(routine, now.Reason)), now.Reason, "%s", now.Message)
	}
}
