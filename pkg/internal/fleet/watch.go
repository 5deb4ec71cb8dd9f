package fleet

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/member"
	"github.com/crdfleet/crdfleet/pkg/internal/metawatch"
)

// crdWatch is a member's one watch.
type crdWatch struct {
	selector string
	stop     context.CancelFunc
}

// adjustWatch keeps the narrowest watch that serves the sets: none without sets,
// and one filtered by crdfleet's label unless a set has to see CRDs that it does
// not control.
func (s *session) adjustWatch(ctx context.Context) {
	selector := v1alpha1.LabelSet
	for _, run := range s.sets {
		if run.ReadOnly || run.contested {
			selector = ""
		}
	}
	if s.watch != nil && (len(s.sets) == 0 || s.watch.selector != selector) {
		s.watch.stop()
		s.watch, s.snapshot, s.blind = nil, nil, nil
	}
	if s.watch == nil && len(s.sets) > 0 {
		ctx, stop := context.WithCancel(ctx)
		s.watch = &crdWatch{selector: selector, stop: stop}
		s.helpers.Go(func() { s.keepWatching(ctx, selector) })
	}
}

func (s *session) keepWatching(ctx context.Context, selector string) {
	listing := member.Snapshot{}
	metawatch.Follower{
		Resource: s.member.CRDMetadata(), Selector: selector, What: "CRDs", LongestPause: 5 * time.Second,
		Item: func(crd *metav1.ObjectMeta) { listing.Put(crd) },
		Listed: func() {
			snapshot := listing
			listing = member.Snapshot{}
			s.tell(ctx, func() {
				s.snapshot, s.blind = snapshot, nil
				s.crdsChanged()
				s.recheckAll() // Anything may have happened since the last watch.
			})
		},
		Changed: func(crd *metav1.ObjectMeta, gone bool) { s.tell(ctx, func() { s.sawChange(crd, gone) }) },
		Broken: func(err error) {
			clear(listing)
			s.tell(ctx, func() {
				s.snapshot, s.blind = nil, err
				s.reportBlindness(ctx)
			})
		},
	}.Run(ctx)
}

func (s *session) sawChange(crd *metav1.ObjectMeta, gone bool) {
	s.crdsChanged()
	delete(s.snapshot, crd.Name)
	if !gone {
		s.snapshot.Put(crd)
	}
	for name, run := range s.sets {
		if run.wants(crd.Name) || run.contested && run.hasNeighbour(crd.Name) || crd.Labels[v1alpha1.LabelSet] == name {
			run.due = true
		}
	}
}

// reportBlindness withdraws every result while the watch is broken.
func (s *session) reportBlindness(ctx context.Context) {
	if s.blind == nil {
		return
	}
	for _, run := range s.sets {
		s.worker.setResult(ctx, run.Assignment, member.Interrupted(s.blind))
	}
}
