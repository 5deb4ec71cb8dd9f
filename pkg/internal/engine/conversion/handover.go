package conversion

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/managed"
)

// annotation is all that crdfleet is to own of an object.
var annotation = fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "annotations"), fieldpath.MakePathOrDie("metadata", "annotations", v1alpha1.AnnotationSaved))

// handOver sets content's managedFields: the owner of each old field gets the new one,
// every owner keeps what it had, and a copy is nobody's, so that no apply conflicts
// with it or removes it. It returns what this write cannot give them, and whether crdfleet
// is then left with no field that another write has to take from it.
func (w *writers) handOver(content Object, groups []group, debts []metav1.ManagedFieldsEntry, goal Goal, passing bool) (owed []metav1.ManagedFieldsEntry, last bool) {
	managers := w.repay(debts)
	last = true
	if !equal(content, w.obj) {
		after := managed.Leaves(content, w.live.Schema)
		for _, g := range groups {
			w.bequeath(managers, among(w.leaves(), g.gone...), among(after, g.fresh...))
		}
		changed := changedLeaves(w.leaves(), after)
		for _, m := range managers {
			if taken := m.owned.Intersection(changed); !m.own() && !taken.Empty() {
				m.FieldsV1 = managed.Encode(taken)
				owed = append(owed, m.ManagedFieldsEntry)
			}
		}
		last = len(owed) == 0 && (changed.Empty() || goal == Copy && passing)
	}

	var entries []metav1.ManagedFieldsEntry
	altered := len(managers) != len(w.managers)
	for i, m := range managers {
		if m.own() && (goal != Copy || !passing && m.Subresource == "") {
			m.owned = m.owned.Intersection(annotation)
			// With no entry at all, the next apply would conflict with every field.
			if m.owned.Empty() && !slices.ContainsFunc(managers, func(other manager) bool { return !other.own() }) {
				m.owned = annotation
			}
		}
		if i >= len(w.managers) || !m.owned.Equals(w.managers[i].owned) {
			m.FieldsV1, altered = managed.Encode(m.owned), true
		}
		if !m.owned.Empty() {
			entries = append(entries, m.ManagedFieldsEntry)
		}
	}
	if altered {
		managersAt.put(content, decode(encode(entries)))
	} else if w.entries != nil {
		managersAt.put(content, w.entries)
	}
	return owed, last
}

// repay returns the managers with the fields back that the last write took, unless
// somebody else has taken them since.
func (w *writers) repay(debts []metav1.ManagedFieldsEntry) []manager {
	managers, held, repaid := slices.Clone(w.managers), fieldpath.NewSet(), fieldpath.NewSet()
	for _, m := range managers {
		if m.own() {
			held = held.Union(m.owned)
		}
	}
	for _, debt := range debts {
		due, err := managed.Fields(debt)
		if err != nil || due.Intersection(held).Empty() {
			continue
		}
		i := slices.IndexFunc(managers, func(m manager) bool { return managed.SameManager(m.ManagedFieldsEntry, debt) })
		if i < 0 { // An entry goes with its last field.
			i, managers = len(managers), append(managers, manager{debt, fieldpath.NewSet()})
		}
		managers[i].owned, repaid = managers[i].owned.Union(due.Intersection(held)), repaid.Union(due)
	}
	for i, m := range managers {
		if m.own() {
			managers[i].owned = m.owned.Difference(repaid)
		}
	}
	return managers
}

// bequeath gives the fresh fields that have no owner to the owners of those that go.
func (w *writers) bequeath(managers []manager, gone, fresh []managed.Leaf) {
	fresh = slices.DeleteFunc(fresh, func(leaf managed.Leaf) bool {
		return slices.ContainsFunc(w.managers, func(m manager) bool { return !m.own() && m.owned.Has(leaf.Path) })
	})
	for i, m := range managers {
		if !m.own() && len(gone) > 0 {
			managers[i].owned = m.owned.Union(managed.Inherit(m.owned, gone, fresh))
		}
	}
}

// changedLeaves returns the paths that a write sets or alters, and the items that it adds.
func changedLeaves(before, after []managed.Leaf) *fieldpath.Set {
	was, changed := map[string]any{}, fieldpath.NewSet()
	for _, leaf := range before {
		was[leaf.Path.String()] = leaf.Value
	}
	for _, leaf := range after {
		if value, set := was[leaf.Path.String()]; set && equal(value, leaf.Value) {
			continue
		}
		changed.Insert(leaf.Path)
		for i, element := range leaf.Path {
			if element.Key != nil {
				changed.Insert(leaf.Path[:i+1])
			}
		}
	}
	return changed
}
