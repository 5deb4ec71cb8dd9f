package revision

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Shelves orders the storing and the collecting of each set's revisions, which two
// controllers do.
type Shelves struct {
	*Store
	byUID sync.Map
}

type shelf struct {
	sync.Mutex
	// newest was stored last, and may not be in the set's status yet.
	newest string
	// kept is what the last collection left.
	kept []string
}

func (s *Shelves) lock(set types.UID) *shelf {
	stored, _ := s.byUID.LoadOrStore(set, &shelf{})
	shelf := stored.(*shelf)
	shelf.Lock()
	return shelf
}

// Put stores a revision.
func (s *Shelves) Put(ctx context.Context, set *v1alpha1.CRDSet, bundle *manifest.Bundle) error {
	shelf := s.lock(set.UID)
	defer shelf.Unlock()
	shelf.newest, shelf.kept = bundle.Digest(), nil
	return s.Store.Put(ctx, set, bundle)
}

// Collect deletes the revisions that are not in use. It makes no request while those stay the same.
func (s *Shelves) Collect(ctx context.Context, set *v1alpha1.CRDSet, inUse []string) error {
	shelf := s.lock(set.UID)
	defer shelf.Unlock()
	keep := slices.Concat(inUse, []string{shelf.newest})
	slices.Sort(keep)
	if keep = slices.Compact(keep); slices.Equal(keep, shelf.kept) {
		return nil
	}
	if err := s.Store.Collect(ctx, set, keep); err != nil {
		return err
	}
	shelf.kept = keep
	return nil
}

// Drop deletes all of a deleted set's revisions.
func (s *Shelves) Drop(ctx context.Context, set *v1alpha1.CRDSet) error {
	defer s.byUID.Delete(set.UID)
	defer s.lock(set.UID).Unlock()
	return s.Store.Collect(ctx, set, nil)
}
