package clusters

import (
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/rollout"
)

func TestOnlyWhatAWorkerBeganCountsAsAClustersOwnRevision(t *testing.T) {
	second, third := viewOf(t, "a", "Gadget"), viewOf(t, "a", "Gizmo")
	before, given := viewOf(t, "a", "Widget").Status.Revision.Digest, second.Status.Revision.Digest
	second.Spec.Rollout, third.Spec.Rollout = &v1alpha1.Rollout{}, &v1alpha1.Rollout{}
	second.Status.Rollout = &v1alpha1.RolloutStatus{Admitted: []v1alpha1.Admission{{Revision: given}}}
	paused := viewOf(t, "a", "Gadget")
	paused.Selector, paused.Spec.Suspend = labels.Nothing(), true

	for name, tc := range map[string]struct {
		set    rollout.Set
		report fleet.Report
		want   string
	}{
		"its shard died during the checks": {second, fleet.Report{Connection: fleet.Connection{Reason: v1alpha1.ReasonShardDown}}, before},
		"a commit came during the restart": {third, fleet.Report{}, before},
		"it is still admitted":             {second, fleet.Report{}, before},
		"it waits to be released":          {paused, fleet.Report{}, before},
		"its worker is about to write":     {third, fleet.Report{Applied: map[string]string{"a": given}}, given},
	} {
		entry := entryOf(second, v1alpha1.StateProgressing)
		entry.AppliedRevision = before
		cluster := &v1alpha1.ManagedCluster{Status: v1alpha1.ManagedClusterStatus{Sets: []v1alpha1.SetStatus{entry}}}
		if got := render(cluster, tc.report, tc.set).Sets[0].AppliedRevision; got != tc.want {
			t.Errorf("%s: held to %s, want %s", name, got, tc.want)
		}
	}
}
