// Package sets gives each set its revision, runs its rollout and sums up its clusters.
package sets

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/cached"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/queue"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/revision"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/rollout"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/sources"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/status"
)

// summaryDelay gathers the clusters' news into one write of a set's status.
const summaryDelay = 500 * time.Millisecond

// Controller stores each set's revisions and writes its status. It holds a deleted
// set until its clusters have let go.
type Controller struct {
	Client    client.Client
	Recorder  events.EventRecorder
	Revisions *revision.Store
	Polls     *sources.Polls
	// ReleaseTimeout is how long a deleted set waits for its clusters.
	ReleaseTimeout time.Duration

	queue queue.Trigger
	// shelves has a *shelf for each set's name.
	shelves sync.Map
}

// SetUp adds the controller to a manager.
func (r *Controller) SetUp(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named("set").
		For(&v1alpha1.CRDSet{}).
		Watches(&v1alpha1.ManagedCluster{}, handler.EnqueueRequestsFromMapFunc(r.clusterChanged)).
		WatchesRawSource(&r.queue).
		WatchesRawSource(&r.Polls.Finished).
		WithOptions(queue.Options(4)).
		Complete(r)
}

// clusterChanged goes through the trigger, which can delay.
func (r *Controller) clusterChanged(ctx context.Context, _ client.Object) []reconcile.Request {
	for set := range cached.EachSet(ctx, r.Client) {
		r.queue.After(set.Name, summaryDelay)
	}
	return nil
}

// Reconcile brings one set's status up to date.
func (r *Controller) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	set := &v1alpha1.CRDSet{}
	if err := r.Client.Get(ctx, req.NamespacedName, set); apierrors.IsNotFound(err) {
		r.shelves.Delete(req.Name)
		return ctrl.Result{}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	clusters, err := cached.Clusters(ctx, r.Client)
	if err != nil {
		return ctrl.Result{}, err
	}
	if set.DeletionTimestamp != nil {
		return queue.AfterWrite(r.finalize(ctx, set, clusters))
	}
	if err := r.patchFinalizer(ctx, set, controllerutil.AddFinalizer); err != nil {
		return queue.AfterWrite(ctrl.Result{}, err)
	}
	poll, storeErr := r.storeLatest(ctx, set)
	next := summarize(rollout.NewSet(set), poll, clusters, r.Revisions.Loader(ctx), time.Now())
	if err := r.writeStatus(ctx, set, next.status); err != nil {
		return queue.AfterWrite(ctrl.Result{}, err)
	}
	if err := errors.Join(storeErr, next.pinErr, r.collect(ctx, set, clusters)); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: sooner(next.rollout.RecheckAfter, next.patience)}, nil
}

func (r *Controller) finalize(ctx context.Context, set *v1alpha1.CRDSet, clusters []v1alpha1.ManagedCluster) (ctrl.Result, error) {
	if !rollout.Finalized(set) {
		return ctrl.Result{}, nil
	}
	var holding []string
	for i := range clusters {
		if clusters[i].Status.Set(set.Name) != nil {
			holding = append(holding, clusters[i].Name)
		}
	}
	slices.Sort(holding)
	if len(holding) > 0 {
		if left := time.Until(set.DeletionTimestamp.Add(r.ReleaseTimeout)); left > 0 {
			return ctrl.Result{RequeueAfter: left}, r.writeStatus(ctx, set, deletingStatus(set, holding))
		}
		status.Announce(r.Recorder, set, corev1.EventTypeWarning, "ReleaseTimedOut", "the set's label stays on the CRDs of %s, which did not let go in time; kubectl label crd -l crdfleet.io/set=%s crdfleet.io/set- takes it off there", excerpt.List(holding, 10), set.Name)
	}
	if err := r.Revisions.Collect(ctx, set, nil); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, r.patchFinalizer(ctx, set, controllerutil.RemoveFinalizer)
}

// patchFinalizer locks, because a merge patch replaces the whole list and would
// otherwise undo another controller's change to it.
func (r *Controller) patchFinalizer(ctx context.Context, set *v1alpha1.CRDSet, change func(client.Object, string) bool) error {
	before := set.DeepCopy()
	if !change(set, v1alpha1.Finalizer) {
		return nil
	}
	return r.Client.Patch(ctx, set, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func (r *Controller) writeStatus(ctx context.Context, set *v1alpha1.CRDSet, next *v1alpha1.CRDSetStatus) error {
	before, version := set.Status, set.ResourceVersion
	if equality.Semantic.DeepEqual(&before, next) {
		return nil
	}
	set.Status = *next
	if err := r.Client.Status().Update(ctx, set); err != nil {
		return err
	}
	r.shelfOf(set).outdated = version
	r.announce(set, &before)
	return nil
}
