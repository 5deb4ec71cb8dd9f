package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/contexts"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
)

func newRestoreCommand() *cobra.Command {
	var run restoreRun
	cmd := &cobra.Command{
		Use:   "restore [CRD ...] [--context NAME ... | --all-contexts | --selector LABELS]",
		Short: "Put saved values back into objects",
		Long: `Put back the values that a conversion or a waiver took out of objects, and saved in their
annotation crdfleet.io/saved.

A value goes back wherever the cluster's schema can hold it and its field is unset. With no CRD
named, it looks at all that any set controls. Going back to the release that the values were
saved under restores them by itself. With --selector it works on the hub's clusters, whose
Secrets it reads with your own rights; --context then names the hub.`,
		Example: `  crdfleet restore widgets.example.com --all-contexts --dry-run
  crdfleet restore --selector env=prod --discard`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              run.restore,
	}
	run.fleet.addTo(cmd, migrationTimeout)
	cmd.Flags().BoolVar(&run.options.DryRun, "dry-run", false, "count the values, and write nothing")
	cmd.Flags().BoolVar(&run.options.Discard, "discard", false, "remove the annotations, and with them the way back")
	return cmd
}

type restoreRun struct {
	fleet   fleetFlags
	options crdsync.RestoreOptions
}

func (r *restoreRun) restore(cmd *cobra.Command, crds []string) error {
	if err := r.fleet.members.validate(cmd); err != nil {
		return err
	}
	return r.fleet.run(cmd, func(ctx context.Context, chosen reach) fleetReport {
		r.options.CRDs = crds
		result := report.Restoration{DryRun: r.options.DryRun, Discard: r.options.Discard, LeftOut: chosen.leftOut}
		result.Clusters = contexts.Each(chosen.targets, func(target contexts.Target) report.RestoredCluster {
			var restored []crdsync.Restored
			cfg, err := target.Config()
			if err == nil {
				restored, err = crdsync.Restore(ctx, cfg, r.options)
			}
			return report.NewRestoredCluster(target.Name, restored, err)
		})
		return result
	})
}
