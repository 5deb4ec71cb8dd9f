package inventory

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/objects"
)

// judgingBytes is the share of the budget for a CRD, its validators and a page of objects.
const judgingBytes = 8 * crdBytes

// count adds to seen the numbers of objects and of invalid ones, or the reason why one is missing.
func (c connection) count(ctx context.Context, seen *Sighting) {
	served, version := seen.Content.ServedVersions, seen.Content.StorageVersion
	if len(served) == 0 {
		seen.Here.Error = "counting objects: no version is served"
		return
	}
	// The storage version is the least likely to need a conversion webhook.
	if !slices.Contains(served, version) {
		version = served[0]
	}
	kind := objects.Kind{Resource: schema.ParseGroupResource(seen.CRD), Metadata: c.metadata, Raw: c.raw}
	count, err := kind.Count(ctx, version)
	if err != nil {
		seen.Here.Error = "counting objects: " + err.Error()
		return
	}
	seen.Here.Objects = &count
	var invalid int64
	if count > 0 {
		err = c.account.Spend(ctx, judgingBytes, func() (err error) {
			invalid, err = c.countInvalid(ctx, kind, version)
			return err
		})
	}
	if err != nil {
		seen.Here.Error = "counting invalid objects: " + err.Error()
		return
	}
	seen.Here.Invalid = &invalid
}

// countInvalid reads the CRD again, so that none is held while it waits for the budget.
func (c connection) countInvalid(ctx context.Context, kind objects.Kind, version string) (count int64, _ error) {
	crd, err := c.crds.Get(ctx, kind.Resource.String(), metav1.GetOptions{})
	if err != nil {
		return 0, err
	}
	inspector := compat.NewInspector(crd, nil)
	var first types.UID
	err = kind.Each(ctx, version, func(obj *unstructured.Unstructured) error {
		if first == "" || first == obj.GetUID() {
			first, count = obj.GetUID(), 0 // The list starts, or starts over.
		}
		invalid, err := inspector.Invalid(obj)
		if invalid {
			count++
		}
		return err
	})
	return count, err
}
