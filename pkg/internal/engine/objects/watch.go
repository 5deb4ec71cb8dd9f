package objects

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
)

// Now returns the resourceVersion from which a watch shows all later changes.
func (k Kind) Now(ctx context.Context, version string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	list, err := k.Metadata.Resource(k.Resource.WithVersion(version)).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return "", k.discreet("list", err)
	}
	return list.ResourceVersion, nil
}

// Watch calls visit for each change after a resourceVersion, in order, for so long. It
// returns the resourceVersion to go on from.
func (k Kind) Watch(ctx context.Context, version, from string, length time.Duration, visit func(obj *unstructured.Unstructured, deleted bool)) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, length+pageTimeout)
	defer cancel()
	stream, err := k.Dynamic.Resource(k.Resource.WithVersion(version)).
		Watch(ctx, metav1.ListOptions{ResourceVersion: from, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(length.Seconds()))})
	if err != nil {
		return from, k.discreet("watch", err)
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		obj, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Error {
			return from, k.discreet("watch", apierrors.FromObject(event.Object))
		}
		if from = obj.GetResourceVersion(); event.Type != watch.Bookmark {
			visit(obj, event.Type == watch.Deleted)
		}
	}
	return from, nil
}
