package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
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

		fresh, readErr := r.Kind.Find(ctx, slices.Concat(r.Judge, []string{r.Storage})[0], name)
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
	entries := obj.GetManagedFields()
	if !r.Reencode && !slices.ContainsFunc(r.Retiring, func(v string) bool { return Names(entries, v) }) {
		return nil
	}
	if err := r.judge(ctx, obj); err != nil {
		return err
	}
	// Without a webhook all entries move, also those of versions that stay: one
	// that lacks a field which the storage version defaults would wipe them all.
	moved, err := moveEntries(entries, r.Kind.Resource.WithVersion(r.Storage).GroupVersion(), func(version string) bool {
		return !r.Converted || slices.Contains(r.Retiring, version)
	})
	if err != nil {
		return objectError{err}
	}
	patch := rewritePatch(obj.GetResourceVersion(), moved)
	if err := r.awaitTurn(ctx); err != nil {
		return err
	}
	_, err = r.Kind.Patch(ctx, r.Storage, cache.MetaObjectToName(obj), patch, false)
	if apierrors.IsInvalid(err) {
		return r.fallBack(ctx, obj, patch, err)
	}
	return err
}

// rewritePatch changes no content. The lock ties it to the object that was judged,
// and to the managedFields that it replaces.
func rewritePatch(resourceVersion string, entries []metav1.ManagedFieldsEntry) []byte {
	var patch struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
	}
	patch.Metadata.ResourceVersion, patch.Metadata.ManagedFields = resourceVersion, entries
	encoded, _ := json.Marshal(patch)
	return encoded
}

// judge stops the pass at an object that would lose a field. It may have gained
// the field since the check.
func (r *run) judge(ctx context.Context, obj metav1.Object) error {
	for i, version := range r.Judge {
		view, _ := obj.(*unstructured.Unstructured)
		if i > 0 {
			var err error
			if view, err = r.reread(ctx, obj, version); err != nil {
				return err
			}
		}
		if blockers := r.Blockers(view); len(blockers) > 0 {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.outcome.Blockers = blockers
			return errBlocked
		}
	}
	return nil
}

// reread returns the same state of obj as seen through another version.
func (r *run) reread(ctx context.Context, obj metav1.Object, version string) (*unstructured.Unstructured, error) {
	view, err := r.Kind.Find(ctx, version, cache.MetaObjectToName(obj))
	if err == nil && (view == nil || view.GetResourceVersion() != obj.GetResourceVersion()) {
		err = errChanged
	}
	return view, err
}

// fallBack rewrites an object that the storage version finds invalid through an
// old version, where that costs it neither a field nor an owner.
func (r *run) fallBack(ctx context.Context, obj metav1.Object, patch []byte, invalid error) error {
	r.mu.Lock()
	r.outcome.NeedsOld = true
	r.mu.Unlock()

	whole, err := r.reread(ctx, obj, r.Storage)
	if err != nil {
		return err
	}
	name := cache.MetaObjectToName(obj)
	for _, version := range r.Fallback {
		if !r.Fits(whole, version) {
			continue
		}
		result, err := r.Kind.Patch(ctx, version, name, patch, true)
		if apierrors.IsInvalid(err) || err == nil && !keepsManagers(obj.GetManagedFields(), result.ManagedFields) {
			continue
		}
		if err == nil {
			_, err = r.Kind.Patch(ctx, version, name, patch, false)
		}
		return err
	}
	return invalid
}

func keepsManagers(before, after []metav1.ManagedFieldsEntry) bool {
	for _, entry := range before {
		if !slices.ContainsFunc(after, func(e metav1.ManagedFieldsEntry) bool { return sameManager(e, entry) }) {
			return false
		}
	}
	return true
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
