package clusters

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/status"
)

const pendingMessage = "waits for its turn to get the set's newest revision"

// setEntry returns a set's entry in a cluster's status, and whether it says
// enough about the set's present revision to be mapped to conditions. mapped says
// whether the previous entry did.
func setEntry(d duty, previous *v1alpha1.SetStatus, mapped bool, report fleet.Report) (v1alpha1.SetStatus, bool) {
	entry := v1alpha1.SetStatus{Name: d.Set.Set, ObservedGeneration: d.Generation, Revision: d.digest}
	if d.Bundle != nil {
		entry.CRDs.Total = int32(len(d.Bundle.CRDs()))
	}
	answers := func(s *v1alpha1.SetStatus) bool {
		return s != nil && s.ObservedGeneration == d.Generation && s.Revision == d.digest
	}
	reported, hasReported := report.Sets[entry.Name]
	current := true
	switch {
	case report.Connection.Down():
		entry.State, entry.Message = v1alpha1.StateUnknown, "not connected: "+report.Connection.Message
	case d.paused:
		entry.State, entry.Message = v1alpha1.StateOutOfSync, "no longer selected; released when the suspension ends"
	case d.unreadable != nil:
		entry.State, entry.Message = v1alpha1.StateFailed, excerpt.Text(d.unreadable.Error(), status.MessageLimit)
	case hasReported && d.workable() && answers(&reported):
		entry = *reported.DeepCopy()
	case d.workable() && answers(previous) && (d.pending || previous.State != v1alpha1.StatePending):
		entry, current = *previous.DeepCopy(), mapped
	default:
		entry.State, entry.Message, current = v1alpha1.StateProgressing, awaited(d), false
	}
	// Trouble with the cluster's own revision still shows.
	if d.pending && (entry.State == v1alpha1.StateSynced || entry.State == v1alpha1.StateProgressing) {
		entry.State, entry.Message = v1alpha1.StatePending, pendingMessage
	}
	return entry, current && (!d.pending || entry.State == v1alpha1.StateUnknown)
}

// awaited is the message of an entry that the worker has yet to answer.
func awaited(d duty) string {
	switch {
	case d.leaving:
		return "releasing the set's CRDs"
	case d.digest == "":
		return "the set has no revision yet"
	}
	return "not checked yet"
}

// lastProgress returns when an entry last moved. A new message alone is no progress.
func lastProgress(previous, entry *v1alpha1.SetStatus) *metav1.Time {
	if previous != nil && previous.LastProgressTime != nil && previous.State == entry.State &&
		previous.Revision == entry.Revision && previous.CRDs == entry.CRDs && slices.Equal(positions(previous), positions(entry)) {
		return previous.LastProgressTime
	}
	return new(metav1.Now().Rfc3339Copy())
}

// position is how far one CRD has come.
type position struct {
	stage   string
	objects int64
}

func positions(entry *v1alpha1.SetStatus) (all []position) {
	for _, crd := range entry.Attention {
		if at := (position{crd.Stage, cmp.Or(crd.Migration, &v1alpha1.MigrationProgress{}).Done}); at != (position{}) {
			all = append(all, at)
		}
	}
	return all
}

func syncedCondition(set string) string { return set + "/" + v1alpha1.ConditionSynced }

func mappedConditions(cluster *v1alpha1.ManagedCluster, entry v1alpha1.SetStatus) []metav1.Condition {
	synced := metav1.Condition{
		Type: syncedCondition(entry.Name), ObservedGeneration: cluster.Generation,
		Status: status.Holds(entry.State == v1alpha1.StateSynced), Reason: string(entry.State),
		Message: excerpt.Text(entry.Message, 256),
	}
	if entry.State == v1alpha1.StateUnknown {
		synced.Status = metav1.ConditionUnknown
	}
	established := synced
	established.Type = entry.Name + "/" + v1alpha1.ConditionEstablished
	if status.ServesAll(&entry) {
		established.Status, established.Reason, established.Message = metav1.ConditionTrue, v1alpha1.ReasonEstablished, ""
	}
	return []metav1.Condition{established, synced}
}
