package migrate

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/objects"
)

const (
	parallelWrites   = 8
	progressInterval = 250 * time.Millisecond
	maxAttempts      = 8
	firstRetry       = 5 * time.Millisecond
	// throttlePause comes on top of the Retry-After that client-go has honoured.
	throttlePause = time.Second
)

// walk goes over the objects of a kind, several at a time.
type walk struct {
	kind    objects.Kind
	version string
	// report, if set, is called now and then. Calls do not overlap.
	report func(v1alpha1.MigrationProgress)

	mu       sync.Mutex
	progress v1alpha1.MigrationProgress
	reported time.Time
	// resume is when writing goes on after the server has asked for a pause.
	resume time.Time
}

// visitor works on one object.
type visitor func(context.Context, metav1.Object) error

func (w *walk) count(ctx context.Context) (empty bool, err error) {
	w.progress.Total, err = w.kind.Count(ctx, w.version)
	return w.progress.Total == 0, err
}

// each visits every object, whole or as its metadata, until a visit fails.
func (w *walk) each(ctx context.Context, whole bool, visit visitor) (err error) {
	writers, ctx := errgroup.WithContext(ctx)
	writers.SetLimit(parallelWrites)
	start := func(obj metav1.Object) error {
		writers.Go(func() error {
			defer w.advance()
			return visit(ctx, obj)
		})
		return ctx.Err()
	}
	if whole {
		err = w.kind.Each(ctx, w.version, func(obj *unstructured.Unstructured) error { return start(obj) })
	} else {
		err = w.kind.EachMetadata(ctx, w.version, func(obj *metav1.PartialObjectMetadata) error { return start(obj) })
	}
	return cmp.Or(writers.Wait(), err)
}

func (w *walk) advance() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.progress.Done++
	w.progress.Total = max(w.progress.Total, w.progress.Done)
	if w.report != nil && time.Since(w.reported) >= progressInterval {
		w.reported = time.Now()
		w.report(w.progress)
	}
}

// objectError is a reason, other than an answer of the server, why one object
// cannot be written.
type objectError struct{ error }

func (e objectError) Unwrap() error { return e.error }

// errChanged says that an object is not as it was listed.
var errChanged = objectError{errors.New("it keeps changing")}

func overtaken(err error) bool { return errors.Is(err, errChanged) || apierrors.IsConflict(err) }

// persist makes an attempt on one object, reading it again whenever somebody else was quicker.
func (w *walk) persist(ctx context.Context, obj metav1.Object, attempt visitor) error {
	name, delay := cache.MetaObjectToName(obj), firstRetry
	for attempts := 1; ; attempts++ {
		err := attempt(ctx, obj)
		switch {
		case objects.CauseOf(err) == objects.Admission:
			return err
		case apierrors.IsTooManyRequests(err):
			w.pauseAll()
		case overtaken(err), apierrors.IsNotFound(err):
		default:
			return err
		}
		if err := sleep(ctx, wait.Jitter(delay, 1)); err != nil {
			return err
		}
		delay *= 2

		fresh, readErr := w.kind.Find(ctx, w.version, name)
		switch {
		case readErr != nil || fresh == nil:
			return readErr
		case apierrors.IsNotFound(err) && fresh.GetUID() == obj.GetUID():
			return objectError{errors.New("it is listed, but a write answers 404; its namespace may be gone")}
		case attempts == maxAttempts:
			return err
		}
		obj = fresh
	}
}

// endsSweep reports whether err is one that every other object would meet too.
func endsSweep(err error) bool {
	if _, answered := errors.AsType[*apierrors.StatusError](err); answered {
		cause := objects.CauseOf(err)
		return cause == objects.Permission || cause == objects.Conversion || cause == objects.Other && apierrors.IsUnauthorized(err)
	}
	_, own := errors.AsType[objectError](err)
	return !own
}

// pauseAll makes every writer yield to a server that is overloaded.
func (w *walk) pauseAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.resume = time.Now().Add(throttlePause)
}

func (w *walk) awaitTurn(ctx context.Context) error {
	w.mu.Lock()
	pause := time.Until(w.resume)
	w.mu.Unlock()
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
