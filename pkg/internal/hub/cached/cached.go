// Package cached lists ManagedClusters and CRDSets from the hub's cache. The items
// are shared, and must not be changed.
package cached

import (
	"context"
	"errors"
	"iter"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/agent/wire"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
)

const (
	indexRef       = "ref"
	indexClusterID = "clusterID"
)

// Clusters lists ManagedClusters.
func Clusters(ctx context.Context, cache client.Reader, opts ...client.ListOption) ([]v1alpha1.ManagedCluster, error) {
	var list v1alpha1.ManagedClusterList
	err := cache.List(ctx, &list, append(opts, client.UnsafeDisableDeepCopy)...)
	return list.Items, err
}

// Sets lists CRDSets.
func Sets(ctx context.Context, cache client.Reader) ([]v1alpha1.CRDSet, error) {
	var list v1alpha1.CRDSetList
	err := cache.List(ctx, &list, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

// EachCluster is Clusters for event handlers, which have nobody to return an error to.
func EachCluster(ctx context.Context, cache client.Reader, opts ...client.ListOption) iter.Seq[*v1alpha1.ManagedCluster] {
	clusters, err := Clusters(ctx, cache, opts...)
	return each(ctx, clusters, err)
}

// EachSet is Sets for event handlers.
func EachSet(ctx context.Context, cache client.Reader) iter.Seq[*v1alpha1.CRDSet] {
	sets, err := Sets(ctx, cache)
	return each(ctx, sets, err)
}

// each only logs an error. Reading the cache fails only while the hub starts, when
// every object is about to be reconciled anyway, or stops.
func each[T any](ctx context.Context, items []T, err error) iter.Seq[*T] {
	if err != nil && ctx.Err() == nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not read the cache")
	}
	return func(yield func(*T) bool) {
		for i := range items {
			if !yield(&items[i]) {
				return
			}
		}
	}
}

// Index prepares the cache for Using, Holding and EachClaim.
func Index(ctx context.Context, cache client.FieldIndexer, secrets kubeconfig.Secrets) error {
	by := func(index string, key func(*v1alpha1.ManagedCluster) string) error {
		return cache.IndexField(ctx, &v1alpha1.ManagedCluster{}, index, func(obj client.Object) []string {
			return []string{key(obj.(*v1alpha1.ManagedCluster))}
		})
	}
	return errors.Join(
		by(indexRef, func(c *v1alpha1.ManagedCluster) string { return secrets.Key(c.Spec).String() }),
		by(indexClusterID, HeldBy),
		cache.IndexField(ctx, &v1alpha1.Assignment{}, indexClusterID, func(obj client.Object) []string {
			return []string{wire.Read(obj.(*v1alpha1.Assignment)).Connection.ClusterID}
		}),
	)
}

// HeldBy returns the ID of the cluster that a name keeps other names off. An agent holds
// none, since it could claim any.
func HeldBy(cluster *v1alpha1.ManagedCluster) string {
	if cluster.Spec.Agent {
		return ""
	}
	return cluster.Status.ClusterID
}

// EachClaim yields the Assignments whose agents report that ID.
func EachClaim(ctx context.Context, cache client.Reader, id string) iter.Seq[*v1alpha1.Assignment] {
	var list v1alpha1.AssignmentList
	err := cache.List(ctx, &list, Holding(id), client.UnsafeDisableDeepCopy)
	return each(ctx, list.Items, err)
}

// Holding selects the clusters that hold that ID.
func Holding(id string) client.ListOption { return client.MatchingFields{indexClusterID: id} }

// Using selects the clusters that are reached by that Secret or profile.
func Using(ref kubeconfig.Ref) client.ListOption {
	return client.MatchingFields{indexRef: ref.String()}
}
