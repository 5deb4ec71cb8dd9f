package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/objects"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// admissionLife is for how long a sweep trusts its last look at the mutating webhooks.
const admissionLife = 2 * time.Second

// admission keeps track of whether a webhook or a policy matches a kind.
type admission struct {
	ask func(context.Context) bool

	mu      sync.Mutex
	matched bool
	looked  time.Time
}

// matches holds its lock over the request on purpose: no write may go ahead of the answer.
func (a *admission) matches(ctx context.Context) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.matched && time.Since(a.looked) > admissionLife {
		a.matched, a.looked = a.ask(ctx), time.Now()
	}
	return a.matched
}

// alterable reports whether anything but the server's own code has a say in a write.
func (r *run) alterable(ctx context.Context) bool { return r.converted || r.admission.matches(ctx) }

// try makes the dry runs of a rewrite, and returns errLost unless they give every
// value back. The write itself shows what admission does. A write through an old
// version is converted to the storage version and back, and shows what that does.
func (r *run) try(ctx context.Context, views *views, patch []byte) error {
	if !r.alterable(ctx) {
		return nil
	}
	lost, refused := r.roundTrip(ctx, views, r.Storage, patch)
	if len(lost) > 0 {
		return r.blame(views.obj, stamp.Admission, r.Storage, lost)
	}
	// An object that the storage version refuses may yet be written through an old one.
	if refused != nil && objects.CauseOf(refused) != objects.Schema || !r.converted {
		return refused
	}
	lock := rewritePatch(views.obj.GetResourceVersion(), nil, nil)
	for _, version := range r.Old {
		lost, err := r.roundTrip(ctx, views, version, lock)
		culprit, stale := stamp.Conversion, slices.Contains(r.Stale, version)
		switch cause := objects.CauseOf(err); {
		case cause == objects.Schema && stale:
			// Only the values that stay in their places are then known to be safe.
			culprit = stamp.Invalidity
			lost, _, err = r.moved(ctx, views, version, r.Storage)
		case cause == objects.Schema, cause == objects.Conversion && (!stale || r.WebhookGoes):
			// It was read through the storage version, so it does not need the webhook.
			continue
		}
		if err != nil || len(lost) > 0 {
			return cmp.Or(err, r.blame(views.obj, culprit, r.Storage, lost))
		}
	}
	return refused
}

// preview tries the versions in which nothing is stored. No answer of the server
// shows what a write through one of them stores, so a value counts as lost on the way
// there only if the converted object has nothing new that could stand for it.
func (r *run) preview(ctx context.Context, views *views) error {
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"generateName":%q}}`, views.obj.GetResourceVersion(), shape.TrialName)
	for _, version := range r.Old {
		lost, gained, err := r.moved(ctx, views, r.Storage, version)
		if err == nil && (len(lost) == 0 || len(gained) > 0) {
			if lost, err = r.roundTrip(ctx, views, version, patch); len(lost) > 0 {
				// What admission takes out is no fault of this version.
				var anyway []fieldpath.Path
				if anyway, err = r.roundTrip(ctx, views, r.Storage, patch); len(anyway) > 0 {
					continue
				}
			}
		}
		if err != nil {
			return err
		}
		if len(lost) > 0 {
			return r.blame(views.obj, stamp.Conversion, version, lost)
		}
	}
	return nil
}

// roundTrip returns the values that the dry run of a write through a version does not give back.
func (r *run) roundTrip(ctx context.Context, views *views, version string, patch []byte) ([]fieldpath.Path, error) {
	sent, err := views.through(ctx, version)
	if err != nil {
		return nil, err
	}
	answer, err := r.Kind.DryRun(ctx, version, views.name(), patch)
	if err != nil {
		return nil, err
	}
	return views.unreturned(sent, answer), nil
}

// moved returns the values that an object has only in one version, and only in another.
func (r *run) moved(ctx context.Context, views *views, from, to string) (gone, gained []fieldpath.Path, err error) {
	before, err := views.through(ctx, from)
	if err != nil {
		return nil, nil, err
	}
	after, err := views.through(ctx, to)
	if err != nil {
		return nil, nil, err
	}
	return views.unreturned(before, after), shape.Unreturned(after, before, shape.Of(&r.CRD.Spec, to)), nil
}

// blame notes values that an object would lose, and returns errLost if there are any.
func (r *run) blame(obj metav1.Object, culprit stamp.Culprit, version string, paths []fieldpath.Path) (err error) {
	for _, path := range paths {
		r.lose(obj, stamp.Loss{Version: version, Path: path, Culprit: culprit})
		err = errLost
	}
	return err
}
