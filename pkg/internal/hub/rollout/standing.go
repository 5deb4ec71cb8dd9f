package rollout

import "github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"

// Waved reports whether a set's revisions go out in waves. Looking needs none.
func Waved(set *v1alpha1.CRDSet) bool {
	return set.Spec.Rollout != nil && set.Spec.Mode != v1alpha1.ModeObserve
}

// Standing returns the state that a selected cluster counts as, and whether its
// entry is about newest, the set's revision. One about another revision or an
// older spec says nothing of this one.
func Standing(set *v1alpha1.CRDSet, newest *v1alpha1.Revision, entry *v1alpha1.SetStatus) (state v1alpha1.State, current bool) {
	onRevision := newest != nil && entry.Revision == newest.Digest
	switch {
	case onRevision && entry.ObservedGeneration == set.Generation && entry.State != v1alpha1.StatePending:
		return entry.State, true
	case entry.State == v1alpha1.StateUnknown:
		return entry.State, false
	case !onRevision && (Waved(set) || entry.State == v1alpha1.StatePending):
		return v1alpha1.StatePending, false
	}
	return v1alpha1.StateProgressing, false
}
