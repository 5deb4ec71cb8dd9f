package migrate

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/managed"
)

// Names reports whether any of an object's managedFields entries names version.
// Once that version is gone, every server-side apply on the object fails.
func Names(entries []metav1.ManagedFieldsEntry, version string) bool {
	return slices.ContainsFunc(entries, func(e metav1.ManagedFieldsEntry) bool { return VersionOf(e) == version })
}

// VersionOf returns the version that an entry was written through.
func VersionOf(entry metav1.ManagedFieldsEntry) string {
	gv, _ := schema.ParseGroupVersion(entry.APIVersion)
	return gv.Version
}

// moveEntries returns entries with those that move chooses renamed to the version
// to, or nil if that changes nothing. move may change an entry's fields.
//
// A manager has one Update entry for each version that it wrote through. Two of
// them would collide once renamed, and the server would drop one, so they merge.
func moveEntries(entries []metav1.ManagedFieldsEntry, to schema.GroupVersion, move func(*metav1.ManagedFieldsEntry) bool) ([]metav1.ManagedFieldsEntry, error) {
	var moved []metav1.ManagedFieldsEntry
	changed := false
	for _, entry := range entries {
		if VersionOf(entry) != to.Version && move(&entry) {
			entry.APIVersion, changed = to.String(), true
		}
		twin := slices.IndexFunc(moved, func(e metav1.ManagedFieldsEntry) bool {
			return managed.SameManager(e, entry) && e.APIVersion == entry.APIVersion
		})
		if twin < 0 {
			moved = append(moved, entry)
		} else if err := merge(&moved[twin], entry); err != nil {
			return nil, err
		}
	}
	if !changed {
		return nil, nil
	}
	return moved, nil
}

func merge(into *metav1.ManagedFieldsEntry, from metav1.ManagedFieldsEntry) error {
	own, errOwn := managed.Fields(*into)
	more, errMore := managed.Fields(from)
	if err := cmp.Or(errOwn, errMore); err != nil {
		return err
	}
	into.FieldsV1 = managed.Encode(own.Union(more))
	if into.Time.Before(from.Time) {
		into.Time = from.Time
	}
	return nil
}

func keepsManagers(before, after []metav1.ManagedFieldsEntry) bool {
	for _, entry := range before {
		if !slices.ContainsFunc(after, func(e metav1.ManagedFieldsEntry) bool { return managed.SameManager(e, entry) }) {
			return false
		}
	}
	return true
}
