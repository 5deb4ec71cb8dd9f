package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/internal/connect/contexts"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/guard"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
)

func newGuardCommand() *cobra.Command {
	var run guardRun
	cmd := &cobra.Command{
		Use:   "guard [--context NAME ... | --all-contexts | --selector LABELS]",
		Short: "Keep managed CRDs from being deleted by accident",
		Long: `Install the guard: an admission policy that refuses to delete any CRD which a set controls.

It is the same for every set, and each set's policy.protect says how much it refuses. join installs
it too. It takes the right to write ValidatingAdmissionPolicies and their bindings, which the
hub's own accounts lack, and Kubernetes 1.30 or later. With --selector it works on the hub's
clusters, with the credentials in their Secrets; --context then names the hub.`,
		Example: `  crdfleet guard --all-contexts
  crdfleet guard --context prod-eu-1 --remove
  crdfleet guard --dry-run > guard.yaml`,
		Args: cobra.NoArgs,
		RunE: run.guard,
	}
	run.fleet.addTo(cmd, shortTimeout)
	cmd.Flags().BoolVar(&run.remove, "remove", false, "take the guard off")
	cmd.Flags().BoolVar(&run.dryRun, "dry-run", false, "print the YAML, and contact no cluster")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "remove")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "output")
	return cmd
}

type guardRun struct {
	fleet          fleetFlags
	remove, dryRun bool
}

func (r *guardRun) guard(cmd *cobra.Command, _ []string) error {
	if err := r.fleet.members.validate(cmd); err != nil {
		return err
	}
	if r.dryRun {
		_, err := io.WriteString(cmd.OutOrStdout(), guard.Manifest)
		return err
	}
	return r.fleet.run(cmd, func(ctx context.Context, chosen reach) fleetReport {
		change := guard.Install
		if r.remove {
			change = guard.Remove
		}
		result := report.Guarding{LeftOut: chosen.leftOut, Clusters: contexts.Each(chosen.targets, func(target contexts.Target) report.GuardedCluster {
			cfg, err := target.Config()
			if err == nil {
				err = change(ctx, cfg)
			}
			return report.NewGuardedCluster(target.Name, !r.remove, err)
		})}
		return result
	})
}
