package hub

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/metrics"
)

const (
	// finalDelay gathers news that arrives together into one status write.
	finalDelay = 100 * time.Millisecond
	// leastInterimDelay gives work in progress the time to finish before it is written.
	leastInterimDelay = 2 * time.Second
	// interimSpacing keeps reports of progress to 25 writes a second, fleet-wide.
	interimSpacing = 40 * time.Millisecond
)

// interimDelay is how long news that will be overtaken waits to be written.
func (h *hub) interimDelay() time.Duration {
	return max(leastInterimDelay, time.Duration(h.fleet.Size())*interimSpacing)
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// clusterController runs each cluster's worker, and writes the cluster's status.
type clusterController struct {
	*hub
	restoreOnce sync.Once
}

func (r *clusterController) setUp(ctx context.Context, mgr ctrl.Manager) error {
	err := mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.ManagedCluster{}, indexSecret, func(obj client.Object) []string {
		return []string{r.secretKey(obj.(*v1alpha1.ManagedCluster)).String()}
	})
	if err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).Named("cluster").
		Watches(&v1alpha1.ManagedCluster{}, handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { q.Add(request(e.Object.GetName())) },
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { q.Add(request(e.Object.GetName())) },
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
				// The echo of a status write is looked at too, in case a reconcile in
				// between compared with a stale cache and wrongly found nothing to write.
				delay := r.interimDelay()
				if e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() || !maps.Equal(e.ObjectOld.GetLabels(), e.ObjectNew.GetLabels()) {
					delay = 0
				}
				q.AddAfter(request(e.ObjectNew.GetName()), delay)
			},
		}).
		Watches(&v1alpha1.CRDSet{}, handler.Funcs{
			CreateFunc: func(ctx context.Context, _ event.CreateEvent, _ queue) { r.wakeClusters(ctx) },
			DeleteFunc: func(ctx context.Context, e event.DeleteEvent, _ queue) {
				r.metrics.ForgetSet(e.Object.GetName())
				r.wakeClusters(ctx)
			},
			UpdateFunc: func(ctx context.Context, e event.UpdateEvent, _ queue) {
				r.setChanged(ctx, e.ObjectOld.(*v1alpha1.CRDSet), e.ObjectNew.(*v1alpha1.CRDSet))
			},
		}).
		WatchesRawSource(&r.clusterQueue).
		WithOptions(controller.Options{MaxConcurrentReconciles: 8, RateLimiter: promptRetries()}).
		Complete(r)
}

// setChanged wakes the clusters whose duties an update of a set may change.
func (r *clusterController) setChanged(ctx context.Context, old, set *v1alpha1.CRDSet) {
	if old.Generation != set.Generation || finalized(old) != finalized(set) || !equality.Semantic.DeepEqual(old.Status.Revision, set.Status.Revision) {
		r.wakeClusters(ctx)
		return
	}
	for admission := range admissions(old).SymmetricDifference(admissions(set)) {
		r.clusterQueue.now(admission.Cluster)
	}
}

func admissions(set *v1alpha1.CRDSet) sets.Set[v1alpha1.Admission] {
	if set.Status.Rollout == nil {
		return nil
	}
	return sets.New(set.Status.Rollout.Admitted...)
}

func (r *clusterController) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	r.restoreOnce.Do(func() { r.restoreIdentities(ctx) })

	cluster := &v1alpha1.ManagedCluster{}
	if err := r.client.Get(ctx, req.NamespacedName, cluster); apierrors.IsNotFound(err) {
		r.fleet.Remove(req.Name)
		r.credentials.expire(req.Name)
		r.metrics.ForgetCluster(req.Name)
		return ctrl.Result{}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	if shard := cluster.Labels[v1alpha1.LabelShard]; shard != r.Shard {
		return afterWrite(ctrl.Result{}, r.leaveToShard(ctx, cluster, shard))
	}
	connectErr := r.connect(ctx, cluster)
	report, _ := r.fleet.Report(cluster.Name)

	// Status comes before work. So no condition claims a revision that the member
	// is about to leave, and a set's finalizer knows every member that it may have
	// written to.
	duties, err := r.publish(ctx, cluster, report)
	if err != nil {
		return afterWrite(ctrl.Result{}, err)
	}
	work := assignments(duties, &cluster.Status)
	for i := range work {
		work[i].Settle = r.MigrationSettle
	}
	r.fleet.Assign(cluster.Name, work)

	for _, d := range duties {
		connectErr = errors.Join(connectErr, d.unreadable)
	}
	return ctrl.Result{}, connectErr
}

// leaveToShard stays out of another shard's cluster. Only if that shard has
// stopped does the default one step in, to say so.
func (r *clusterController) leaveToShard(ctx context.Context, cluster *v1alpha1.ManagedCluster, shard string) error {
	r.fleet.Yield(cluster.Name, cluster.Status.ClusterID)
	r.credentials.expire(cluster.Name)
	r.metrics.CredentialsRead(cluster.Name, metrics.Credentials{})
	if !r.shards.down(shard) || isDuplicate(cluster, fleet.Connection{}) {
		r.metrics.ForgetCluster(cluster.Name)
		return nil
	}
	_, err := r.publish(ctx, cluster, fleet.Report{Connection: fleet.Connection{
		Reason:  v1alpha1.ReasonShardDown,
		Message: fmt.Sprintf("no process holds the Lease of shard %s; run a hub with --shard=%[1]s, or relabel the cluster", shard),
	}})
	return err
}

// publish works out a cluster's duties, and writes its status.
func (r *clusterController) publish(ctx context.Context, cluster *v1alpha1.ManagedCluster, report fleet.Report) ([]duty, error) {
	all, err := r.sets(ctx)
	if err != nil {
		return nil, err
	}
	duties := dutiesOf(cluster, viewsByAge(all), report, r.loader(ctx))
	before, status := cluster.Status, clusterStatus(cluster, duties, report)
	if err := r.writeStatus(ctx, cluster, status); err != nil {
		return nil, err
	}
	r.metrics.ClusterStands(cluster.Name, status)
	r.recordArrivals(duties, &before, status)
	return duties, nil
}

func (r *clusterController) restoreIdentities(ctx context.Context) {
	clusters, err := r.clusters(ctx)
	logCacheError(ctx, err)
	for i := range clusters {
		if id := clusters[i].Status.ClusterID; id != "" {
			r.fleet.Remember(clusters[i].Name, id)
		}
	}
}

func (r *clusterController) writeStatus(ctx context.Context, cluster *v1alpha1.ManagedCluster, status *v1alpha1.ManagedClusterStatus) error {
	before := cluster.Status
	if equality.Semantic.DeepEqual(&before, status) {
		return nil
	}
	cluster.Status = *status.DeepCopy()
	if err := r.client.Status().Update(ctx, cluster); err != nil {
		return err
	}
	r.clusterEvents(cluster, &before)
	return nil
}
