package migrate

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
)

const (
	// watchLength is also how often an object that could not be written is tried again.
	watchLength = 30 * time.Second
	// Without a watch, sweeps take a tenth of the time at most.
	shortestPoll, pollFactor = 2 * time.Second, 9
	// followPause keeps a fight with an operator that drops the copies from running hot.
	followPause = 20 * time.Millisecond
)

// Follow keeps the objects at a step's goal until ctx ends. It tells of each time that
// they may have changed, and of what stands in its way just then.
func (o Objects) Follow(ctx context.Context, step plan.Convert, tell func([]plan.Failure, error)) {
	e := o.editor()
	converter, err := step.Under(e.schema, e.status)
	if err != nil {
		tell(nil, err)
		return
	}
	var forbidden time.Time
	for ctx.Err() == nil {
		start := time.Now()
		from, err := e.kind.Now(ctx, e.version)
		if err == nil {
			_, err = e.convert(ctx, converter, step)
		}
		tell(e.failures, err)
		pause := max(shortestPoll, pollFactor*time.Since(start))
		if err == nil && time.Since(forbidden) > watchLength {
			began := time.Now()
			if err := e.watch(ctx, converter, from, tell); apierrors.IsForbidden(err) {
				forbidden = time.Now()
			}
			pause -= time.Since(began)
		}
		_ = sleep(ctx, pause)
	}
}

// watch makes one write for each change, in order. That write is a change too, so any
// second one follows from it. It returns once a sweep is called for.
func (e *editor) watch(ctx context.Context, converter *conversion.Converter, from string, tell func([]plan.Failure, error)) (err error) {
	// An object is in here only between a write that was overtaken and the news of that.
	overtakenBy := map[types.UID]conversion.Notes{}
	var fatal error
	for first := true; err == nil && fatal == nil && (first || len(e.failures) == 0); first = false {
		began := time.Now()
		from, err = e.kind.Watch(ctx, e.version, from, watchLength, func(obj *unstructured.Unstructured, deleted bool) {
			notes := overtakenBy[obj.GetUID()]
			if delete(overtakenBy, obj.GetUID()); !deleted {
				if err := e.followOne(ctx, converter, obj, &notes); overtaken(err) || apierrors.IsNotFound(err) {
					overtakenBy[obj.GetUID()] = notes
				} else if err := e.note(obj, err); err != nil {
					fatal = err
				}
			}
			tell(e.failures, fatal)
		})
		_ = sleep(ctx, time.Second-time.Since(began))
	}
	return err
}

func (e *editor) followOne(ctx context.Context, converter *conversion.Converter, obj *unstructured.Unstructured, notes *conversion.Notes) error {
	content, err := converter.Next(obj.Object, conversion.Copy, notes)
	if err != nil || content == nil {
		return err
	}
	if err := e.kind.Verified(ctx); err != nil {
		return err
	}
	if _, err = e.write(ctx, obj, content, true); err != nil {
		return err
	}
	return sleep(ctx, followPause)
}
