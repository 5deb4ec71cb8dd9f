package tree

import (
	"context"
	"time"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
)

// buildTimeout bounds building a kustomization or rendering a chart.
const buildTimeout = 2 * time.Minute

// Build runs a library that cannot be interrupted, and may panic on bad input.
// Running out of time counts as invalid, so that it is not tried again.
func Build[T any](ctx context.Context, run func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, buildTimeout, fault.Invalidf("it takes longer than the limit of %s", buildTimeout))
	defer cancel()
	var built, none T
	done := make(chan error, 1)
	go func() {
		err := fault.Invalidf("the input is malformed in a way that crashes the library")
		defer func() {
			_ = recover() // The panic's text may quote values.
			done <- err
		}()
		built, err = run(ctx)
	}()
	select {
	case err := <-done:
		return built, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
