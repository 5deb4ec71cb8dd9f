package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/test/harness"
)

func TestMetricsDescribeASync(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m, dead := f.join(east), f.register(harness.Dead(t).Kubeconfig())
	s := f.publish(f.widget())
	f.eventually(
		f.metric(1, "crdfleet_cluster_connected", "cluster", m.name),
		f.metric(0, "crdfleet_cluster_connected", "cluster", dead.name),
		f.metric(1, "crdfleet_set_state", "cluster", m.name, "set", s.name, "state", "Synced"),
		f.metric(1, "crdfleet_sync_duration_seconds_count", "set", s.name),
		f.metric(1, "crdfleet_writes_total", "cluster", m.name, "set", s.name, "verb", "create"),
		f.metric(1, "crdfleet_source_fetches_total", "set", s.name),
	)

	metrics := f.Metrics(t)
	if got := metrics.Named("crdfleet_cluster_connected").With("cluster", dead.name); got.Sum() != 0 {
		t.Errorf("a cluster that never answered counts as connected: %v", got)
	}
	if got := metrics.Named("crdfleet_set_state").With("cluster", m.name); got.Sum() != 1 {
		t.Errorf("want exactly one current state, have %v", got)
	}
	if got := metrics.Named("crdfleet_drift_repairs_total").With("set", s.name); got.Sum() != 0 {
		t.Errorf("a first sync counts as drift: %v", got)
	}
}

func TestEventsTellOfSuccessAndFailure(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	event := func(eventType, kind, name string) check {
		return func() error {
			var events corev1.EventList
			about := client.MatchingFields{"involvedObject.kind": kind, "involvedObject.name": name}
			if err := f.cluster.Client.List(t.Context(), &events, about); err != nil {
				return err
			}
			if !slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return e.Type == eventType && e.Message != "" }) {
				return fmt.Errorf("no %s event among the %d about %s %s", eventType, len(events.Items), kind, name)
			}
			return nil
		}
	}
	m := f.join(west)
	s := f.publish(f.widget())
	f.eventually(s.ready(), event(corev1.EventTypeNormal, "CRDSet", s.name))

	s.git.SetDown(true)
	f.eventually(event(corev1.EventTypeWarning, "CRDSet", s.name))
	m.setKubeconfig(m.proxy.WithToken("revoked").Kubeconfig())
	f.eventually(event(corev1.EventTypeWarning, "ManagedCluster", m.name))
}

func (h *hub) healthy() error {
	_, live := harness.Get(h.HealthURL + "/healthz")
	_, ready := harness.Get(h.HealthURL + "/readyz")
	return errors.Join(live, ready)
}

func TestHubStaysHealthyAndStopsCleanlyWhileMembersHang(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	f := newFleet(t, startHub(t, cluster, cluster.Access))
	f.register(harness.Dead(t).Kubeconfig())
	var hanging stall
	f.join(home).proxy.Intercept(hanging.on(harness.IsWrite))
	f.publish(f.widget())
	f.eventually(hanging.begun, f.healthy)

	must(t, f.Stop())
}
