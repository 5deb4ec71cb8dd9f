package hub

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
)

const shardLeasePrefix = leaseName + "-shard-"

// IsLease reports whether a Lease of that name is a hub's or a shard's.
func IsLease(name string) bool {
	return name == leaseName || strings.HasPrefix(name, shardLeasePrefix)
}

// shardLeases tells the default shard which others have stopped. It goes by when
// it last saw each Lease change, as leader election does, and so by no other
// machine's clock.
type shardLeases struct {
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
func (s *shardLeases) down(shard string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	lease := s.byShard[shard]
	return s.byShard != nil && (lease == nil || lease.expired)
}

// followShards keeps h.shards current, and wakes the clusters when a shard stops.
func (h *hub) followShards(ctx context.Context) error {
	var ticker sync.WaitGroup
	defer ticker.Wait()
	ticker.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if h.shards.expire(time.Now()) {
				h.wakeClusters(ctx)
			}
		}, time.Second)
	})

	listing := map[string]*shardLease{}
	leases := h.follower(coordinationv1.SchemeGroupVersion.WithResource("leases"), h.Namespace)
	leases.Item = func(lease *metav1.ObjectMeta) { noteLease(listing, lease, false) }
	leases.Listed = func() {
		h.shards.replace(maps.Clone(listing))
		clear(listing)
		h.wakeClusters(ctx)
	}
	leases.Changed = func(lease *metav1.ObjectMeta, gone bool) {
		if h.shards.note(lease, gone) {
			h.wakeClusters(ctx)
		}
	}
	leases.Broken = func(err error) {
		clear(listing)
		h.shards.replace(nil)
		ctrl.Log.Error(err, "Cannot follow the shards' Leases")
	}
	leases.Run(ctx)
	return nil
}

func (s *shardLeases) note(lease *metav1.ObjectMeta, gone bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return noteLease(s.byShard, lease, gone)
}

// noteLease records a sign of life, and reports whether a shard has come or gone.
func noteLease(byShard map[string]*shardLease, lease *metav1.ObjectMeta, gone bool) bool {
	shard, ok := strings.CutPrefix(lease.Name, shardLeasePrefix)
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
func (s *shardLeases) replace(listed map[string]*shardLease) {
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
func (s *shardLeases) expire(now time.Time) (news bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, lease := range s.byShard {
		if !lease.expired && now.Sub(lease.renewed) > leaseDuration {
			lease.expired, news = true, true
		}
	}
	return news
}
