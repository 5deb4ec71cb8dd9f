package status_test

import (
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
	"github.com/crdfleet/crdfleet/pkg/internal/view/status"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

func TestABlockedFleetFitsOnAScreenWithEachFindingOnce(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	ago := func(d time.Duration) *metav1.Time { return new(metav1.NewTime(now.Add(-d))) }
	loss := v1alpha1.Finding{
		ID: "b0", Rule: v1alpha1.RuleDataLoss, Severity: v1alpha1.SeverityBlocker, Objects: 1, Examples: []string{"default/web"},
		Message: "1 object sets .spec.size, which v1 drops (default/web); remove the field from it, or waive b0",
	}
	quoted := "widgets.example.com: " + loss.Message
	set := v1alpha1.CRDSet{ObjectMeta: metav1.ObjectMeta{Name: "toys"}}
	set.Spec.Waivers = []v1alpha1.Waiver{{ID: "c0", Reason: "nothing scales them"}}
	set.Status.Problems = []v1alpha1.Problem{{Cluster: "edge-00", Message: quoted}}
	set.Status.Conditions = []metav1.Condition{{
		Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: "Blocked", LastTransitionTime: *ago(26 * time.Hour),
		Message: "98 of 100 clusters synced; edge-00: " + quoted,
	}}
	clusters := make([]v1alpha1.ManagedCluster, 100)
	for i := range clusters {
		entry := v1alpha1.SetStatus{Name: "toys", State: v1alpha1.StateSynced, Attention: []v1alpha1.CRDStatus{{
			Name: "gadgets.example.com", State: v1alpha1.StateSynced, Findings: []v1alpha1.Finding{
				{ID: "c0", Rule: v1alpha1.RuleSubresourceRemoved, Severity: v1alpha1.SeverityWaived, Message: "v1 loses the scale subresource"},
				{ID: "d0", Rule: v1alpha1.RuleConflict, Severity: v1alpha1.SeverityWarning, Message: "taken from Helm, which can still delete it"},
			},
		}}}
		if i < 2 {
			entry.State, entry.Message, entry.LastProgressTime, entry.BehindSince = v1alpha1.StateBlocked, quoted, ago(time.Duration(i+3)*time.Hour), ago(26*time.Hour)
			entry.Attention = []v1alpha1.CRDStatus{{Name: "widgets.example.com", State: v1alpha1.StateBlocked, Message: loss.Message, Findings: []v1alpha1.Finding{loss}}}
		}
		clusters[i].Name, clusters[i].Status.Sets = fmt.Sprintf("edge-%02d", i), []v1alpha1.SetStatus{entry}
		clusters[i].Status.SyncedSets = "0/1"
		clusters[i].Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionConnected, Status: metav1.ConditionTrue, Reason: "Connected"}}
	}

	page := terminal.NewPage(io.Discard)
	status.New([]v1alpha1.CRDSet{set}, clusters, "").For(status.Reader{Now: now, Invocation: report.Invocation{
		Program: "crdfleet", Flags: []report.Flag{{Name: "context", Value: "hub"}}, Takes: func(string, string) bool { return true },
	}}).Describe(page)

	const want = `Not ready: 1 of 1 set (toys).

SET    STATE     CRDS   CLUSTERS   REVISION   ORIGIN
toys   Blocked   -      -          -          -

set toys: Blocked and not ready since 2026-02-28T10:00:00Z, 26h ago (98 of 100 clusters synced)
toys on edge-00, edge-01: Blocked since 2026-03-01T08:00:00Z, 4h ago; behind since 2026-02-28T10:00:00Z, 26h ago

widgets.example.com
  blocker DataLoss b0: on edge-00: 1 object sets .spec.size, which v1 drops
    2 objects in 2 clusters: edge-00, edge-01; such as default/web on edge-00
    remove the field from it, or waive the finding

List every object behind a finding, by its ID:
  crdfleet affected b0 --from-set toys --context hub
Accept the harm (dropped values are saved in each object, unless saving is off):
  crdfleet waive toys b0 --context hub

gadgets.example.com
  waived SubresourceRemoved c0: v1 loses the scale subresource
    on edge-02, edge-03, edge-04, edge-05, edge-06, edge-07, edge-08 and 91 more
  warning Conflict d0: taken from Helm, which can still delete it
    on edge-02, edge-03, edge-04, edge-05, edge-06, edge-07, edge-08 and 91 more
The reason for waiving c0: nothing scales them

CLUSTER   CONNECTION   VERSION   SETS         GUARD
edge-00   Connected    -         0/1 synced   -
edge-01   Connected    -         0/1 synced   -
… 98 clusters connected and synced (--full shows all)
`
	if diff := cmp.Diff(want, page.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
