package hubclient

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The server is asked to end each watch after watchLength, so one that outlasts
// watchLimit has fallen silent, even if other requests are answered.
const (
	watchLength = 15 * time.Second
	watchLimit  = watchLength + pulseTimeout
)

// follow passes a new list to changed after each event, until a watch fails.
func follow[T any, P interface {
	*T
	metav1.Object
}](ctx context.Context, c *Client, resource string, list client.ObjectList, items []T, changed func([]T)) error {
	version := list.GetResourceVersion()
	once := func() error {
		ctx, cancel := context.WithTimeout(ctx, watchLimit)
		defer cancel()
		options := &metav1.ListOptions{AllowWatchBookmarks: true, ResourceVersion: version, TimeoutSeconds: new(int64(watchLength.Seconds()))}
		events, err := c.API.Watch(ctx, list, &client.ListOptions{Raw: options})
		if err != nil {
			return err
		}
		defer events.Stop()
		for event := range events.ResultChan() {
			object, ok := any(event.Object).(P)
			if !ok {
				return apierrors.FromObject(event.Object)
			}
			if version = object.GetResourceVersion(); event.Type == watch.Bookmark {
				continue
			}
			next := make([]T, 0, len(items)+1)
			for i := range items {
				if P(&items[i]).GetName() != object.GetName() {
					next = append(next, items[i])
				}
			}
			if items = next; event.Type != watch.Deleted {
				items = append(items, *object)
			}
			changed(items)
		}
		return ctx.Err()
	}
	for {
		opened := time.Now()
		if err := once(); err != nil {
			return fmt.Errorf("watching %s: %w", resource, err)
		}
		// client-go makes an empty watch of a connection that is accepted and closed.
		if time.Since(opened) < time.Second {
			return fmt.Errorf("the watch on %s was closed at once", resource)
		}
	}
}
