package clusters

import (
	"cmp"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/guard"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/member"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/ownership"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/revision"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/rollout"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// duty is what one set needs from one cluster.
type duty struct {
	fleet.Assignment
	// uid is the set's, by which its revisions are stored.
	uid types.UID
	// leaving says that the set is letting go of the cluster.
	leaving bool
	// paused says that the letting go waits for a suspension to end.
	paused bool
	// digest is the revision that the cluster is to have, if there is one.
	digest string
	// applied is the last revision that the cluster began to write.
	applied fleet.Applied
	// pending says that the set has a newer revision than the cluster is to have.
	pending bool
	// newest is the head of the set's history, if it has one.
	newest *v1alpha1.HistoryEntry
	// whole is that revision before the cluster's own patches, if it could be loaded.
	whole *manifest.Bundle
	// unreadable says why the revision could not be loaded, or patched for the cluster.
	unreadable error
	// lastUnreadable says the same of the applied revision. The work goes on without it.
	lastUnreadable error
}

func (d duty) workable() bool { return d.leaving && !d.paused || d.Bundle != nil }

// dutiesOf decides what a cluster's worker is to do. sets is sorted by age.
func dutiesOf(cluster *v1alpha1.ManagedCluster, sets []rollout.Set, report fleet.Report, load revision.LoadFunc) []duty {
	if isDuplicate(cluster, report.Connection) {
		return nil
	}
	var duties []duty
	var contenders []ownership.Rival
	present := map[string]rollout.Set{}
	for _, set := range sets {
		present[set.Name] = set
		// Work begins only under the finalizer, but goes on if a replace drops it for a moment.
		finalized := rollout.Finalized(set.CRDSet) || cluster.Status.Set(set.Name) != nil
		if set.DeletionTimestamp != nil || !finalized || !set.Selects(cluster) {
			continue
		}
		d := keep(cluster, set, report, load)
		duties = append(duties, d)
		if set.Spec.Mode != v1alpha1.ModeObserve {
			contenders = append(contenders, ownership.Rival{Name: set.Name, Bundle: d.whole, Behind: d.pending})
		}
	}
	// duties is in order of age here, as contenders is.
	for i := range duties {
		duties[i].Rivals = rivalsOf(duties[:i+1], contenders)
	}

	for _, entry := range cluster.Status.Sets {
		if slices.ContainsFunc(duties, func(d duty) bool { return d.Set.Set == entry.Name }) {
			continue
		}
		if set, exists := present[entry.Name]; mustRelease(cluster, set, exists, report.Connection) {
			d := duty{leaving: true, applied: appliedRevision(cluster, entry.Name, report)}
			d.Contender = ownership.Contender{Set: entry.Name, Rivals: contenders, RivalsKnown: true}
			d.Prune, d.Publication.Former = true, entry.PublishedIn
			// Only the deletion of the set itself deletes, never a change of selector or labels.
			if exists && set.DeletionTimestamp != nil && !set.Spec.Suspend && set.Selects(cluster) {
				d.Policy.Deletion = set.Spec.Policy.Deletion
			}
			d.paused = cluster.Spec.Suspend || exists && set.DeletionTimestamp == nil && set.Spec.Suspend
			duties = append(duties, d)
		}
	}
	slices.SortFunc(duties, func(a, b duty) int { return cmp.Compare(a.Set.Set, b.Set.Set) })
	return duties
}

func keep(cluster *v1alpha1.ManagedCluster, set rollout.Set, report fleet.Report, load revision.LoadFunc) duty {
	var d duty
	d.Contender = ownership.Contender{Set: set.Name, RivalsKnown: true}
	d.Policy, d.Waivers, d.StatusGate = set.Spec.Policy, set.Spec.Waivers, set.Spec.StatusGate
	d.uid, d.Generation, d.Prune = set.UID, set.Generation, true
	d.ReadOnly = set.Spec.Mode == v1alpha1.ModeObserve || set.Spec.Suspend || cluster.Spec.Suspend
	d.applied = appliedRevision(cluster, set.Name, report)
	d.Publication.Namespace = set.Spec.Publish.Namespace
	if entry := cluster.Status.Set(set.Name); entry != nil {
		d.Publication.Former = entry.PublishedIn
	}
	digest := set.Target(cluster, d.applied.Revision)
	d.pending = set.Status.Revision != nil && digest != set.Status.Revision.Digest
	if len(set.Status.History) > 0 {
		d.newest = &set.Status.History[0]
	}
	if digest != "" {
		rev := set.Describe(digest)
		d.digest, d.Origin, d.ChangeCause = digest, rev.Origin, rev.ChangeCause
		d.Cutover, d.Rollback = rollout.Cutover(set.CRDSet, digest), digest == set.Spec.PinnedRevision
		d.whole, d.unreadable = load(set.CRDSet, digest)
	}
	if d.whole == nil {
		return d
	}
	d.Bundle, d.unreadable = d.whole.For(cluster.Labels)
	if had := d.applied; had.Revision != "" && (d.Bundle == nil || had != fleet.Applied{Revision: digest, Variant: d.Bundle.Variant()}) {
		d.Last, d.lastUnreadable = loadRevision(set, had, load)
	}
	if last := d.Last; d.Bundle == nil && last != nil {
		// The cluster's patches do not fit the revision, so it is held to the one that it has.
		d.Bundle, d.Origin, d.ChangeCause, d.Cutover = last.Bundle, last.Origin, last.ChangeCause, last.Cutover
		d.Last, d.Rollback = nil, false
	}
	return d
}

func loadRevision(set rollout.Set, had fleet.Applied, load revision.LoadFunc) (*member.Revision, error) {
	digest := had.Revision
	bundle, err := load(set.CRDSet, digest)
	if err == nil {
		bundle, err = bundle.Recall(had.Variant)
	}
	if err != nil {
		return nil, err
	}
	rev := set.Describe(digest)
	return &member.Revision{Bundle: bundle, Origin: rev.Origin, ChangeCause: rev.ChangeCause, Cutover: rollout.Cutover(set.CRDSet, digest)}, nil
}

// appliedRevision returns the revision that is a cluster's own. Its worker knows
// first, and waits for the status to say so before it writes.
func appliedRevision(cluster *v1alpha1.ManagedCluster, set string, report fleet.Report) fleet.Applied {
	if entry := cluster.Status.Set(set); entry != nil && !anotherCluster(cluster, report.Connection) {
		return cmp.Or(report.Applied[set], appliedOf(entry))
	}
	return report.Applied[set]
}

func appliedOf(entry *v1alpha1.SetStatus) fleet.Applied {
	return fleet.Applied{Revision: entry.AppliedRevision, Variant: entry.AppliedVariant}
}

// rivalsOf returns the contenders that compete with the last of the duties. The
// others are those of older sets.
func rivalsOf(upToOwn []duty, contenders []ownership.Rival) []ownership.Rival {
	var rivals []ownership.Rival
	for _, rival := range contenders {
		age := slices.IndexFunc(upToOwn, func(d duty) bool { return d.Set.Set == rival.Name })
		if age != len(upToOwn)-1 {
			rival.Older = age >= 0
			rivals = append(rivals, rival)
		}
	}
	return rivals
}

// mustRelease reports whether a set that no longer wants a cluster still has to
// take its marks off it.
func mustRelease(cluster *v1alpha1.ManagedCluster, set rollout.Set, exists bool, connection fleet.Connection) bool {
	if cluster.Spec.Suspend && (!exists || set.DeletionTimestamp != nil) {
		return false
	}
	if !exists {
		// Nobody is waiting any more. A label that names no set binds nothing.
		return !connection.Down()
	}
	return set.Spec.Mode != v1alpha1.ModeObserve
}

// assigned returns the duties that a worker can do, and that status still lists.
func (r *Controller) assigned(duties []duty, status *v1alpha1.ManagedClusterStatus) (work []duty) {
	for _, d := range duties {
		if d.Settle = r.MigrationSettle; d.workable() && status.Set(d.Set.Set) != nil {
			work = append(work, d)
		}
	}
	return work
}

// recordOf returns what a worker has to know of a status. id is the cluster that it may work on.
func recordOf(status *v1alpha1.ManagedClusterStatus, id string) fleet.Record {
	record := fleet.Record{ClusterID: id, Applied: map[string]fleet.Applied{}}
	if guarded := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionGuarded); guarded != nil {
		record.Guard = guard.EffectOf(guarded.Reason)
	}
	for _, entry := range status.Sets {
		record.Applied[entry.Name] = appliedOf(&entry)
	}
	return record
}

// unreadable returns the errors that make it worth looking at the duties again.
func unreadable(duties []duty) (err error) {
	for _, d := range duties {
		err = errors.Join(err, d.unreadable, d.lastUnreadable)
	}
	return err
}
