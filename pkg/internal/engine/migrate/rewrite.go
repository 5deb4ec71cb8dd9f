package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/objects"
)

const (
	maxAttempts = 8
	firstRetry  = 5 * time.Millisecond
	// throttlePause comes on top of the Retry-After that client-go has honoured.
	throttlePause = time.Second
)

// errChanged says that an object is not as it was listed.
var errChanged = objectError{errors.New("it keeps changing")}

// rewrite brings one object to the storage version, reading it again whenever
// somebody else was quicker.
func (r *run) rewrite(ctx context.Context, obj metav1.Object) error {
	name, delay := cache.MetaObjectToName(obj), firstRetry
	for attempt := 1; ; attempt++ {
		err := r.attempt(ctx, obj)
		switch {
		case objects.CauseOf(err) == objects.Admission:
			return err
		case apierrors.IsTooManyRequests(err):
			r.pauseAll()
		case errors.Is(err, errChanged), apierrors.IsConflict(err), apierrors.IsNotFound(err):
		default:
			return err
		}
		if err := sleep(ctx, wait.Jitter(delay, 1)); err != nil {
			return err
		}
		delay *= 2

		fresh, readErr := r.Kind.Find(ctx, r.Storage, name)
		switch {
		case readErr != nil || fresh == nil:
			return readErr
		case apierrors.IsNotFound(err) && fresh.GetUID() == obj.GetUID():
			return objectError{errors.New("it is listed, but a write answers 404; its namespace may be gone")}
		case attempt == maxAttempts:
			return err
		}
		obj = fresh
	}
}

func (r *run) attempt(ctx context.Context, obj metav1.Object) error {
	owners := movedOwners(obj.GetOwnerReferences(), r.Owners)
	named := r.ownKind() && slices.ContainsFunc(r.Owners.Retiring, func(v string) bool { return Names(obj.GetManagedFields(), v) })
	if r.OnlyNamed && !named && owners == nil {
		return nil
	}
	if err := r.awaitTurn(ctx); err != nil {
		return err
	}
	views := &views{run: r, obj: obj}
	if r.Mode == Preview {
		return r.preview(ctx, views)
	}
	entries, err := r.movedEntries(ctx, views)
	if err != nil {
		return err
	}
	patch := rewritePatch(obj.GetResourceVersion(), entries, owners)
	if err = r.try(ctx, views, patch); err == nil && r.Mode == Trial {
		return nil
	}
	var written *metav1.PartialObjectMetadata
	if err == nil {
		written, err = r.Kind.Patch(ctx, r.Storage, views.name(), patch)
	}
	if objects.CauseOf(err) == objects.Schema && r.Mode == Rewrite {
		written, err = r.fallBack(ctx, views, patch, err)
	}
	if err != nil || owners == nil {
		return err
	}

	// The write that changes a reference comes to own it. This one gives it back.
	if entries == nil {
		entries = obj.GetManagedFields()
	}
	_, err = r.Kind.Patch(ctx, r.Storage, views.name(), rewritePatch(written.ResourceVersion, entries, nil))
	return err
}

// rewritePatch changes no content. The lock ties it to the object that was tried,
// and to the lists that it replaces.
func rewritePatch(resourceVersion string, entries []metav1.ManagedFieldsEntry, owners []metav1.OwnerReference) []byte {
	var patch struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
	}
	patch.Metadata = metav1.ObjectMeta{ResourceVersion: resourceVersion, ManagedFields: entries, OwnerReferences: owners}
	encoded, _ := json.Marshal(patch)
	return encoded
}

// pauseAll makes every writer yield to a server that is overloaded.
func (r *run) pauseAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.resume = time.Now().Add(throttlePause)
}

func (r *run) awaitTurn(ctx context.Context) error {
	r.mu.Lock()
	pause := time.Until(r.resume)
	r.mu.Unlock()
	return sleep(ctx, pause)
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	return ctx.Err()
}
