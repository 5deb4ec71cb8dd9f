package sets

import (
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/rollout"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/sources"
)

func TestASetIsSummedUpFromItsClusters(t *testing.T) {
	type states = []v1alpha1.State
	for _, tc := range []struct {
		states    states
		sourceErr error
		want      string
	}{
		{states{"Synced", "Synced"}, nil, "Synced: Ready Established"},
		{nil, nil, "NoClusters: Reconciling"},
		{states{"Synced", "Progressing"}, nil, "Progressing: Reconciling"},
		{states{"Synced", "Unknown"}, nil, "Unknown: Reconciling"},
		{states{"Unknown", "Blocked"}, nil, "Blocked: Stalled"},
		{states{"OutOfSync"}, nil, "OutOfSync: Stalled"},
		{states{"Synced"}, errors.New("down"), "SourceUnavailable: Established Reconciling"},
	} {
		set := rollout.NewSet(&v1alpha1.CRDSet{ObjectMeta: metav1.ObjectMeta{Name: "a", Generation: 1}})
		set.Status.Revision = &v1alpha1.Revision{Digest: "new", SourceHash: set.SourceHash}
		clusters := make([]v1alpha1.ManagedCluster, len(tc.states))
		for i, state := range tc.states {
			entry := v1alpha1.SetStatus{Name: "a", ObservedGeneration: 1, Revision: "new", State: state, Message: "why", CRDs: v1alpha1.CRDCounts{Total: 1}}
			if state == v1alpha1.StateSynced {
				entry.Message, entry.CRDs.Established = "", 1
			}
			clusters[i].Status.Sets = []v1alpha1.SetStatus{entry}
		}
		conditions := summarize(set, &sources.Poll{Hash: set.SourceHash, Err: tc.sourceErr}, clusters, nil, time.Now()).status.Conditions
		got := conditions[0].Reason + ":"
		for _, c := range conditions {
			if c.Status == metav1.ConditionTrue {
				got += " " + c.Type
			}
		}
		if got != tc.want {
			t.Errorf("%v: got %q, want %q", tc.states, got, tc.want)
		}
	}
}
