package hubclient

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// frameInterval lets a burst of changes become one frame.
const frameInterval = 200 * time.Millisecond

// Watch calls show with the hub's objects, and again whenever they change, until
// ctx ends or show fails. The objects are shared with a cache, so show may keep
// them but not change them. While lost is true they may be out of date.
func (c *Client) Watch(ctx context.Context, show func(sets []v1alpha1.CRDSet, clusters []v1alpha1.ManagedCluster, lost bool) error) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	changed := make(chan struct{}, 1)
	sets := newMirror(c, resourceSets, &v1alpha1.CRDSet{}, changed)
	clusters := newMirror(c, resourceClusters, &v1alpha1.ManagedCluster{}, changed)
	running.Go(func() { sets.informer.RunWithContext(ctx) })
	running.Go(func() { clusters.informer.RunWithContext(ctx) })

	cache.WaitForCacheSync(ctx.Done(), sets.informer.HasSynced, clusters.informer.HasSynced)
	for ctx.Err() == nil {
		lost := sets.lost.Load() || clusters.lost.Load()
		if err := show(contents[v1alpha1.CRDSet](sets), contents[v1alpha1.ManagedCluster](clusters), lost); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-changed:
			time.Sleep(frameInterval)
		}
	}
	return nil
}

// mirror is a local copy of one of the hub's resources. Its informer
// reconnects, and lists again where it has to.
type mirror struct {
	store    cache.Store
	informer cache.Controller
	// lost is set while the watch cannot be opened, so that the copy may be old.
	lost atomic.Bool
}

func newMirror(client *Client, resource string, kind runtime.Object, changed chan<- struct{}) *mirror {
	notify := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	m := &mirror{}
	requests := cache.NewListWatchFromClient(client.rest, resource, metav1.NamespaceAll, fields.Everything())
	m.store, m.informer = cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: kind,
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: requests.ListWithContext,
			// An informer's error handler never hears of a refused connection.
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				events, err := requests.WatchWithContext(ctx, options)
				m.lost.Store(err != nil)
				notify()
				return events, err
			},
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { notify() },
			UpdateFunc: func(_, _ any) { notify() },
			DeleteFunc: func(any) { notify() },
		},
	})
	return m
}

func contents[T any](m *mirror) []T {
	var objects []T
	for _, object := range m.store.List() {
		objects = append(objects, *object.(*T))
	}
	return objects
}
