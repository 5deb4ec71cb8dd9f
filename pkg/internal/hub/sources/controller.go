// Package sources polls each set's source.
package sources

import (
	"cmp"
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/metrics"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/queue"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/revision"
	"github.com/crdfleet/crdfleet/pkg/internal/source"
)

const (
	// parallelFetches is high because a source that hangs holds its place until it times out.
	parallelFetches = 32
	fetchRetry      = 15 * time.Second
)

// Controller polls each set's source.
type Controller struct {
	Cache client.Reader
	// Env is what sources may read.
	Env      source.Env
	Metadata metadata.Interface
	Metrics  *metrics.Metrics
	Polls    *Polls

	flux  fluxWatches
	queue queue.Trigger
}

// SetUp adds the controller to a manager. Its watches on Flux's sources end with ctx.
func (r *Controller) SetUp(ctx context.Context, mgr ctrl.Manager) error {
	r.flux = fluxWatches{life: ctx, config: mgr.GetConfig(), namespace: r.Env.Namespace, changed: r.queue.Now, bySet: map[string]fluxWatch{}}
	if err := mgr.Add(manager.RunnableFunc(r.followConfigMaps)); err != nil {
		return err
	}
	options := queue.Options(parallelFetches)
	options.ReconciliationTimeout = 0 // A source has a longer one of its own.
	return ctrl.NewControllerManagedBy(mgr).Named("source").
		For(&v1alpha1.CRDSet{}, builder.WithPredicates(predicate.Or[client.Object](
			predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		WatchesRawSource(&r.queue).
		WithOptions(options).
		Complete(r)
}

// Reconcile polls one set's source.
func (r *Controller) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	set := &v1alpha1.CRDSet{}
	if err := r.Cache.Get(ctx, req.NamespacedName, set); apierrors.IsNotFound(err) {
		r.forget(req.Name)
		r.Metrics.ForgetSet(req.Name)
		return ctrl.Result{}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	if set.DeletionTimestamp != nil || set.Spec.PinnedRevision != "" || set.Spec.Suspend && set.Status.Revision != nil {
		// What is read now would be stale by the time that the set resumes.
		r.forget(set.Name)
		return ctrl.Result{}, nil
	}

	r.flux.follow(set.Name, set.Spec.Source.Flux)
	poll := r.poll(ctx, set)
	if ctx.Err() != nil {
		return ctrl.Result{}, nil
	}
	r.Polls.put(set.Name, poll)

	result := metrics.FetchUnchanged
	if known := set.Status.Revision; poll.Err != nil {
		result = metrics.FetchFailed
	} else if known == nil || known.Digest != poll.Revision.Digest {
		result = metrics.FetchChanged
	}
	r.Metrics.SourcePolled(set.Name, result)
	return ctrl.Result{RequeueAfter: nextPoll(set.Spec.Source, poll.Err)}, nil
}

func (r *Controller) forget(set string) {
	r.Polls.byName.Delete(set)
	r.flux.follow(set, nil)
}

func (r *Controller) poll(ctx context.Context, set *v1alpha1.CRDSet) *Poll {
	poll := Poll{uid: set.UID, Hash: revision.SourceHash(set)}
	if last := r.Polls.Last(set); last != nil && last.Hash == poll.Hash {
		poll = *last
	} else {
		poll.loader = source.NewLoader(source.SpecOf(set), r.Env)
	}
	poll.Sync = set.Annotations[v1alpha1.AnnotationSync]

	var content *source.Content
	if content, poll.Err = poll.loader.Load(ctx); poll.Err != nil {
		return &poll
	}
	if content.Bundle.Digest() != poll.Revision.Digest {
		poll.Bundle = content.Bundle
	}
	poll.Revision = v1alpha1.Revision{
		Digest:      content.Bundle.Digest(),
		Origin:      excerpt.Text(content.Origin, 256),
		ChangeCause: excerpt.Text(cmp.Or(set.Annotations[v1alpha1.AnnotationChangeCause], content.ChangeCause), 256),
		Note:        excerpt.Text(content.Summary(), 512),
		SourceHash:  poll.Hash,
	}
	return &poll
}

// nextPoll returns the time until the next poll, or zero if a watch makes it needless.
func nextPoll(spec v1alpha1.Source, err error) time.Duration {
	interval := time.Minute
	if spec.Interval != nil {
		interval = spec.Interval.Duration
	}
	switch {
	case err != nil && !source.IsInvalid(err):
		interval = min(interval, fetchRetry)
	case spec.ConfigMap != nil, len(spec.Definitions) > 0:
		return 0
	}
	return wait.Jitter(interval, 0.05)
}
