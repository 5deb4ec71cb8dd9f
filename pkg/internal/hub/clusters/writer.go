package clusters

import (
	"context"
	"fmt"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const writerConfigMap = "crdfleet-writer"

// Writer has the name that a hub stamps on CRDs, by which hubs tell each other apart.
//
// The name comes from the UID of an empty ConfigMap. Nothing else that every hub may
// read lasts as long: its own CRDs may be closed to it, and Leases come and go.
// A hub that is restored from a backup gets a new UID, and so is not taken for the original.
type Writer struct {
	// Live is not cached.
	Live      client.Reader
	Client    client.Writer
	Namespace string

	known atomic.Pointer[string]
}

// name makes requests only until it has succeeded once.
func (w *Writer) name(ctx context.Context) (string, error) {
	if known := w.known.Load(); known != nil {
		return *known, nil
	}
	anchor := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: writerConfigMap}}
	key := client.ObjectKeyFromObject(anchor)
	err := w.Live.Get(ctx, key, anchor)
	if apierrors.IsNotFound(err) {
		err = w.Client.Create(ctx, anchor)
	}
	if apierrors.IsAlreadyExists(err) {
		err = w.Live.Get(ctx, key, anchor)
	}
	if err != nil {
		return "", fmt.Errorf("getting the hub's name from ConfigMap %s: %w", key, err)
	}
	name := fmt.Sprintf("%s@%.8s", w.Namespace, anchor.UID)
	w.known.Store(&name)
	return name, nil
}

// sign puts the hub's name on duties. Without it no revision is written, since
// another hub could not tell whose the write was.
func (w *Writer) sign(ctx context.Context, duties []duty) {
	if len(duties) == 0 {
		return
	}
	name, err := w.name(ctx)
	for i := range duties {
		d := &duties[i]
		if d.Writer = name; err != nil && d.Bundle != nil {
			d.Bundle, d.unreadable = nil, err
		}
	}
}
