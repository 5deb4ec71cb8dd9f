package migrate

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
)

// maxKinds bounds the memory of a trial, for objects whose map keys make each write unique.
const maxKinds = 1000

// Convert takes every object to a step's goal. An error means that no object can be
// written, or that they cannot be listed.
func (o Objects) Convert(ctx context.Context, step plan.Convert) ([]plan.Failure, error) {
	e := o.editor()
	converter, err := step.Under(e.schema, e.status)
	if err != nil {
		return nil, err
	}
	return e.convert(ctx, converter, step)
}

func (e *editor) convert(ctx context.Context, converter *conversion.Converter, step plan.Convert) ([]plan.Failure, error) {
	return e.sweep(ctx, func() attempter {
		var notes conversion.Notes
		return func(ctx context.Context, obj *unstructured.Unstructured) error {
			stored := !step.All
			return e.settle(ctx, obj, func(obj conversion.Object) (conversion.Object, error) {
				content, err := converter.Next(obj, step.Goal, &notes)
				if content == nil && !stored {
					content = obj
				}
				stored = true
				return content, err
			})
		}
	})
}

// Try makes the writes of Copy and of the cut-over in dry runs. Where no admission has
// a say, the server treats alike all objects whose same fields change, so one of them will do.
func (o Objects) Try(ctx context.Context, step plan.Convert) ([]plan.Failure, error) {
	e := o.editor()
	converter, err := step.Under(e.schema, e.status)
	if err != nil {
		return nil, err
	}
	refusable := admission{ask: o.Kind.Refusable}
	var mu sync.Mutex
	passed := map[string]bool{}
	try := func(ctx context.Context, obj *unstructured.Unstructured, goal conversion.Goal) error {
		content, err := converter.Next(obj.Object, goal, &conversion.Notes{})
		if err != nil || content == nil {
			return err
		}
		main, status := conversion.Writes(obj.Object, content, e.status)
		kind := main.Kind() + status.Kind()
		mu.Lock()
		known := passed[kind]
		mu.Unlock()
		if known && !e.admission.matches(ctx) && !refusable.matches(ctx) {
			return nil
		}
		answer, err := e.rehearse(ctx, obj, content)
		if err == nil && goal == conversion.Cut {
			err = staysCut(converter, answer)
		}
		mu.Lock()
		defer mu.Unlock()
		if err == nil && len(passed) < maxKinds {
			passed[kind] = true
		}
		return err
	}
	return e.sweep(ctx, func() attempter {
		return func(ctx context.Context, obj *unstructured.Unstructured) error {
			if err := try(ctx, obj, conversion.Copy); err != nil {
				return err
			}
			return try(ctx, obj, conversion.Cut)
		}
	})
}

// staysCut fails if admission has put back what the cut-over takes out.
func staysCut(converter *conversion.Converter, answer *unstructured.Unstructured) error {
	again, err := converter.Next(answer.Object, conversion.Cut, &conversion.Notes{})
	if err != nil || again == nil {
		return err
	}
	again["status"] = answer.Object["status"] // A subresource's comes with a write of its own.
	if main, _ := conversion.Writes(answer.Object, again, true); main != nil && main.Content {
		return &conversion.Failure{Reason: "a mutating admission webhook or policy puts an old field back in a dry run of the cut-over, and has to stop that"}
	}
	return nil
}
