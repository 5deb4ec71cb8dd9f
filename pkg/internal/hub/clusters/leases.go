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

// Leases tells which shards and agents have stopped. It goes by when it last saw each
// Lease change, as leader election does, and so by no other machine's clock.
type Leases struct {
	// Follower follows the Leases of the hub's namespace.
	Follower metawatch.Follower
	// Durations has how long a Lease lasts, by the prefix of its name. Others are ignored.
	Durations map[string]time.Duration

	mu sync.Mutex
	// byName is nil while the Leases cannot be seen.
	byName map[string]*lease
}

// liveness is what is known of a Lease's holder.
type liveness int

const (
	// unproven is a holder whose Lease has been neither renewed nor missed so far.
	unproven liveness = iota
	alive
	stopped
)

type lease struct {
	resourceVersion string
	expiry          time.Time
	holder          liveness
}

func (l *Leases) holder(name string) liveness {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byName == nil {
		return unproven
	} else if known := l.byName[name]; known != nil {
		return known.holder
	}
	return stopped
}

// follow runs until ctx ends. It calls changed when a Lease's holder has come or gone,
// with "" if any may have.
func (l *Leases) follow(ctx context.Context, changed func(lease string)) {
	var ticker sync.WaitGroup
	defer ticker.Wait()
	ticker.Go(func() {
		wait.UntilWithContext(ctx, func(context.Context) {
			for _, name := range l.expire(time.Now()) {
				changed(name)
			}
		}, time.Second)
	})

	listing := map[string]*lease{}
	follower := l.Follower
	follower.Item = func(seen *metav1.ObjectMeta) {
		if sighted := l.sight(seen, unproven); sighted != nil {
			listing[seen.Name] = sighted
		}
	}
	follower.Listed = func() {
		l.replace(maps.Clone(listing))
		clear(listing)
		changed("")
	}
	follower.Changed = func(seen *metav1.ObjectMeta, gone bool) {
		if l.note(seen, gone) {
			changed(seen.Name)
		}
	}
	follower.Broken = func(err error) {
		clear(listing)
		l.replace(nil)
		l.Follower.Broken(err)
	}
	follower.Run(ctx)
}

// sight returns nil for a Lease that is neither a shard's nor an agent's.
func (l *Leases) sight(seen *metav1.ObjectMeta, holder liveness) *lease {
	for prefix, duration := range l.Durations {
		if strings.HasPrefix(seen.Name, prefix) {
			return &lease{resourceVersion: seen.ResourceVersion, expiry: time.Now().Add(duration), holder: holder}
		}
	}
	return nil
}

// note records a sign of life, and reports whether the holder has come or gone.
func (l *Leases) note(seen *metav1.ObjectMeta, gone bool) bool {
	sighted := l.sight(seen, alive)
	if sighted == nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	last := l.byName[seen.Name]
	if l.byName[seen.Name] = sighted; gone {
		delete(l.byName, seen.Name)
	}
	return gone || last == nil || last.holder != alive
}

// replace takes a new list. A Lease that has not changed is no sign of life.
func (l *Leases) replace(listed map[string]*lease) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for name, sighted := range listed {
		if last := l.byName[name]; last != nil && last.resourceVersion == sighted.resourceVersion {
			listed[name] = last
		}
	}
	l.byName = listed
}

// expire returns the Leases that have run out since the last call.
func (l *Leases) expire(now time.Time) (names []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for name, known := range l.byName {
		if known.holder != stopped && now.After(known.expiry) {
			known.holder, names = stopped, append(names, name)
		}
	}
	return names
}
