// Package metawatch lists and watches the metadata of a resource, and keeps
// nothing. An informer would cache every object that it sees, and would hide
// the errors that a worker has to report.
package metawatch

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
)

const (
	pageSize    = 500
	pageTimeout = 30 * time.Second
	// A watch is renewed after one to two of these, in case it has died silently.
	watchLife = 10 * time.Minute
)

// List calls each for every object that selector matches, page by page, and
// returns the resourceVersion to watch from.
func List(ctx context.Context, resource metadata.ResourceInterface, selector string, each func(*metav1.ObjectMeta)) (string, error) {
	opts := metav1.ListOptions{LabelSelector: selector, Limit: pageSize}
	for {
		pageCtx, cancel := context.WithTimeout(ctx, pageTimeout)
		page, err := resource.List(pageCtx, opts)
		cancel()
		if err != nil {
			return "", err
		}
		for _, item := range page.Items {
			each(&item.ObjectMeta)
		}
		if opts.Continue = page.Continue; opts.Continue == "" {
			return page.ResourceVersion, nil
		}
	}
}

// watchFrom calls each for every change after resourceVersion. It returns nil when
// the server no longer has the changes, and the caller has to List again.
func watchFrom(ctx context.Context, resource metadata.ResourceInterface, selector, resourceVersion string, each func(obj *metav1.ObjectMeta, gone bool)) error {
	opts := metav1.ListOptions{LabelSelector: selector, ResourceVersion: resourceVersion, AllowWatchBookmarks: true}
	for {
		// A server or proxy that closes watches at once must not make this spin.
		pause := time.After(time.Second)
		err := watchOnce(ctx, resource, &opts, each)
		expired := apierrors.IsResourceExpired(err) || apierrors.IsGone(err)
		if err != nil && !expired {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-pause:
		}
		if expired {
			return nil
		}
	}
}

// watchOnce follows one watch request to its end, advancing opts as it goes.
func watchOnce(ctx context.Context, resource metadata.ResourceInterface, opts *metav1.ListOptions, each func(*metav1.ObjectMeta, bool)) error {
	life := wait.Jitter(watchLife, 1)
	opts.TimeoutSeconds = new(int64(life.Seconds()))
	ctx, cancel := context.WithTimeout(ctx, life+pageTimeout)
	defer cancel()

	stream, err := resource.Watch(ctx, *opts)
	if err != nil {
		return err
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		obj, ok := event.Object.(*metav1.PartialObjectMetadata)
		if !ok {
			return apierrors.FromObject(event.Object)
		}
		opts.ResourceVersion = obj.ResourceVersion
		if event.Type != watch.Bookmark {
			each(&obj.ObjectMeta, event.Type == watch.Deleted)
		}
	}
	return nil
}
