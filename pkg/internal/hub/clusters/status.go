package clusters

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/guard"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/status"
)

// statusLimit leaves a margin to the 256 KiB that a status may take.
const statusLimit = 240 << 10

// clusterStatus renders a worker's report. Where the worker has had nothing to
// say yet, as after a restart, what still applies of the old status stays.
func clusterStatus(cluster *v1alpha1.ManagedCluster, duties []duty, report fleet.Report) *v1alpha1.ManagedClusterStatus {
	old, connection := &cluster.Status, report.Connection
	next := &v1alpha1.ManagedClusterStatus{
		ObservedGeneration: cluster.Generation,
		KubernetesVersion:  excerpt.Text(cmp.Or(connection.KubernetesVersion, old.KubernetesVersion), 64),
		ClusterID:          cmp.Or(connection.ClusterID, old.ClusterID),
	}
	if isDuplicate(cluster, connection) {
		next.ClusterID = ""
	}
	conditions := []metav1.Condition{connected(cluster, connection)}

	// The name stands for another cluster than it did, or may do after an edit.
	moved := anotherCluster(cluster, connection) || conditions[0].ObservedGeneration != cluster.Generation

	synced, lost := 0, map[string][]string{}
	for _, d := range duties {
		previous := old.Set(d.Set.Set)
		var roster []byte
		if previous != nil && !anotherCluster(cluster, connection) {
			roster = previous.Roster
		}
		if moved {
			previous = nil
		}
		mapped := meta.FindStatusCondition(old.Conditions, syncedCondition(d.Set.Set)) != nil
		entry, current := setEntry(d, previous, mapped, report)
		if d.leaving && entry.State == v1alpha1.StateSynced {
			continue
		}
		entry.AppliedRevision, entry.AppliedVariant = d.applied.Revision, d.applied.Variant
		entry.LastProgressTime = lastProgress(previous, &entry)
		entry.BehindSince = behindSince(d, previous, entry.State)
		if entry.State != v1alpha1.StateSynced {
			entry.PublishedIn = cmp.Or(entry.PublishedIn, d.Publication.Former)
		}
		var deleted []string
		if entry.Roster, deleted = callRoll(d, roster, report); len(deleted) > 0 {
			lost[entry.Name] = deleted
		}
		next.Sets = append(next.Sets, entry)
		if current && !d.leaving {
			conditions = append(conditions, mappedConditions(cluster, entry)...)
		}
		if entry.State == v1alpha1.StateSynced {
			synced++
		}
	}
	if condition, present := guarded(cluster, report, moved); present && len(next.Sets) > 0 {
		conditions = slices.Insert(conditions, 1, condition)
	}
	next.Deletions = deletions(cluster, lost, time.Now())
	next.SyncedSets = fmt.Sprintf("%d/%d", synced, len(next.Sets))
	next.Conditions = status.ReplaceConditions(old.Conditions, conditions)
	shrink(next)
	return next
}

func connected(cluster *v1alpha1.ManagedCluster, connection fleet.Connection) metav1.Condition {
	condition := metav1.Condition{
		Type: v1alpha1.ConditionConnected, ObservedGeneration: cluster.Generation,
		Status: status.Holds(connection.Up()), Reason: connection.Reason, Message: connection.Message,
	}
	if connection.Reason == v1alpha1.ReasonShardDown || connection.Reason == v1alpha1.ReasonAgentDown {
		condition.Status = metav1.ConditionUnknown
	}
	if connection.Reason != "" {
		return condition
	}
	if old := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionConnected); old != nil {
		return *old
	}
	condition.Status, condition.Reason = metav1.ConditionUnknown, v1alpha1.ReasonConnecting
	return condition
}

// guarded returns the Guarded condition, and whether the cluster has one.
func guarded(cluster *v1alpha1.ManagedCluster, report fleet.Report, moved bool) (_ metav1.Condition, present bool) {
	var standing guard.Standing
	old := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionGuarded)
	switch {
	case report.Guard != nil:
		standing = *report.Guard
	case old == nil || moved:
	case report.Connection.Down():
		standing = guard.Unverified("not connected")
	default:
		return *old, true
	}
	condition := metav1.Condition{
		Type: v1alpha1.ConditionGuarded, ObservedGeneration: cluster.Generation,
		Status: status.Holds(standing.Reason == v1alpha1.ReasonGuarded), Reason: standing.Reason, Message: standing.Message,
	}
	if standing.Reason == v1alpha1.ReasonUnverified {
		condition.Status = metav1.ConditionUnknown
	}
	return condition, standing.Reason != ""
}

// anotherCluster reports whether the name has come to stand for another cluster.
func anotherCluster(cluster *v1alpha1.ManagedCluster, connection fleet.Connection) bool {
	was := cluster.Status.ClusterID
	return was != "" && connection.Up() && connection.ClusterID != was
}

func isDuplicate(cluster *v1alpha1.ManagedCluster, connection fleet.Connection) bool {
	return connected(cluster, connection).Reason == v1alpha1.ReasonDuplicate
}

// shrink gives up detail, evenly across the sets, until the status fits.
func shrink(next *v1alpha1.ManagedClusterStatus) {
	fits := func() bool {
		encoded, _ := json.Marshal(next)
		return len(encoded) <= statusLimit
	}
	for _, keep := range []int{8, 3, 1, 0} {
		if fits() {
			return
		}
		for i := range next.Sets {
			set := &next.Sets[i]
			set.Attention = slices.Clip(set.Attention[:min(keep, len(set.Attention))])
		}
	}
	if fits() {
		return
	}
	for i := range next.Sets {
		next.Sets[i].Message = excerpt.Text(next.Sets[i].Message, 80)
	}
	for i := range next.Conditions[1:] {
		next.Conditions[1+i].Message = ""
	}
}
