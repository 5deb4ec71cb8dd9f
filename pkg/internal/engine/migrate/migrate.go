// Package migrate rewrites the objects of one CRD in its storage version. It
// changes no content, keeps field ownership, and never overwrites another write.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/objects"
)

const (
	parallelWrites   = 8
	maxExamples      = 5
	progressInterval = 250 * time.Millisecond
)

// Pass is one walk over the objects of a kind.
type Pass struct {
	Kind objects.Kind
	// Storage is the version that objects are written through.
	Storage string
	// Reencode rewrites every object. Otherwise only those are whose
	// managedFields name a Retiring version.
	Reencode bool
	Retiring []string
	// Converted says that a webhook converts between versions. Field paths then
	// differ between them, so managedFields are moved only where they have to be.
	Converted bool
	// Judge has the versions to read each object through before it is rewritten,
	// and Blockers says what stands against rewriting it.
	Judge    []string
	Blockers func(*unstructured.Unstructured) []v1alpha1.Finding
	// Fallback has old versions to write through if Storage finds an object
	// invalid. Fits says whether the object, read through Storage, survives that.
	Fallback []string
	Fits     func(obj *unstructured.Unstructured, version string) bool
	// Progress is called now and then. Calls do not overlap.
	Progress func(v1alpha1.MigrationProgress)
}

// Outcome is what a pass left undone.
type Outcome struct {
	// Blockers are those of the object at which the pass stopped.
	Blockers []v1alpha1.Finding
	// Failed counts the objects that could not be rewritten, and Examples names
	// the first few, each with its cause.
	Failed   int64
	Examples []string
	// NeedsOld says that Storage found an object invalid.
	NeedsOld bool
}

// run is the state of a Pass under way.
type run struct {
	Pass
	mu       sync.Mutex
	outcome  Outcome
	progress v1alpha1.MigrationProgress
	reported time.Time
	// resume is when writing goes on after the server has asked for a pause.
	resume time.Time
}

var errBlocked = errors.New("blocked")

// Run goes through every object. One that cannot be rewritten is noted, and the
// rest go on; an error means that none can be, or that they cannot be listed.
func (p Pass) Run(ctx context.Context) (Outcome, error) {
	total, err := p.Kind.Count(ctx, p.Storage)
	if err != nil {
		return Outcome{}, err
	}
	r := &run{Pass: p, progress: v1alpha1.MigrationProgress{Total: total}}
	writers, ctx := errgroup.WithContext(ctx)
	writers.SetLimit(parallelWrites)
	visit := func(obj metav1.Object) error {
		writers.Go(func() error { return r.record(obj, r.rewrite(ctx, obj)) })
		return ctx.Err()
	}
	if len(p.Judge) > 0 {
		err = p.Kind.Each(ctx, p.Judge[0], func(obj *unstructured.Unstructured) error { return visit(obj) })
	} else {
		err = p.Kind.EachMetadata(ctx, p.Storage, func(obj *metav1.PartialObjectMetadata) error { return visit(obj) })
	}
	if fatal := writers.Wait(); errors.Is(fatal, errBlocked) {
		err = nil
	} else if fatal != nil {
		err = fatal
	}
	return r.outcome, err
}

// record notes what became of one object, and returns an error if the pass has to end.
func (r *run) record(obj metav1.Object, err error) error {
	if err != nil && endsPass(err) {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.outcome.Failed++
		// Keeping the first by name makes the message the same on every try.
		r.outcome.Examples = append(r.outcome.Examples, fmt.Sprintf("%s: %v", cache.MetaObjectToName(obj), err))
		slices.Sort(r.outcome.Examples)
		r.outcome.Examples = r.outcome.Examples[:min(len(r.outcome.Examples), maxExamples)]
	}
	r.progress.Done++
	r.progress.Total = max(r.progress.Total, r.progress.Done)
	if time.Since(r.reported) >= progressInterval {
		r.reported = time.Now()
		r.Progress(r.progress)
	}
	return nil
}

// endsPass reports whether err is one that every other object would meet too.
func endsPass(err error) bool {
	if _, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) && !objects.DeniedByAdmission(err) || objects.ConversionFailed(err)
	}
	_, own := errors.AsType[objectError](err)
	return !own
}

// objectError is a reason, other than an answer of the server, why one object
// cannot be rewritten.
type objectError struct{ error }
