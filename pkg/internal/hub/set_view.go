package hub

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/rollout"
)

// setView answers what a set wants of a cluster, from the two objects alone, so
// that every shard comes to the same answer.
type setView struct {
	*v1alpha1.CRDSet
	// selector is nil if it is malformed, and selectorErr then says how.
	selector    labels.Selector
	selectorErr error
	sourceHash  string
}

func newSetView(set *v1alpha1.CRDSet) setView {
	selector, err := metav1.LabelSelectorAsSelector(&set.Spec.ClusterSelector)
	return setView{CRDSet: set, selector: selector, selectorErr: err, sourceHash: sourceHash(set)}
}

// viewsByAge returns the sets, the oldest first.
func viewsByAge(sets []v1alpha1.CRDSet) []setView {
	views := make([]setView, len(sets))
	for i := range sets {
		views[i] = newSetView(&sets[i])
	}
	slices.SortFunc(views, func(a, b setView) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return views
}

// selects reports whether the set is meant for a cluster. A malformed selector
// changes nothing: the set keeps the clusters that it has.
func (v setView) selects(cluster *v1alpha1.ManagedCluster) bool {
	if v.selectorErr != nil {
		return cluster.Status.Set(v.Name) != nil
	}
	return v.selector.Matches(labels.Set(cluster.Labels))
}

// current reports whether a revision is the one that the spec asks for, or may
// be. That of a former source is kept where it is and goes nowhere new, or an
// edit of both source and selector would send the old CRDs to the new clusters.
func (v setView) current(rev *v1alpha1.Revision) bool {
	if v.Spec.PinnedRevision != "" {
		return rev.Digest == v.Spec.PinnedRevision
	}
	return rev.SourceHash == v.sourceHash
}

// target returns the digest that a cluster is to have, or "" if there is none yet.
func (v setView) target(cluster *v1alpha1.ManagedCluster, applied string) string {
	newest, entry := v.Status.Revision, cluster.Status.Set(v.Name)
	switch {
	case newest == nil:
		return ""
	case rollout.Waved(v.CRDSet):
		return rollout.Target(v.Status.Rollout, cluster.Name, applied)
	case v.current(newest), entry != nil && entry.Revision == newest.Digest:
		return newest.Digest
	}
	return applied
}

// describe returns what the set's status knows of a revision.
func (v setView) describe(digest string) v1alpha1.Revision {
	if newest := v.Status.Revision; newest != nil && newest.Digest == digest {
		return *newest
	}
	for _, entry := range v.Status.History {
		if entry.Digest == digest {
			return entry.Revision
		}
	}
	return v1alpha1.Revision{Digest: digest}
}
