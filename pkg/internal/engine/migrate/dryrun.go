package migrate

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/objects"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
)

// admissionLife is for how long a sweep trusts its last look at the mutating webhooks.
const admissionLife = 2 * time.Second

// admission keeps track of whether a mutating webhook or policy matches a kind.
type admission struct {
	kind objects.Kind

	mu      sync.Mutex
	mutable bool
	looked  time.Time
}

// mayAlter holds its lock over the request on purpose: no write may go ahead of the answer.
func (a *admission) mayAlter(ctx context.Context) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.mutable && time.Since(a.looked) > admissionLife {
		a.mutable, a.looked = a.kind.Mutable(ctx), time.Now()
	}
	return a.mutable
}

// alterable reports whether anything but the server's own code has a say in a write.
func (r *run) alterable(ctx context.Context) bool { return r.converted || r.admission.mayAlter(ctx) }

// try makes the dry runs of a rewrite, and returns errLost unless they give every
// value back. The write itself shows what admission does. A write through an old
// version is converted to the storage version and back, and shows what that does.
func (r *run) try(ctx context.Context, views *views, patch []byte) error {
	if !r.alterable(ctx) {
		return nil
	}
	// An object that the storage version refuses may yet be written through an old one.
	refused := r.roundTrip(ctx, views, r.Storage, patch, stamp.Admission)
	if refused != nil && objects.CauseOf(refused) != objects.Schema || !r.converted {
		return refused
	}
	lock := rewritePatch(views.obj.GetResourceVersion(), nil, nil)
	for _, version := range r.Old {
		err := r.roundTrip(ctx, views, version, lock, stamp.Conversion)
		switch cause := objects.CauseOf(err); {
		case cause == objects.Schema:
			// It was never an object of that version.
		case cause == objects.Conversion && !slices.Contains(r.Stale, version):
			// It was read through the storage version, so it does not need the webhook.
		case err != nil:
			return err
		}
	}
	return refused
}

func (r *run) roundTrip(ctx context.Context, views *views, version string, patch []byte, culprit stamp.Culprit) error {
	sent, err := views.through(ctx, version)
	if err != nil {
		return err
	}
	answer, err := r.Kind.DryRun(ctx, version, views.name(), patch)
	if err != nil {
		return err
	}
	return r.compare(sent, answer, culprit)
}

func (r *run) compare(sent, answer *unstructured.Unstructured, culprit stamp.Culprit) (err error) {
	for _, path := range shape.Unreturned(sent, answer, shape.Of(&r.CRD.Spec, sent.GroupVersionKind().Version)) {
		if r.Spare == nil || !r.Spare(path) {
			r.lose(sent, stamp.Loss{Path: path, Culprit: culprit})
			err = errLost
		}
	}
	return err
}
