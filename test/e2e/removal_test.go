package e2e

import (
	"fmt"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func (f *fleet) noSeries(label, value string) check {
	return func() error {
		if series := f.Metrics(f.t).With(label, value); len(series) > 0 {
			return fmt.Errorf("series remain: %v", series)
		}
		return nil
	}
}

func TestDeletedSetReleasesItsCRDs(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(east)
	s := f.publish(f.widget())
	f.eventually(s.ready(), m.watches(1))
	must(t, m.server.Client.Patch(t.Context(), f.widget(), merge(`{"metadata":{"labels":{"team":"a"},"annotations":{"note":"b"}}}`)))

	f.delete(s.object())
	f.eventually(f.gone(f.cluster, s.object()))
	f.now(m.released(f.widget()), m.has(f.widget()))
	if live := m.server.GetCRD(t, f.widget().Name); live.Labels["team"] != "a" || live.Annotations["note"] != "b" {
		t.Errorf("the metadata of others was removed: %v, %v", live.Labels, live.Annotations)
	}
	f.eventually(m.forgot(s), f.noSeries("set", s.name), m.watches(0))
}

func TestUnreachableClusterHoldsADeletionOnlyForAWhile(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	reachable, lost := f.join(east), f.join(west)
	s := f.publish(f.widget())
	f.eventually(s.counts(v1alpha1.ClusterCounts{Total: 2, Established: 2, Synced: 2}))
	lost.proxy.Intercept(harness.Drop(harness.Any))
	lost.proxy.Cut()
	f.eventually(lost.disconnected(v1alpha1.ReasonUnreachable, ""))

	f.delete(s.object())
	f.consistently(inspect(f, f.cluster, s.object(), func(*v1alpha1.CRDSet) error { return nil }))
	f.eventually(f.gone(f.cluster, s.object()))
	f.now(reachable.released(f.widget()), reachable.has(f.widget()), lost.has(f.widget()))
}

func TestRemovedClustersAndSetsLeaveNothingRunning(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	h := startHub(t, cluster, cluster.Access)
	comeAndGo := func(n int) {
		t.Helper()
		sets := map[*member]*set{}
		for range n {
			f := newFleet(t, h)
			sets[f.join(home)] = f.publish(f.widget())
		}
		for m, s := range sets {
			m.eventually(s.ready(), m.watches(1), m.metric(1, "crdfleet_cluster_connected", "cluster", m.name))
			m.delete(m.secret)
		}
		for m, s := range sets {
			m.eventually(m.watches(0), m.noSeries("cluster", m.name))
			m.now(m.has(m.widget()))
			s.delete(s.object())
		}
		for _, s := range sets {
			s.eventually(s.gone(cluster, s.object()), s.noSeries("set", s.name))
		}
	}
	goroutines := func() float64 { return h.Metrics(t).Named("go_goroutines").Sum() }

	// The first round starts whatever the hub starts lazily.
	comeAndGo(1)
	before := goroutines()
	const n = 10
	comeAndGo(n)
	harness.Eventually(t, func() error {
		if after := goroutines(); after == 0 || after > before+n/2 {
			return fmt.Errorf("%v goroutines, and %v before %d clusters and sets came and went", after, before, n)
		}
		return nil
	})
}
