package hubclient

import (
	"context"
	"errors"
	"net/url"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/heartbeat"
)

const (
	// frameInterval lets a burst of changes become one frame.
	frameInterval = 200 * time.Millisecond
	pulseInterval = 3 * time.Second
	retryInterval = 2 * time.Second
)

// Snapshot is the hub's objects, and how far they can be believed.
type Snapshot struct {
	Sets     []v1alpha1.CRDSet
	Clusters []v1alpha1.ManagedCluster
	Pulse    heartbeat.Pulse
}

// Snapshot reads the hub once. namespace is as for [Client.Pulse].
func (c *Client) Snapshot(ctx context.Context, namespace string) (s Snapshot, err error) {
	if s.Sets, s.Clusters, err = c.Objects(ctx); err != nil {
		return s, err
	}
	if s.Pulse, err = c.Pulse(ctx, namespace); err != nil {
		s.Pulse = heartbeat.Pulse{State: heartbeat.Unknown, Cause: cause(err)}
	}
	return s, nil
}

// Watch calls show with first, then whenever the hub's objects change and every few
// seconds besides, until ctx ends or show fails. show may keep the objects but not change them.
//
// It uses no informer, since none tells when its copy has fallen behind or caught up.
func (c *Client) Watch(ctx context.Context, namespace string, first Snapshot, show func(Snapshot) error) error {
	w := &watcher{client: c, namespace: namespace, latest: first, changed: make(chan struct{}, 1)}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	running.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := w.session(ctx); ctx.Err() == nil {
				w.lose(err)
			}
		}, retryInterval)
	})

	for ctx.Err() == nil {
		w.mu.Lock()
		latest := w.latest
		w.mu.Unlock()
		if err := show(latest); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-w.changed:
			time.Sleep(frameInterval)
		}
	}
	return nil
}

type watcher struct {
	client    *Client
	namespace string
	changed   chan struct{}
	// broken is set once a session has failed.
	broken bool

	mu     sync.Mutex
	latest Snapshot
}

func (w *watcher) update(change func(*Snapshot)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.latest)
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// session lists everything and follows it, until any request fails. It vouches for
// the objects only once both lists are in.
func (w *watcher) session(ctx context.Context) error {
	// This notices a silent server sooner than a list, which may take long.
	pulse, err := w.client.Pulse(ctx, w.namespace)
	if err != nil {
		return err
	}
	// A Lease from before a break has yet to show whether the hub came through it.
	resumed, afterBreak := time.Now(), w.broken
	vouch := func(pulse heartbeat.Pulse) heartbeat.Pulse {
		if afterBreak && pulse.State == heartbeat.Running && time.Since(resumed) < heartbeat.Duration {
			pulse.State = heartbeat.Resuming
		}
		return pulse
	}
	var sets v1alpha1.CRDSetList
	var clusters v1alpha1.ManagedClusterList
	if err := w.client.list(ctx, resourceSets, &sets); err != nil {
		return err
	}
	if err := w.client.list(ctx, resourceClusters, &clusters); err != nil {
		return err
	}
	w.update(func(s *Snapshot) { *s = Snapshot{Sets: sets.Items, Clusters: clusters.Items, Pulse: vouch(pulse)} })

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return follow(ctx, w.client, resourceSets, &sets, sets.Items, func(now []v1alpha1.CRDSet) {
			w.update(func(s *Snapshot) { s.Sets = now })
		})
	})
	group.Go(func() error {
		return follow(ctx, w.client, resourceClusters, &clusters, clusters.Items, func(now []v1alpha1.ManagedCluster) {
			w.update(func(s *Snapshot) { s.Clusters = now })
		})
	})
	group.Go(func() error {
		return wait.PollUntilContextCancel(ctx, pulseInterval, false, func(ctx context.Context) (bool, error) {
			pulse, err := w.client.Pulse(ctx, w.namespace)
			if err == nil {
				w.update(func(s *Snapshot) { s.Pulse = vouch(pulse) })
			}
			return false, err
		})
	})
	return group.Wait()
}

// lose keeps the time at which the objects were last known to be current.
func (w *watcher) lose(err error) {
	utilnet.CloseIdleConnectionsFor(w.client.http.Transport) // They may lead nowhere.
	w.broken = true
	state := heartbeat.Unreachable
	if apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) {
		state = heartbeat.Refused
	}
	w.update(func(s *Snapshot) { s.Pulse.State, s.Pulse.Cause = state, cause(err) })
}

func cause(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "it does not answer"
	}
	if apierrors.IsUnauthorized(err) {
		return "they have expired or been revoked"
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err.Error()
	}
	return err.Error()
}
