package migrate

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/managed"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
)

// followRenames gives an entry the fields that a webhook makes of those that it
// owns. The server converts objects and never sets of fields, so the two forms of
// the object are compared.
func (r *run) followRenames(ctx context.Context, views *views, entry *metav1.ManagedFieldsEntry) error {
	var forms [2][]managed.Leaf
	for i, version := range []string{VersionOf(*entry), r.Storage} {
		view, err := views.through(ctx, version)
		if err != nil {
			return nil //nolint:nilerr // The dry runs that follow meet the same error, and know which matter.
		}
		forms[i] = managed.Leaves(view.Object, shape.Of(&r.CRD.Spec, version))
	}
	gone, fresh := lacking(forms[0], forms[1]), lacking(forms[1], forms[0])
	if len(gone) == 0 || entry.FieldsV1 == nil {
		return nil
	}
	owned, err := managed.Fields(*entry)
	if err != nil {
		return objectError{err}
	}
	entry.FieldsV1 = managed.Encode(managed.Inherit(owned, gone, fresh))
	return nil
}

// lacking returns those of some that others have no place for.
func lacking(some, others []managed.Leaf) []managed.Leaf {
	places := fieldpath.NewSet()
	for _, other := range others {
		places.Insert(other.Path)
	}
	return slices.DeleteFunc(slices.Clone(some), func(l managed.Leaf) bool { return places.Has(l.Path) })
}
