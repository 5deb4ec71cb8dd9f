package metawatch

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"github.com/crdfleet/crdfleet/pkg/internal/reconnect"
)

// A Follower lists and watches a resource, and begins again whenever the watch
// cannot go on. Calls of its functions do not overlap.
type Follower struct {
	Resource metadata.ResourceInterface
	Selector string
	// What names the objects in errors.
	What string
	// LongestPause bounds the wait between tries.
	LongestPause time.Duration

	// Item, if set, is called for each object of a list, which ends in Listed or Broken.
	Item func(*metav1.ObjectMeta)
	// Listed, if set, says that a list is complete. It does not show what was
	// deleted while nobody watched.
	Listed func()
	// Changed is called for every change after that. An object that stops
	// matching Selector counts as gone.
	Changed func(obj *metav1.ObjectMeta, gone bool)
	// Broken says that changes are being missed, until the next Listed.
	Broken func(error)
}

// Run follows the resource until ctx ends.
func (f Follower) Run(ctx context.Context) {
	reconnect.Loop(ctx, f.LongestPause, func() <-chan struct{} {
		var err error
		for err == nil {
			err = f.listAndWatch(ctx)
		}
		if ctx.Err() == nil {
			f.Broken(err)
		}
		return nil
	})
}

func (f Follower) listAndWatch(ctx context.Context) error {
	version, err := List(ctx, f.Resource, f.Selector, func(obj *metav1.ObjectMeta) {
		if f.Item != nil {
			f.Item(obj)
		}
	})
	if err != nil {
		return fmt.Errorf("listing %s: %w", f.What, err)
	}
	if f.Listed != nil {
		f.Listed()
	}
	if err := watchFrom(ctx, f.Resource, f.Selector, version, f.Changed); err != nil {
		return fmt.Errorf("watching %s: %w", f.What, err)
	}
	return nil
}

// Logging returns a Follower of one namespace of the hub's own cluster, where a
// broken watch is only logged.
func Logging(log logr.Logger, client metadata.Interface, resource schema.GroupVersionResource, namespace string) Follower {
	return Follower{
		Resource: client.Resource(resource).Namespace(namespace), What: resource.Resource, LongestPause: 2 * time.Second,
		Broken: func(err error) { log.Error(err, "Cannot follow changes", "namespace", namespace) },
	}
}
