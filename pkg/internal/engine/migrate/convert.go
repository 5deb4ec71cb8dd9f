package migrate

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
)

// sample is the number of objects that a trial looks at where no admission has a say.
const sample = 250

var errEnough = errors.New("the sample is complete")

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
			return e.settle(ctx, obj, func(obj conversion.Object) (conversion.Object, bool, error) {
				content, err := converter.Next(obj, step.Goal, &notes)
				if content == nil && !stored {
					content = obj
				}
				stored = true
				return content, notes.Last, err
			})
		}
	})
}

// Try makes the writes of Copy and of the cut-over in dry runs. Where no admission has
// a say, the judgement has foreseen the server's answers, so it tries one of the first
// objects for each set of fields that change.
func (o Objects) Try(ctx context.Context, step plan.Convert) ([]plan.Failure, error) {
	e := o.editor()
	converter, err := step.Under(e.schema, e.status)
	if err != nil {
		return nil, err
	}
	refusable := admission{ask: o.Kind.Refusable}
	unadmitted := func(ctx context.Context) bool { return !e.admission.matches(ctx) && !refusable.matches(ctx) }
	var passed sync.Map
	var seen atomic.Int64
	try := func(ctx context.Context, obj *unstructured.Unstructured, goal conversion.Goal) error {
		content, err := converter.Next(obj.Object, goal, &conversion.Notes{})
		if err != nil || content == nil {
			return err
		}
		main, status := conversion.Writes(obj.Object, content, e.status)
		kind := main.Kind() + status.Kind()
		if _, known := passed.Load(kind); known && unadmitted(ctx) {
			return nil
		}
		answer, err := e.rehearse(ctx, obj, content)
		if err == nil && goal == conversion.Cut {
			err = staysCut(converter, answer)
		}
		if err == nil && seen.Load() <= sample {
			passed.Store(kind, true)
		}
		return err
	}
	failures, err := e.sweep(ctx, func() attempter {
		return func(ctx context.Context, obj *unstructured.Unstructured) error {
			if seen.Add(1) > sample && unadmitted(ctx) {
				return errEnough
			}
			if err := try(ctx, obj, conversion.Copy); err != nil {
				return err
			}
			return try(ctx, obj, conversion.Cut)
		}
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return failures, err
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
