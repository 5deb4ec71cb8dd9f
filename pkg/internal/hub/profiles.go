package hub

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
	"github.com/crdfleet/crdfleet/pkg/internal/metawatch"
	"github.com/crdfleet/crdfleet/pkg/internal/reconnect"
)

// profilePause bounds the wait between two looks for ClusterProfile's CRD.
const profilePause = 10 * time.Second

// profileWatch is to ClusterProfiles what secretWatch is to Secrets. Their CRD may
// come, go or change its versions while it runs.
type profileWatch struct {
	config     *rest.Config
	namespaces []string
	listeners
}

// Start implements manager.Runnable.
func (w *profileWatch) Start(ctx context.Context) error {
	config := rest.CopyConfig(w.config)
	config.WarningHandlerWithContext = rest.NoWarnings{} // v1alpha1 is deprecated.
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	var watches sync.WaitGroup
	for _, namespace := range w.namespaces {
		watches.Go(func() {
			var reported string
			reconnect.Loop(ctx, profilePause, func() <-chan struct{} {
				err := w.follow(ctx, client, namespace, func() { reported = "" })
				if ctx.Err() == nil && err.Error() != reported {
					reported = err.Error()
					ctrl.Log.Info("Not following ClusterProfiles for now", "namespace", namespace, "reason", reported)
				}
				return nil
			})
		})
	}
	watches.Wait()
	return nil
}

// follow watches the first version that is served, and returns why it had to stop.
func (w *profileWatch) follow(ctx context.Context, client metadata.Interface, namespace string, listed func()) error {
	for _, resource := range kubeconfig.ProfileResources() {
		attempt, stop := context.WithCancelCause(ctx)
		metawatch.Follower{
			Resource: client.Resource(resource).Namespace(namespace), What: resource.Resource, LongestPause: profilePause, Broken: stop,
			Item:    func(profile *metav1.ObjectMeta) { tell(ctx, w.listed, profile) },
			Changed: func(profile *metav1.ObjectMeta, _ bool) { tell(ctx, w.changed, profile) },
			Listed: func() {
				listed()
				tell(ctx, w.missed, namespace)
			},
		}.Run(attempt)
		stop(nil)
		if err := context.Cause(attempt); !apierrors.IsNotFound(err) {
			return err
		}
	}
	return kubeconfig.ErrProfilesNotServed
}
