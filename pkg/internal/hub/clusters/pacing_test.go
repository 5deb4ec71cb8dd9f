package clusters

import (
	"testing"
	"time"

	"k8s.io/client-go/util/flowcontrol"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
)

func TestOnlyTheNoticeOfANewRevisionWaitsAndOnlyInACrowd(t *testing.T) {
	old, next := viewOf(t, "a", "Widget"), viewOf(t, "a", "Gadget")
	cluster := syncedCluster(old)
	notice := render(cluster, fleet.Report{Connection: up}, next)
	n := &notices{limiter: flowcontrol.NewTokenBucketPassiveRateLimiter(1e-9, 1)}
	if delay := n.postpone("first", &cluster.Status, notice, time.Hour); delay != 0 {
		t.Errorf("the first notice waits %s", delay)
	}
	if delay := n.postpone("second", &cluster.Status, notice, time.Hour); delay == 0 {
		t.Error("the second notice does not wait")
	}
	n.postpone("third", &cluster.Status, notice, 0)
	if delay := n.postpone("third", &cluster.Status, notice, time.Hour); delay != 0 {
		t.Errorf("a notice that is due waits another %s", delay)
	}

	for name, news := range map[string]*v1alpha1.ManagedClusterStatus{
		"begun":        render(cluster, fleet.Report{Connection: up, Applied: map[string]fleet.Applied{"a": {Revision: next.Status.Revision.Digest}}}, next),
		"blocked":      render(cluster, fleet.Report{Connection: up, Sets: map[string]v1alpha1.SetStatus{"a": entryOf(next, v1alpha1.StateBlocked)}}, next),
		"unreachable":  render(cluster, fleet.Report{Connection: fleet.Connection{Reason: v1alpha1.ReasonUnreachable}}, next),
		"drifted":      render(cluster, fleet.Report{Connection: up, Sets: map[string]v1alpha1.SetStatus{"a": entryOf(old, v1alpha1.StateProgressing)}}, old),
		"in a new set": render(cluster, fleet.Report{Connection: up}, next, viewOf(t, "b", "Gizmo")),
	} {
		if delay := n.postpone("second", &cluster.Status, news, time.Hour); delay != 0 {
			t.Errorf("that a cluster is %s waits %s", name, delay)
		}
	}
}
