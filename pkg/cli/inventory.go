package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/internal/view/inventory"
)

const formatCSV = "csv"

func newInventoryCommand() *cobra.Command {
	var run inventoryRun
	cmd := &cobra.Command{
		Use:   "inventory [PATTERN ...] [--context NAME ... | --all-contexts | --selector LABELS]",
		Short: "Show which version of each CRD runs where",
		Long: `Show which version of each CRD runs where, whoever installed it.

A pattern is a CRD's name, with * for any text. Clusters with the same content are shown as one.
It needs only the rights to list and get CRDs, and with --objects to list their objects.
With --selector it reads the hub's clusters, whose Secrets it gets with your own rights;
--context then names the hub.`,
		Example: `  crdfleet inventory --all-contexts
  crdfleet inventory '*.cert-manager.io' --selector env=prod --objects -o csv`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return run.take(cmd, args) },
	}
	run.contexts.addManyTo(cmd)
	run.members.addTo(cmd)
	run.output.addTo(cmd, formatCSV)
	run.timeout.addTo(cmd, shortTimeout)
	cmd.Flags().BoolVar(&run.objects, "objects", false, "count the objects of each CRD, and those that are invalid under its schema")
	return cmd
}

type inventoryRun struct {
	contexts contextFlags
	members  memberFlags
	output   reportFlags
	timeout  timeoutFlag
	objects  bool
}

func (r *inventoryRun) take(cmd *cobra.Command, patterns inventory.Patterns) error {
	if err := errors.Join(patterns.Validate(), r.members.validate(cmd)); err != nil {
		return err
	}
	ctx, cancel, err := r.timeout.start(cmd.Context())
	if err != nil {
		return err
	}
	defer cancel()
	targets, err := r.members.or(ctx, cmd, &r.contexts)
	if err != nil {
		return err
	}

	found := inventory.Take(ctx, targets, patterns, r.objects)
	if r.output.format.value == formatCSV {
		err = found.WriteCSV(cmd.OutOrStdout())
	} else {
		err = r.output.outputFlag.print(cmd.OutOrStdout(), inventory.Table{Inventory: found, Objects: r.objects, Full: r.output.full})
	}
	if err != nil {
		return err
	}
	if len(found.Unread()) < len(targets) {
		for _, pattern := range patterns.Idle(found) {
			printNote(cmd, "%q matches no CRD of the clusters that were read; use a whole name, or * for any text", pattern)
		}
	}
	return found.Gaps()
}
