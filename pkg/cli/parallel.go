package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
)

// clusterWork is what a command does on one cluster. It may report progress on the way.
type clusterWork func(cfg *rest.Config, progress func(crdsync.Result)) (crdsync.Result, error)

// onEach does work on all targets at once, shows their progress on stderr, and
// returns their reports in the targets' order. There is no pool of workers,
// since dead clusters could fill it.
func onEach(ctx context.Context, targets []target, stderr io.Writer, work clusterWork) []report.Cluster {
	board := newProgressBoard(stderr, targets)
	defer board.erase()

	reports := make([]report.Cluster, len(targets))
	var running sync.WaitGroup
	for i, target := range targets {
		running.Go(func() {
			result := crdsync.Result{State: v1alpha1.StateFailed}
			cfg, err := target.config()
			if err == nil {
				result, err = work(cfg, func(result crdsync.Result) { board.update(i, report.NewCluster(target.name, result, nil)) })
			}
			if cause := context.Cause(ctx); err != nil && cause != nil && !strings.Contains(err.Error(), cause.Error()) {
				err = fmt.Errorf("%w: %w", cause, err)
			}
			reports[i] = report.NewCluster(target.name, result, err)
			board.update(i, reports[i])
		})
	}
	running.Wait()
	return reports
}
