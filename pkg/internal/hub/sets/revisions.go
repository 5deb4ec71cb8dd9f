package sets

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/sources"
)

// shelf is what the controller remembers of one set's stored revisions. A set's
// reconciles never overlap, and nothing else stores or collects its revisions, so
// none can be collected on its way into the status.
type shelf struct {
	uid types.UID
	// newest was stored last, and may not be in the set's status yet.
	newest string
	// kept is what the last collection left.
	kept []string
	// outdated is the resourceVersion that the last write of the status replaced. A
	// set that the cache still shows at it may lack a revision in its history.
	outdated string
}

func (r *Controller) shelfOf(set *v1alpha1.CRDSet) *shelf {
	stored, _ := r.shelves.Load(set.Name)
	s, ok := stored.(*shelf)
	if !ok || s.uid != set.UID {
		s = &shelf{uid: set.UID}
		r.shelves.Store(set.Name, s)
	}
	return s
}

// storeLatest stores the content of the set's latest poll, and returns that poll. If
// storing fails, the poll that it returns has the error in place of the content.
func (r *Controller) storeLatest(ctx context.Context, set *v1alpha1.CRDSet) (*sources.Poll, error) {
	poll, shelf := r.Polls.Last(set), r.shelfOf(set)
	if poll == nil || poll.Bundle == nil || poll.Revision.Digest == shelf.newest {
		return poll, nil
	}
	shelf.kept = nil
	if err := r.Revisions.Put(ctx, set, poll.Bundle); err != nil {
		return &sources.Poll{Hash: poll.Hash, Sync: poll.Sync, Err: err}, err
	}
	shelf.newest = poll.Revision.Digest
	return poll, nil
}

// collect deletes the revisions that are neither in the set's history nor in use.
// It makes no request while those stay the same.
func (r *Controller) collect(ctx context.Context, set *v1alpha1.CRDSet, clusters []v1alpha1.ManagedCluster) error {
	shelf := r.shelfOf(set)
	keep := append(revisionsInUse(set, clusters), shelf.newest)
	slices.Sort(keep)
	if keep = slices.Compact(keep); set.ResourceVersion == shelf.outdated || slices.Equal(keep, shelf.kept) {
		return nil
	}
	if err := r.Revisions.Collect(ctx, set, keep); err != nil {
		return err
	}
	shelf.kept = slices.Clone(keep)
	return nil
}

func revisionsInUse(set *v1alpha1.CRDSet, clusters []v1alpha1.ManagedCluster) []string {
	var digests []string
	for _, entry := range set.Status.History {
		digests = append(digests, entry.Digest)
	}
	if position := set.Status.Rollout; position != nil {
		for _, wave := range position.Waves {
			digests = append(digests, wave.Revision)
		}
		for _, admission := range position.Admitted {
			digests = append(digests, admission.Revision)
		}
	}
	for i := range clusters {
		if entry := clusters[i].Status.Set(set.Name); entry != nil {
			digests = append(digests, entry.Revision, entry.AppliedRevision)
		}
	}
	return digests
}
