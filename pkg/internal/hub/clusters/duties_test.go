package clusters

import (
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/rollout"
)

func TestAClusterWhoseWriterDiedIsNotTakenBackARevision(t *testing.T) {
	second, third := viewOf(t, "a", "Gadget"), viewOf(t, "a", "Gizmo")
	before, begun := viewOf(t, "a", "Widget").Status.Revision.Digest, second.Status.Revision.Digest
	second.Spec.Rollout, third.Spec.Rollout = &v1alpha1.Rollout{}, &v1alpha1.Rollout{}
	second.Status.Rollout = &v1alpha1.RolloutStatus{Admitted: []v1alpha1.Admission{{Revision: begun}}}
	shardDown := fleet.Report{Connection: fleet.Connection{Reason: v1alpha1.ReasonShardDown}}

	for name, tc := range map[string]struct {
		state  v1alpha1.State
		set    rollout.Set
		report fleet.Report
		want   string
	}{
		"its shard died":                     {v1alpha1.StateProgressing, second, shardDown, begun},
		"a commit came during the restart":   {v1alpha1.StateProgressing, third, fleet.Report{}, begun},
		"it is still admitted":               {v1alpha1.StateProgressing, second, fleet.Report{}, before},
		"it was blocked when its shard died": {v1alpha1.StateBlocked, second, shardDown, before},
		"its worker knows that it had not":   {v1alpha1.StateProgressing, third, fleet.Report{Applied: map[string]string{"a": before}}, before},
	} {
		entry := entryOf(second, tc.state)
		entry.AppliedRevision = before
		cluster := &v1alpha1.ManagedCluster{Status: v1alpha1.ManagedClusterStatus{Sets: []v1alpha1.SetStatus{entry}}}
		if got := render(cluster, tc.report, tc.set).Sets[0].AppliedRevision; got != tc.want {
			t.Errorf("%s: held to %s, want %s", name, got, tc.want)
		}
	}
}
