package metrics

import (
	"iter"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

var (
	setReady = newGauge("crdfleet_set_ready",
		"1 while a set is Ready, else 0, with the condition's reason.", "set", "reason")
	newestRevision = newGauge("crdfleet_set_newest_revision_timestamp_seconds",
		"When the hub took up a set's newest revision.", "set", "revision")
	selectedClusters = newGauge("crdfleet_set_clusters",
		"Clusters that a set selects.", "set")
	syncedClusters = newGauge("crdfleet_set_synced_clusters",
		"Clusters that are Synced at a set's newest revision.", "set")
	waveState = newGauge("crdfleet_wave_state",
		"1, for the state that a wave of a rollout is in.", "set", "wave", "state")
	waveClusters = newGauge("crdfleet_wave_clusters",
		"Clusters in a wave.", "set", "wave")
	waveSynced = newGauge("crdfleet_wave_synced_clusters",
		"Clusters in a wave that are Synced at the rollout's revision.", "set", "wave")
)

// ReportSets has each later scrape describe the sets that list returns. Only
// one process of a hub may call it, or sums over processes would count twice.
func (m *Metrics) ReportSets(list func() iter.Seq[*v1alpha1.CRDSet]) {
	m.sets.list.Store(&list)
}

// setCollector derives gauges from the sets' statuses at each scrape.
type setCollector struct {
	list atomic.Pointer[func() iter.Seq[*v1alpha1.CRDSet]]
}

func (c *setCollector) Describe(out chan<- *prometheus.Desc) {
	describe(out, setReady, newestRevision, selectedClusters, syncedClusters, waveState, waveClusters, waveSynced)
}

func (c *setCollector) Collect(out chan<- prometheus.Metric) {
	list := c.list.Load()
	if list == nil {
		return
	}
	for set := range (*list)() {
		collectSet(out, set.Name, &set.Status)
	}
}

func collectSet(out chan<- prometheus.Metric, set string, status *v1alpha1.CRDSetStatus) {
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil {
		out <- setReady.holds(ready, set, ready.Reason)
	}
	if len(status.History) > 0 {
		out <- newestRevision.at(status.History[0].Time.Time, set, excerpt.Digest(status.History[0].Digest))
	}
	if counts := status.Clusters; counts != nil {
		out <- selectedClusters.is(int64(counts.Total), set)
		out <- syncedClusters.is(int64(counts.Synced), set)
	}
	if status.Rollout == nil {
		return
	}
	for _, wave := range status.Rollout.Waves {
		out <- waveState.is(1, set, wave.Name, string(wave.State))
		out <- waveClusters.is(int64(wave.Clusters), set, wave.Name)
		out <- waveSynced.is(int64(wave.Synced), set, wave.Name)
	}
}
