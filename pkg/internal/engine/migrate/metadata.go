package migrate

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/ownership"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
)

// ownKind reports whether the versions that retire are those of the objects themselves.
func (r *run) ownKind() bool {
	return r.Owners.Kind == schema.GroupKind{Group: r.CRD.Spec.Group, Kind: r.CRD.Spec.Names.Kind}
}

// movedEntries returns an object's managedFields as they are to be written, or nil
// if they stay as they are.
func (r *run) movedEntries(ctx context.Context, views *views) ([]metav1.ManagedFieldsEntry, error) {
	entries, to := views.obj.GetManagedFields(), r.Kind.Resource.WithVersion(r.Storage).GroupVersion()
	retires := func(entry metav1.ManagedFieldsEntry) bool {
		return r.ownKind() && slices.Contains(r.Owners.Retiring, VersionOf(entry))
	}
	var failure error
	move := func(keep func(metav1.ManagedFieldsEntry) bool) ([]metav1.ManagedFieldsEntry, error) {
		moved, err := moveEntries(entries, to, func(entry *metav1.ManagedFieldsEntry) bool {
			// Without a webhook all entries move, also those of versions that stay: one
			// that lacks a field which the storage version defaults would wipe them all.
			if keep(*entry) || r.converted && !retires(*entry) {
				return false
			}
			if r.converted && r.Mode == Rewrite && slices.Contains(r.Old, VersionOf(*entry)) {
				failure = cmp.Or(failure, r.followRenames(ctx, views, entry))
			}
			return true
		})
		if err != nil {
			return nil, objectError{err}
		}
		return moved, failure
	}

	// Helm's entry is all that tells which version its release holds the object in.
	if release, helm := ownership.HelmRelease(views.obj); release != "" && VersionOf(helm) != r.Storage && (r.KeepHelm || !retires(helm)) {
		moved, err := move(func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == helm.Manager })
		if err != nil {
			return nil, err
		}
		answer, err := r.Kind.DryRun(ctx, r.Storage, views.name(), rewritePatch(views.obj.GetResourceVersion(), moved, nil))
		if err == nil && keepsManagers(entries, answer.GetManagedFields()) {
			return moved, nil
		}
	}
	return move(func(metav1.ManagedFieldsEntry) bool { return false })
}

// movedOwners returns references with those to retiring versions moved, or nil if there are none.
func movedOwners(references []metav1.OwnerReference, owners plan.Owners) []metav1.OwnerReference {
	var moved []metav1.OwnerReference
	for i, reference := range references {
		kind := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind)
		if kind.GroupKind() == owners.Kind && slices.Contains(owners.Retiring, kind.Version) {
			if moved == nil {
				moved = slices.Clone(references)
			}
			moved[i].APIVersion = owners.Kind.WithVersion(owners.Successor).GroupVersion().String()
		}
	}
	return moved
}
