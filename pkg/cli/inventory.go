package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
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
	cmd.Flags().BoolVar(&run.objects, "objects", false, "count the objects of each CRD")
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
	targets, err := r.targets(ctx, cmd)
	if err != nil {
		return err
	}

	found := inventory.New(readEach(ctx, targets, inventory.NewReader(patterns, r.objects)))
	if r.output.format.value == formatCSV {
		err = found.WriteCSV(cmd.OutOrStdout())
	} else {
		err = r.output.outputFlag.print(cmd.OutOrStdout(), inventoryView{Inventory: found, objects: r.objects, full: r.output.full})
	}
	if err != nil {
		return err
	}
	if len(found.Unread()) < len(targets) {
		for _, pattern := range patterns.Idle(found) {
			printNote(cmd, "%q matches no CRD of the clusters that were read; use a whole name, or * for any text", pattern)
		}
	}
	return inventoryGaps(found)
}

func (r *inventoryRun) targets(ctx context.Context, cmd *cobra.Command) ([]target, error) {
	if !r.members.chosen(cmd) {
		return r.contexts.targets()
	}
	hub, err := r.members.hub(&r.contexts)
	if err != nil {
		return nil, err
	}
	return r.members.targets(ctx, cmd, hub)
}

// readEach reads all targets at once. The reader bounds the memory that takes.
func readEach(ctx context.Context, targets []target, reader *inventory.Reader) []inventory.Reading {
	readings := make([]inventory.Reading, len(targets))
	var running sync.WaitGroup
	for i, target := range targets {
		running.Go(func() {
			reading := inventory.Reading{Cluster: target.name}
			cfg, err := target.config()
			if err == nil {
				reading.Sightings, err = reader.Read(ctx, cfg)
			}
			if err != nil {
				reading.Err = cmp.Or(context.Cause(ctx), err)
			}
			readings[i] = reading
		})
	}
	running.Wait()
	return readings
}

// inventoryGaps keeps a script from taking a part of the answer for all of it.
func inventoryGaps(found inventory.Inventory) error {
	var gaps []error
	var unread []string
	for _, cluster := range found.Unread() {
		unread = append(unread, cluster.Name)
	}
	if len(unread) > 0 {
		gaps = append(gaps, fmt.Errorf("could not read %s", excerpt.List(unread, inventoryListLimit)))
	}
	if failed := len(found.Uncounted()); failed > 0 {
		gaps = append(gaps, fmt.Errorf("%s of objects failed", excerpt.Count(failed, "count")))
	}
	return errors.Join(gaps...)
}
