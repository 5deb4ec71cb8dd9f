package source

import (
	"context"
	"time"

	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// buildTimeout bounds building a kustomization or rendering a chart.
const buildTimeout = 2 * time.Minute

// build runs a library that cannot be interrupted, and may panic on bad input.
// Running out of time counts as invalid, so that it is not tried again.
func build(ctx context.Context, run func(context.Context) ([]manifest.File, error)) ([]manifest.File, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, buildTimeout, invalidf("it takes longer than the limit of %s", buildTimeout))
	defer cancel()
	var files []manifest.File
	done := make(chan error, 1)
	go func() {
		err := invalidf("the input is malformed in a way that crashes the library")
		defer func() {
			_ = recover() // The panic's text may quote values.
			done <- err
		}()
		files, err = run(ctx)
	}()
	select {
	case err := <-done:
		return files, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
