package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/metrics"
	"github.com/crdfleet/crdfleet/pkg/internal/source"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

const (
	// parallelFetches is high because a source that hangs holds its place until it times out.
	parallelFetches = 32
	fetchRetry      = 15 * time.Second
)

// sourceState is the outcome of a set's latest poll. It is never changed.
type sourceState struct {
	uid    types.UID
	hash   string
	loader *source.Loader
	// sync is the request for a poll that this one answers.
	sync string
	// revision and bundle are the last good content of this source, and are
	// stored. bundle is nil if this process has seen none.
	revision v1alpha1.Revision
	bundle   *manifest.Bundle
	err      error
}

// sourceStates holds each set's sourceState.
type sourceStates struct{ byName sync.Map }

// last returns the latest state of a set's source, whatever its spec was then.
func (s *sourceStates) last(set *v1alpha1.CRDSet) *sourceState {
	stored, _ := s.byName.Load(set.Name)
	if state, ok := stored.(*sourceState); ok && state.uid == set.UID {
		return state
	}
	return nil
}

// sourceHash stands for all in a set's spec that decides what its revisions hold.
func sourceHash(set *v1alpha1.CRDSet) string {
	spec := source.SpecOf(set)
	spec.Interval = nil
	encoded, _ := json.Marshal(spec)
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}

// sourceController polls each set's source, and stores what it finds.
type sourceController struct{ *hub }

func (r *sourceController) setUp(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named("source").
		For(&v1alpha1.CRDSet{}, builder.WithPredicates(predicate.Or[client.Object](
			predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		WatchesRawSource(&r.sourceQueue).
		WithOptions(controller.Options{MaxConcurrentReconciles: parallelFetches, RateLimiter: promptRetries()}).
		Complete(r)
}

func (r *sourceController) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	set := &v1alpha1.CRDSet{}
	if err := r.client.Get(ctx, req.NamespacedName, set); apierrors.IsNotFound(err) {
		r.forget(req.Name)
		r.metrics.ForgetSet(req.Name)
		return ctrl.Result{}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	if set.DeletionTimestamp != nil || set.Spec.PinnedRevision != "" || set.Spec.Suspend && set.Status.Revision != nil {
		// What is read now would be stale by the time that the set resumes.
		r.forget(set.Name)
		return ctrl.Result{}, nil
	}

	r.followFlux(set.Name, set.Spec.Source.Flux)
	state := r.poll(ctx, set)
	if ctx.Err() != nil {
		return ctrl.Result{}, nil
	}
	r.sources.byName.Store(set.Name, state)
	r.setQueue.now(set.Name)

	result := metrics.FetchUnchanged
	if known := set.Status.Revision; state.err != nil {
		result = metrics.FetchFailed
	} else if known == nil || known.Digest != state.revision.Digest {
		result = metrics.FetchChanged
	}
	r.metrics.SourcePolled(set.Name, result)
	return ctrl.Result{RequeueAfter: nextPoll(set.Spec.Source, state.err)}, nil
}

func (r *sourceController) forget(set string) {
	r.sources.byName.Delete(set)
	r.followFlux(set, nil)
}

func (r *sourceController) poll(ctx context.Context, set *v1alpha1.CRDSet) *sourceState {
	state := sourceState{uid: set.UID, hash: sourceHash(set)}
	if last := r.sources.last(set); last != nil && last.hash == state.hash {
		state = *last
	} else {
		state.loader = source.NewLoader(source.SpecOf(set), source.Env{Client: r.live, Namespace: r.Namespace, Root: r.SourceRoot})
	}
	state.sync = set.Annotations[v1alpha1.AnnotationSync]

	var content *source.Content
	if content, state.err = state.loader.Load(ctx); state.err != nil {
		return &state
	}
	if digest := content.Bundle.Digest(); digest != state.revision.Digest {
		if err := r.storeRevision(ctx, set, content.Bundle); err != nil {
			state.err = fmt.Errorf("storing revision %s in namespace %s: %w", digest, r.Namespace, err)
			return &state
		}
		state.bundle = content.Bundle
	}
	state.revision = v1alpha1.Revision{
		Digest:      content.Bundle.Digest(),
		Origin:      excerpt.Text(content.Origin, 256),
		ChangeCause: excerpt.Text(cmp.Or(set.Annotations[v1alpha1.AnnotationChangeCause], content.ChangeCause), 256),
		SourceHash:  state.hash,
	}
	return &state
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
