package metawatch

import (
	"context"
	"fmt"
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
)

// A Follower lists and watches a resource, and begins again whenever the watch
// cannot go on. Calls of its functions do not overlap.
type Follower struct {
	Resource metadata.ResourceInterface
	Selector string
	// What names the objects in errors.
	What string
	// LongestPause bounds the wait between tries, which doubles from half a second.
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
	fresh := wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Jitter: 0.3, Cap: f.LongestPause, Steps: math.MaxInt}
	for retry := fresh; ctx.Err() == nil; {
		began := time.Now()
		err := f.listAndWatch(ctx)
		if err == nil || ctx.Err() != nil {
			continue
		}
		f.Broken(err)
		if time.Since(began) > f.LongestPause {
			retry = fresh
		}
		select {
		case <-ctx.Done():
		case <-time.After(retry.Step()):
		}
	}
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
