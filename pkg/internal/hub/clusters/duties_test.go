package clusters

import (
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/member"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/rollout"
	"github.com/crdfleet/crdfleet/pkg/manifest"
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
		"its worker is about to write":     {third, fleet.Report{Applied: map[string]fleet.Applied{"a": {Revision: given}}}, given},
	} {
		entry := entryOf(second, v1alpha1.StateProgressing)
		entry.AppliedRevision = before
		cluster := &v1alpha1.ManagedCluster{Status: v1alpha1.ManagedClusterStatus{Sets: []v1alpha1.SetStatus{entry}}}
		if got := render(cluster, tc.report, tc.set).Sets[0].AppliedRevision; got != tc.want {
			t.Errorf("%s: held to %s, want %s", name, got, tc.want)
		}
	}
}

func TestAWorkerIsGivenTheRevisionThatItsClusterLastHad(t *testing.T) {
	set, before := viewOf(t, "a", "Gadget"), *viewOf(t, "a", "Widget").Status.Revision
	before.Origin, before.ChangeCause = "abc123", "Add the Widget"
	set.Status.History = []v1alpha1.HistoryEntry{{Revision: *set.Status.Revision}, {Revision: before}}
	target, forgotten := set.Status.Revision.Digest, viewOf(t, "a", "Gizmo").Status.Revision.Digest
	const lost = "sha256:lost"
	stored := func(set *v1alpha1.CRDSet, digest string) (*manifest.Bundle, error) {
		if digest == lost {
			return nil, errors.New("it is damaged")
		}
		return load(set, digest)
	}
	elsewhere := up
	elsewhere.ClusterID = "another"

	for name, tc := range map[string]struct {
		applied string
		report  fleet.Report
		want    member.Revision
	}{
		"only the status knows, after a restart": {before.Digest, fleet.Report{}, member.Revision{Bundle: bundles[before.Digest], Origin: "abc123", ChangeCause: "Add the Widget"}},
		"it has left the history":                {forgotten, fleet.Report{}, member.Revision{Bundle: bundles[forgotten]}},
		"it had none":                            {applied: ""},
		"it has the target":                      {applied: target},
		"it is unreadable":                       {applied: lost},
		"its worker has begun the target":        {applied: before.Digest, report: fleet.Report{Applied: map[string]fleet.Applied{"a": {Revision: target}}}},
		"the name stands for another cluster":    {applied: before.Digest, report: fleet.Report{Connection: elsewhere}},
	} {
		cluster := syncedCluster(set)
		cluster.Status.Sets[0].AppliedRevision = tc.applied
		d := dutiesOf(cluster, []rollout.Set{set}, tc.report, stored)[0]
		if want := tc.want.Bundle != nil; (d.Last != nil) != want || want && *d.Last != tc.want {
			t.Errorf("%s: Last is %+v, want %+v", name, d.Last, tc.want)
		}
		if d.Revision() != target || (d.lastUnreadable != nil) != (tc.applied == lost) {
			t.Errorf("%s: heading for %q, with the error %v", name, d.Revision(), d.lastUnreadable)
		}
	}
}
