package rollout

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/revision"
)

// Set answers what a set wants of a cluster, from the two objects alone, so
// that every shard comes to the same answer.
type Set struct {
	*v1alpha1.CRDSet
	// Selector is nil if it is malformed, and SelectorErr then says how.
	Selector    labels.Selector
	SelectorErr error
	// SourceHash is that of the present spec.
	SourceHash string
}

// NewSet prepares a set for questions about many clusters.
func NewSet(set *v1alpha1.CRDSet) Set {
	selector, err := metav1.LabelSelectorAsSelector(&set.Spec.ClusterSelector)
	return Set{CRDSet: set, Selector: selector, SelectorErr: err, SourceHash: revision.SourceHash(set)}
}

// ByAge returns the sets, the oldest first.
func ByAge(sets []v1alpha1.CRDSet) []Set {
	views := make([]Set, len(sets))
	for i := range sets {
		views[i] = NewSet(&sets[i])
	}
	slices.SortFunc(views, func(a, b Set) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return views
}

// Selects reports whether the set is meant for a cluster. A malformed selector
// changes nothing: the set keeps the clusters that it has.
func (s Set) Selects(cluster *v1alpha1.ManagedCluster) bool {
	if s.SelectorErr != nil {
		return cluster.Status.Set(s.Name) != nil
	}
	return s.Selector.Matches(labels.Set(cluster.Labels))
}

// Current reports whether a revision is the one that the spec asks for, or may
// be. That of a former source is kept where it is and goes nowhere new, or an
// edit of both source and selector would send the old CRDs to the new clusters.
func (s Set) Current(rev *v1alpha1.Revision) bool {
	if s.Spec.PinnedRevision != "" {
		return rev.Digest == s.Spec.PinnedRevision
	}
	return rev.SourceHash == s.SourceHash
}

// Target returns the digest that a cluster is to have, or "" if there is none yet.
func (s Set) Target(cluster *v1alpha1.ManagedCluster, applied string) string {
	newest, entry := s.Status.Revision, cluster.Status.Set(s.Name)
	switch {
	case newest == nil:
		return ""
	case Waved(s.CRDSet):
		return Target(s.Status.Rollout, cluster.Name, applied)
	case s.Current(newest), entry != nil && entry.Revision == newest.Digest:
		return newest.Digest
	}
	return applied
}

// Describe returns what the set's status knows of a revision.
func (s Set) Describe(digest string) v1alpha1.Revision {
	if newest := s.Status.Revision; newest != nil && newest.Digest == digest {
		return *newest
	}
	for _, entry := range s.Status.History {
		if entry.Digest == digest {
			return entry.Revision
		}
	}
	return v1alpha1.Revision{Digest: digest}
}

// Finalized reports whether the set is held until its clusters have let go.
func Finalized(set *v1alpha1.CRDSet) bool {
	return slices.Contains(set.Finalizers, v1alpha1.Finalizer)
}
