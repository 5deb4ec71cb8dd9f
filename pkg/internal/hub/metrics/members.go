package metrics

import (
	"maps"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/status"
)

var (
	connected = newGauge("crdfleet_cluster_connected",
		"1 while a cluster answers the hub's probes, else 0.", "cluster")
	disconnectedSince = newGauge("crdfleet_cluster_disconnected_timestamp_seconds",
		"Since when a cluster has not been connected. Absent while it is.", "cluster", "reason")
	guarded = newGauge("crdfleet_cluster_guarded",
		"1 while none of a cluster's managed CRDs can be deleted by accident, else 0. Absent while it has none.", "cluster")
	deletions = newGauge("crdfleet_set_deleted_crds",
		"Deletions of a set's CRDs on a cluster that nobody has acknowledged. Absent if there are none.", "cluster", "set")
	setState = newGauge("crdfleet_set_state",
		"1, for the state that a set is in on a cluster.", "cluster", "set", "state")
	appliedRevision = newGauge("crdfleet_set_applied_revision_info",
		"1, for the last revision that a cluster began to write or was found to have.", "cluster", "set", "revision")
	behindSince = newGauge("crdfleet_set_behind_timestamp_seconds",
		"Since when a cluster has not been Synced at a set's newest revision. Absent while it is.", "cluster", "set")
	blockers = newGauge("crdfleet_set_blockers",
		"Blocking findings in a cluster's status, by rule.", "cluster", "set", "rule")
	stageCRDs = newGauge("crdfleet_set_stage_crds",
		"CRDs in a cluster's status that are at a stage of a conversion or a migration.", "cluster", "set", "stage")
	inHold = newGauge("crdfleet_set_awaiting_cutover",
		"1 while all that is left to do on a cluster is a cut-over. Absent otherwise.", "cluster", "set")
	migrationObjects = newGauge("crdfleet_migration_objects",
		"Objects that the running migrations and conversions have to go through.", "cluster", "set")
	migrationDone = newGauge("crdfleet_migration_done_objects",
		"Objects that the running migrations and conversions have been through.", "cluster", "set")
)

// memberCollector derives gauges from the clusters' statuses at each scrape, so
// that the two cannot disagree and no series is left behind.
type memberCollector struct {
	mu       sync.Mutex
	statuses map[string]*v1alpha1.ManagedClusterStatus
}

// put returns the sets that the cluster's last status had and this one lacks.
func (c *memberCollector) put(cluster string, status *v1alpha1.ManagedClusterStatus) (left []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := c.statuses[cluster]; last != nil {
		for _, set := range last.Sets {
			if status.Set(set.Name) == nil {
				left = append(left, set.Name)
			}
		}
	}
	if c.statuses == nil {
		c.statuses = map[string]*v1alpha1.ManagedClusterStatus{}
	}
	c.statuses[cluster] = status
	return left
}

func (c *memberCollector) remove(cluster string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.statuses, cluster)
}

func (c *memberCollector) Describe(out chan<- *prometheus.Desc) {
	describe(out, connected, disconnectedSince, guarded, deletions, setState, appliedRevision, behindSince, blockers, stageCRDs, inHold, migrationObjects, migrationDone)
}

func (c *memberCollector) Collect(out chan<- prometheus.Metric) {
	c.mu.Lock()
	statuses := maps.Clone(c.statuses)
	c.mu.Unlock()
	for cluster, status := range statuses {
		if condition := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionConnected); condition != nil {
			out <- connected.holds(condition, cluster)
			if condition.Status != metav1.ConditionTrue {
				out <- disconnectedSince.at(condition.LastTransitionTime.Time, cluster, condition.Reason)
			}
		}
		if condition := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionGuarded); condition != nil {
			out <- guarded.holds(condition, cluster)
		}
		for _, deletion := range status.Deletions {
			out <- deletions.is(int64(deletion.Count), cluster, deletion.Set)
		}
		for i := range status.Sets {
			collectEntry(out, cluster, &status.Sets[i])
		}
	}
}

// collectEntry gives a Synced entry two series, and more only to one in trouble or at work.
func collectEntry(out chan<- prometheus.Metric, cluster string, entry *v1alpha1.SetStatus) {
	out <- setState.is(1, cluster, entry.Name, string(entry.State))
	if entry.AppliedRevision != "" {
		out <- appliedRevision.is(1, cluster, entry.Name, excerpt.Digest(entry.AppliedRevision))
	}
	if entry.BehindSince != nil {
		out <- behindSince.at(entry.BehindSince.Time, cluster, entry.Name)
	}
	if status.InHold(entry) {
		out <- inHold.is(1, cluster, entry.Name)
	}

	byRule, byStage := map[v1alpha1.Rule]int64{}, map[string]int64{}
	var migration v1alpha1.MigrationProgress
	for _, crd := range entry.Attention {
		for _, finding := range crd.Findings {
			if finding.Severity == v1alpha1.SeverityBlocker {
				byRule[finding.Rule]++
			}
		}
		if crd.Stage != "" {
			byStage[crd.Stage]++
		}
		if crd.Migration != nil {
			migration.Done += crd.Migration.Done
			migration.Total += crd.Migration.Total
		}
	}
	for rule, count := range byRule {
		out <- blockers.is(count, cluster, entry.Name, string(rule))
	}
	for stage, count := range byStage {
		out <- stageCRDs.is(count, cluster, entry.Name, stage)
	}
	if migration.Total > 0 {
		out <- migrationObjects.is(migration.Total, cluster, entry.Name)
		out <- migrationDone.is(migration.Done, cluster, entry.Name)
	}
}
