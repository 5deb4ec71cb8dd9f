// Package queue says when the hub's controllers reconcile, and when they try again.
package queue

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Trigger is a controller source that other parts of the hub feed with names.
type Trigger struct {
	mu    sync.Mutex
	queue workqueue.TypedRateLimitingInterface[reconcile.Request]
	// early holds the names that came before the controller started.
	early []string
}

// Start implements source.Source.
func (t *Trigger) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.queue = queue
	for _, name := range t.early {
		queue.Add(request(name))
	}
	t.early = nil
	return nil
}

func (t *Trigger) String() string { return "trigger" }

// Now reconciles name.
func (t *Trigger) Now(name string) { t.After(name, 0) }

// After reconciles name within delay. All calls until then come to one
// reconcile, which is how status writes are coalesced.
func (t *Trigger) After(name string, delay time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queue == nil {
		t.early = append(t.early, name)
		return
	}
	t.queue.AddAfter(request(name), delay)
}

func request(name string) reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Name: name}}
}

// Options runs that many reconciles at a time. It backs off like the default, but
// never so far that a hub which was cut off from its API server is slow to notice
// that it is back.
func Options(parallel int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: parallel,
		// A request that is never answered would otherwise silence its object for good.
		ReconciliationTimeout: 30 * time.Second,
		RateLimiter:           workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 5*time.Second),
	}
}

// AfterWrite ends a reconcile. A write that was based on a stale cache is
// routine, and is tried again without a word.
func AfterWrite(result reconcile.Result, err error) (reconcile.Result, error) {
	switch {
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		return reconcile.Result{RequeueAfter: 100 * time.Millisecond}, nil
	case err != nil:
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return result, nil
}
