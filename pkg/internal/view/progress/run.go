package progress

import (
	"context"
	"errors"
	"fmt"
	"io"

	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/contexts"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
)

// Work is what a command does on one cluster. It may report progress on the way.
type Work func(target contexts.Target, cfg *rest.Config, progress func(crdsync.Result)) (crdsync.Result, error)

// Run does work on all targets at once, shows their progress on out, and returns
// their reports in the targets' order.
func Run(ctx context.Context, targets []contexts.Target, out io.Writer, work Work) []report.Cluster {
	board := newBoard(out, targets)
	defer board.erase()
	if board.screen == nil {
		defer board.keepAlive()()
	}
	return contexts.Each(targets, func(target contexts.Target) report.Cluster {
		result := crdsync.Result{State: v1alpha1.StateFailed}
		cfg, err := target.Config()
		if err == nil {
			result, err = work(target, cfg, func(result crdsync.Result) { board.update(report.NewCluster(target.Name, result, nil)) })
		}
		if cause := context.Cause(ctx); err != nil && cause != nil && !errors.Is(err, cause) {
			err = fmt.Errorf("%w: %w", cause, err)
		}
		cluster := report.NewCluster(target.Name, result, err)
		board.finish(cluster)
		return cluster
	})
}
