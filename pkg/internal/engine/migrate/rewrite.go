package migrate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/objects"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/ownership"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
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
	entries, err := r.movedEntries(ctx, views)
	if err != nil {
		return err
	}
	patch := rewritePatch(obj.GetResourceVersion(), entries, owners)
	if err = r.try(ctx, views, patch); err == nil && r.Trial {
		return nil
	}
	var written *metav1.PartialObjectMetadata
	if err == nil {
		written, err = r.Kind.Patch(ctx, r.Storage, views.name(), patch)
	}
	if objects.CauseOf(err) == objects.Schema && !r.Trial {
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

// ownKind reports whether the versions that retire are those of the objects themselves.
func (r *run) ownKind() bool {
	return r.Owners.Kind == schema.GroupKind{Group: r.CRD.Spec.Group, Kind: r.CRD.Spec.Names.Kind}
}

// movedEntries returns an object's managedFields as they are to be written, or nil
// if they stay as they are.
func (r *run) movedEntries(ctx context.Context, views *views) ([]metav1.ManagedFieldsEntry, error) {
	entries, to := views.obj.GetManagedFields(), r.Kind.Resource.WithVersion(r.Storage).GroupVersion()
	retires := func(entry metav1.ManagedFieldsEntry) bool {
		return r.ownKind() && slices.Contains(r.Owners.Retiring, VersionOf(entry))
	}
	var failure error
	move := func(keep func(metav1.ManagedFieldsEntry) bool) ([]metav1.ManagedFieldsEntry, error) {
		moved, err := moveEntries(entries, to, func(entry *metav1.ManagedFieldsEntry) bool {
			// Without a webhook all entries move, also those of versions that stay: one
			// that lacks a field which the storage version defaults would wipe them all.
			if keep(*entry) || r.converted && !retires(*entry) {
				return false
			}
			if r.converted && !r.Trial && slices.Contains(r.Old, VersionOf(*entry)) {
				failure = cmp.Or(failure, r.followRenames(ctx, views, entry))
			}
			return true
		})
		if err != nil {
			return nil, objectError{err}
		}
		return moved, failure
	}

	// Helm's entry is all that tells which version its release holds the object in.
	if release, helm := ownership.HelmRelease(views.obj); release != "" && VersionOf(helm) != r.Storage && (r.KeepHelm || !retires(helm)) {
		moved, err := move(func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == helm.Manager })
		if err != nil {
			return nil, err
		}
		answer, err := r.Kind.DryRun(ctx, r.Storage, views.name(), rewritePatch(views.obj.GetResourceVersion(), moved, nil))
		if err == nil && keepsManagers(entries, answer.GetManagedFields()) {
			return moved, nil
		}
	}
	return move(func(metav1.ManagedFieldsEntry) bool { return false })
}

// movedOwners returns references with those to retiring versions moved, or nil if there are none.
func movedOwners(references []metav1.OwnerReference, owners plan.Owners) []metav1.OwnerReference {
	var moved []metav1.OwnerReference
	for i, reference := range references {
		kind := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind)
		if kind.GroupKind() == owners.Kind && slices.Contains(owners.Retiring, kind.Version) {
			if moved == nil {
				moved = slices.Clone(references)
			}
			moved[i].APIVersion = owners.Kind.WithVersion(owners.Successor).GroupVersion().String()
		}
	}
	return moved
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

// views has one state of an object, as seen through each version that was asked for.
type views struct {
	run  *run
	obj  metav1.Object
	seen map[string]*unstructured.Unstructured
}

func (v *views) name() cache.ObjectName { return cache.MetaObjectToName(v.obj) }

func (v *views) through(ctx context.Context, version string) (*unstructured.Unstructured, error) {
	if whole, ok := v.obj.(*unstructured.Unstructured); ok && version == v.run.Storage {
		return whole, nil
	}
	if view := v.seen[version]; view != nil {
		return view, nil
	}
	view, err := v.run.Kind.Find(ctx, version, v.name())
	if err != nil {
		return nil, err
	}
	if view == nil || view.GetResourceVersion() != v.obj.GetResourceVersion() {
		return nil, errChanged
	}
	if v.seen == nil {
		v.seen = map[string]*unstructured.Unstructured{}
	}
	v.seen[version] = view
	return view, nil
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
