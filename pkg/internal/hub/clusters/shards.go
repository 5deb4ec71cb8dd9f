package clusters

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/crdfleet/crdfleet/pkg/internal/metawatch"
)

// Shards tells the default shard which others have stopped. It goes by when
// it last saw each Lease change, as leader election does, and so by no other
// machine's clock.
type Shards struct {
	// Leases follows the Leases of the hub's namespace.
	Leases metawatch.Follower
	// LeasePrefix is followed by a shard's name, and a Lease lasts for LeaseDuration.
	LeasePrefix   string
	LeaseDuration time.Duration

	mu sync.Mutex
	// byShard is nil while the Leases cannot be seen.
	byShard map[string]*shardLease
}

type shardLease struct {
	resourceVersion string
	renewed         time.Time
	expired         bool
}

// down reports whether a shard is known to have no live process.
func (s *Shards) down(shard string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	lease := s.byShard[shard]
	return s.byShard != nil && (lease == nil || lease.expired)
}

// follow runs until ctx ends, and calls changed when a shard has come or gone.
func (s *Shards) follow(ctx context.Context, changed func()) {
	var ticker sync.WaitGroup
	defer ticker.Wait()
	ticker.Go(func() {
		wait.UntilWithContext(ctx, func(context.Context) {
			if s.expire(time.Now()) {
				changed()
			}
		}, time.Second)
	})

	listing := map[string]*shardLease{}
	leases := s.Leases
	leases.Item = func(lease *metav1.ObjectMeta) { s.noteLease(listing, lease, false) }
	leases.Listed = func() {
		s.replace(maps.Clone(listing))
		clear(listing)
		changed()
	}
	leases.Changed = func(lease *metav1.ObjectMeta, gone bool) {
		if s.note(lease, gone) {
			changed()
		}
	}
	leases.Broken = func(err error) {
		clear(listing)
		s.replace(nil)
		s.Leases.Broken(err)
	}
	leases.Run(ctx)
}

func (s *Shards) note(lease *metav1.ObjectMeta, gone bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.noteLease(s.byShard, lease, gone)
}

// noteLease records a sign of life, and reports whether a shard has come or gone.
func (s *Shards) noteLease(byShard map[string]*shardLease, lease *metav1.ObjectMeta, gone bool) bool {
	shard, ok := strings.CutPrefix(lease.Name, s.LeasePrefix)
	if !ok {
		return false
	}
	last := byShard[shard]
	delete(byShard, shard)
	if !gone {
		byShard[shard] = &shardLease{resourceVersion: lease.ResourceVersion, renewed: time.Now()}
	}
	return gone || last == nil || last.expired
}

// replace takes a new list. A Lease that has not changed is no sign of life.
func (s *Shards) replace(listed map[string]*shardLease) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for shard, lease := range listed {
		if last := s.byShard[shard]; last != nil && last.resourceVersion == lease.resourceVersion {
			listed[shard] = last
		}
	}
	s.byShard = listed
}

// expire reports whether any Lease has run out since the last call.
func (s *Shards) expire(now time.Time) (news bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, lease := range s.byShard {
		if !lease.expired && now.Sub(lease.renewed) > s.LeaseDuration {
			lease.expired, news = true, true
		}
	}
	return news
}
