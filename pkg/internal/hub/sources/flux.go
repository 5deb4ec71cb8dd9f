package sources

import (
	"context"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source"
)

// fluxWatches has one watch for each set that follows a Flux source. A hub with
// no such set never asks about Flux, and so runs where it is not installed.
type fluxWatches struct {
	// life outlasts the reconcile that starts a watch.
	life      context.Context
	config    *rest.Config
	namespace string
	changed   func(set string)

	mu    sync.Mutex
	bySet map[string]fluxWatch
}

type fluxWatch struct {
	ref  v1alpha1.FluxSource
	stop context.CancelFunc
}

// follow reports a set as changed whenever ref changes. A nil ref ends that.
func (w *fluxWatches) follow(set string, ref *v1alpha1.FluxSource) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if running, ok := w.bySet[set]; ok {
		if ref != nil && *ref == running.ref {
			return
		}
		running.stop()
		delete(w.bySet, set)
	}
	if ref != nil {
		ctx, stop := context.WithCancel(w.life)
		w.bySet[set] = fluxWatch{ref: *ref, stop: stop}
		go source.WatchFlux(ctx, w.config, *ref, w.namespace, func() { w.changed(set) })
	}
}
