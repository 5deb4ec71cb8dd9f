package registry

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/discovery"
	"github.com/crdfleet/crdfleet/pkg/internal/metawatch"
	"github.com/crdfleet/crdfleet/pkg/internal/reconnect"
)

// annotationClusterLabels lists the labels that came from Cluster API's Cluster,
// which is where its users put them: the Secret is made for them.
const annotationClusterLabels = "crdfleet.io/cluster-api-labels"

func (r *Registrar) clusterAPIObjects(namespace string) (metadata.ResourceInterface, error) {
	mapping, err := r.Client.RESTMapper().RESTMapping(schema.GroupKind{Group: "cluster.x-k8s.io", Kind: "Cluster"})
	if err != nil {
		return nil, err
	}
	return r.Metadata.Resource(mapping.Resource).Namespace(namespace), nil
}

// clusterAPILabels returns the labels of the Cluster that a Secret belongs to.
// If that is missing or may not be read, they are the ones last seen, since a
// member that loses its labels loses its sets.
func (r *Registrar) clusterAPILabels(ctx context.Context, cluster *v1alpha1.ManagedCluster, from claimant) (map[string]string, error) {
	labels := map[string]string{}
	if from.tool != discovery.ClusterAPI {
		return labels, nil
	}
	objects, err := r.clusterAPIObjects(from.ref.Namespace)
	if err == nil {
		var object *metav1.PartialObjectMetadata
		if object, err = objects.Get(ctx, cluster.Name, metav1.GetOptions{}); err == nil {
			return discovery.Inheritable(object.Labels), nil
		}
	}
	if !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("reading the labels of Cluster %s/%s: %w", from.ref.Namespace, cluster.Name, err)
	}
	for _, key := range listedIn(cluster, annotationClusterLabels) {
		if value, ok := cluster.Labels[key]; ok {
			labels[key] = value
		}
	}
	return labels, nil
}

// watchClusterAPI has a name looked at whenever a Cluster of that name changes.
func (r *Registrar) watchClusterAPI(ctx context.Context) error {
	if !slices.Contains(r.Discover, discovery.ClusterAPI) {
		return nil
	}
	var watches sync.WaitGroup
	for _, namespace := range r.Secrets.Namespaces() {
		watches.Go(func() { r.followClusterAPI(ctx, namespace) })
	}
	watches.Wait()
	return nil
}

func (r *Registrar) followClusterAPI(ctx context.Context, namespace string) {
	const pause = 30 * time.Second
	reported := false
	// Running without the right, or without Cluster API, is allowed for good.
	broken := func(err error) {
		if !reported {
			ctrl.Log.Info("Not following the labels of Cluster API's Clusters", "namespace", namespace, "reason", err.Error())
		}
		reported = true
	}
	reconnect.Loop(ctx, pause, func() <-chan struct{} {
		objects, err := r.clusterAPIObjects(namespace)
		if err != nil {
			broken(err)
			return nil
		}
		metawatch.Follower{
			Resource: objects, What: "Clusters", LongestPause: pause, Broken: broken,
			Item: func(obj *metav1.ObjectMeta) { r.queue.Now(obj.Name) },
			Changed: func(obj *metav1.ObjectMeta, _ bool) {
				reported = false
				r.queue.Now(obj.Name)
			},
		}.Run(ctx)
		return nil
	})
}
