package progress

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/contexts"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
)

func TestALogGetsAMigrationsCountOnlyNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		board := newBoard(&log, []contexts.Target{{Name: "eu"}})
		for done := range int64(8) {
			board.update(report.NewCluster("eu", crdsync.Result{State: v1alpha1.StateMigrating, Message: "moving", CRDs: []crdsync.CRDResult{
				{Migration: &v1alpha1.MigrationProgress{Done: done, Total: 8}},
				{Migration: &v1alpha1.MigrationProgress{Done: 1, Total: 2}},
			}}, nil))
			time.Sleep(time.Second) // on the bubble's clock
		}
		board.update(report.Cluster{Name: "eu", State: v1alpha1.StateFailed, Message: "refused"})

		const want = "eu: Migrating: 1/10 objects; moving\neu: Migrating: 6/10 objects; moving\neu: Failed: refused\n"
		if diff := cmp.Diff(want, log.String()); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}

func TestALargeFleetsLogGetsOnlyATally(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		var targets []contexts.Target
		for i := range 100 {
			targets = append(targets, contexts.Target{Name: fmt.Sprint("edge-", i)})
		}
		board := newBoard(&log, targets)
		stop := board.keepAlive()
		for _, target := range targets {
			board.update(report.Cluster{Name: target.Name, State: v1alpha1.StateHeld, Message: "the webhook fails"})
			if target.Name != "edge-7" {
				board.finish(report.Cluster{Name: target.Name, State: v1alpha1.StateSynced})
			}
		}
		time.Sleep(2 * time.Minute) // on the bubble's clock
		stop()

		if diff := cmp.Diff(strings.Repeat("99/100 clusters done; waiting for edge-7 (edge-7: the webhook fails)\n", 2), log.String()); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}
