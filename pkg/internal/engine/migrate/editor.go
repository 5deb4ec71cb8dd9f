package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/time/rate"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/objects"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// maxWrites is more than any object needs to reach a goal, unless admission fights back.
const maxWrites = 5

// Objects are those of one CRD, to be changed through its storage version.
type Objects struct {
	Kind objects.Kind
	// CRD is the live one.
	CRD *apiextensionsv1.CustomResourceDefinition
	// Pace, if set, spaces out the writes that change content.
	Pace *rate.Limiter
	// Progress, if set, is called now and then. Calls do not overlap.
	Progress func(v1alpha1.MigrationProgress)
}

// editor changes the content of objects, and keeps track of those for which that fails.
type editor struct {
	*walk
	schema    shape.Schema
	status    bool
	pace      *rate.Limiter
	admission admission

	noted    sync.Mutex
	failures []plan.Failure
}

func (o Objects) editor() *editor {
	storage := plan.StorageVersion(&o.CRD.Spec)
	return &editor{
		walk: &walk{kind: o.Kind, version: storage, report: o.Progress}, admission: admission{ask: o.Kind.Mutable},
		schema: shape.Of(&o.CRD.Spec, storage), status: plan.HasStatus(&o.CRD.Spec, storage), pace: o.Pace,
	}
}

// attempter makes the attempts on one object.
type attempter func(context.Context, *unstructured.Unstructured) error

// sweep goes over every object. One that fails is noted, and the rest go on.
func (e *editor) sweep(ctx context.Context, begin func() attempter) ([]plan.Failure, error) {
	e.failures, e.progress = nil, v1alpha1.MigrationProgress{}
	if empty, err := e.count(ctx); err != nil || empty {
		return nil, err
	}
	err := e.each(ctx, true, func(ctx context.Context, obj metav1.Object) error {
		attempt := begin()
		return e.note(obj, e.persist(ctx, obj, func(ctx context.Context, obj metav1.Object) error {
			return attempt(ctx, obj.(*unstructured.Unstructured))
		}))
	})
	return e.failures, err
}

// note returns an error only if the sweep has to end.
func (e *editor) note(obj metav1.Object, err error) error {
	failure, known := errors.AsType[*conversion.Failure](err)
	if !known && (err == nil || endsSweep(err)) {
		return err
	} else if !known {
		failure = &conversion.Failure{Reason: err.Error()}
	}
	e.noted.Lock()
	defer e.noted.Unlock()
	e.failures = plan.NoteFailure(e.failures, cache.MetaObjectToName(obj).String(), failure)
	return nil
}

// settle writes an object until next has nothing more to change, or says that this is the last write.
func (e *editor) settle(ctx context.Context, obj *unstructured.Unstructured, next func(conversion.Object) (content conversion.Object, last bool, _ error)) error {
	for range maxWrites {
		content, last, err := next(obj.Object)
		if err != nil || content == nil {
			return err
		}
		if obj, err = e.write(ctx, obj, content, last); err != nil || obj == nil {
			return err
		}
	}
	return objectError{errors.New("the server does not keep what is written; a mutating webhook may put the old fields back")}
}

// write gives an object new content. Where admission has a say, a dry run comes first.
// The result is nil if that is the last write, and nothing could have altered it.
func (e *editor) write(ctx context.Context, obj *unstructured.Unstructured, content conversion.Object, last bool) (*unstructured.Unstructured, error) {
	if err := e.awaitTurn(ctx); err != nil {
		return nil, err
	}
	if e.admission.matches(ctx) {
		if _, err := e.rehearse(ctx, obj, content); err != nil {
			return nil, err
		}
		last = false
	}
	main, status := conversion.Writes(obj.Object, content, e.status)
	if e.pace != nil && main != nil && main.Content {
		if err := e.pace.Wait(ctx); err != nil {
			return nil, err
		}
	}
	var err error
	if main != nil || status == nil {
		obj, err = e.send(ctx, obj, main, objects.Edit{Unanswered: last && status == nil})
	}
	if err == nil && status != nil {
		obj, err = e.send(ctx, obj, status, objects.Edit{Status: true})
	}
	return obj, err
}

// rehearse makes a write in dry runs, and fails unless every value comes back. It
// returns the answer for the main resource.
func (e *editor) rehearse(ctx context.Context, obj *unstructured.Unstructured, content conversion.Object) (*unstructured.Unstructured, error) {
	main, status := conversion.Writes(obj.Object, content, e.status)
	sent := &unstructured.Unstructured{Object: content}
	answer, err := e.send(ctx, obj, main, objects.Edit{DryRun: true})
	if err != nil {
		return nil, err
	}
	lost := slices.DeleteFunc(shape.Unreturned(sent, answer, e.schema), func(path fieldpath.Path) bool { return e.status && path.InStatus() })
	if status != nil {
		reported, err := e.send(ctx, obj, status, objects.Edit{Status: true, DryRun: true})
		if err != nil {
			return nil, err
		}
		lost = append(lost, slices.DeleteFunc(shape.Unreturned(sent, reported, e.schema), func(path fieldpath.Path) bool { return !path.InStatus() })...)
	}
	if len(lost) > 0 {
		return nil, &conversion.Failure{Path: lost[0], Reason: fmt.Sprintf(
			"%s does not come back from a dry run of the write; a mutating admission webhook or policy has to leave it alone", lost[0])}
	}
	return answer, nil
}

func (e *editor) send(ctx context.Context, obj *unstructured.Unstructured, write *conversion.Write, edit objects.Edit) (*unstructured.Unstructured, error) {
	edit.Name, edit.Patch = cache.MetaObjectToName(obj), write.Patch(obj.GetResourceVersion())
	answer, err := e.kind.Edit(ctx, e.version, edit)
	if objects.CauseOf(err) == objects.Schema {
		// The server applies a patch before it looks at the lock.
		if fresh, readErr := e.kind.Find(ctx, e.version, edit.Name); readErr == nil && (fresh == nil || fresh.GetResourceVersion() != obj.GetResourceVersion()) {
			return nil, errChanged
		}
	}
	return answer, err
}
