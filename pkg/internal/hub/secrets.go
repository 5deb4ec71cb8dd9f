package hub

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/crdfleet/crdfleet/pkg/internal/metawatch"
)

// secretWatch is the one watch on Secrets, which the controllers share. It keeps none
// of them, so unrelated ones cost no memory: a change only prompts those who refer
// to the Secret to read it again.
type secretWatch struct {
	metadata   metadata.Interface
	namespaces []string
	listeners
}

// listeners are those whom a watch tells.
type listeners struct {
	// listed hears of each object in a list, and changed of each change or deletion after that.
	listed, changed []func(context.Context, *metav1.ObjectMeta)
	// missed hears that a list is complete, and that changes before it went unseen.
	missed []func(ctx context.Context, namespace string)
}

// Start implements manager.Runnable.
func (w *secretWatch) Start(ctx context.Context) error {
	var watches sync.WaitGroup
	for _, namespace := range w.namespaces {
		secrets := metawatch.Logging(ctrl.Log, w.metadata, corev1.SchemeGroupVersion.WithResource("secrets"), namespace)
		secrets.Item = func(secret *metav1.ObjectMeta) { tell(ctx, w.listed, secret) }
		secrets.Listed = func() { tell(ctx, w.missed, namespace) }
		secrets.Changed = func(secret *metav1.ObjectMeta, _ bool) { tell(ctx, w.changed, secret) }
		watches.Go(func() { secrets.Run(ctx) })
	}
	watches.Wait()
	return nil
}

func tell[T any](ctx context.Context, listeners []func(context.Context, T), news T) {
	for _, listener := range listeners {
		listener(ctx, news)
	}
}
