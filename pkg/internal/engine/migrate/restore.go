package migrate

import (
	"context"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
)

// Restoration says what to do with saved values.
type Restoration struct {
	// Discard removes them in place of putting them back.
	Discard bool
	DryRun  bool
}

// Restored is what became of one CRD's saved values.
type Restored struct {
	// Objects counts those that were changed, and Values what they got back.
	Objects, Values int64
	// Left counts the values that stay saved: the schema has no place for them, or the field is set.
	Left     int64
	Failures []plan.Failure
}

// Restore puts saved values back, or discards them.
func (o Objects) Restore(ctx context.Context, how Restoration) (Restored, error) {
	e := o.editor()
	restorer, err := conversion.NewRestorer(e.schema)
	if err != nil {
		return Restored{}, err
	}
	var changed, restored, left atomic.Int64
	failures, err := e.sweep(ctx, func() attempter {
		return func(ctx context.Context, obj *unstructured.Unstructured) error {
			if _, saved := obj.GetAnnotations()[v1alpha1.AnnotationSaved]; !saved {
				return nil
			}
			content, values, stay, err := restorer.Next(obj.Object)
			if how.Discard {
				content, values, stay, err = conversion.Discard(obj.Object), 0, 0, nil
			}
			switch {
			case err != nil:
			case content == nil:
			case how.DryRun:
				_, err = e.rehearse(ctx, obj, content)
			default:
				obj, err = e.write(ctx, obj, content, false)
			}
			if err != nil {
				return err
			}
			restored.Add(int64(values))
			left.Add(int64(stay))
			if values > 0 || how.Discard {
				changed.Add(1)
			}
			if content == nil || how.DryRun || how.Discard {
				return nil
			}
			// The values are nobody's yet, so that their owner's next apply meets no conflict.
			return e.settle(ctx, obj, func(obj conversion.Object) (conversion.Object, bool, error) {
				content, _, _, err := restorer.Next(obj)
				return content, false, err
			})
		}
	})
	return Restored{changed.Load(), restored.Load(), left.Load(), failures}, err
}
