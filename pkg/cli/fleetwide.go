package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"
)

// fleetFlags are those of a command that does one thing on each of some clusters.
type fleetFlags struct {
	contexts contextFlags
	members  memberFlags
	output   outputFlag
	timeout  timeoutFlag
}

// fleetReport says how each cluster has fared. Its error names those that failed.
type fleetReport interface {
	view
	Err() error
}

func (f *fleetFlags) addTo(cmd *cobra.Command, timeout time.Duration) {
	f.contexts.addManyTo(cmd)
	f.members.addTo(cmd)
	f.output.addTo(cmd)
	f.timeout.addTo(cmd, timeout)
}

// run does the work on the chosen clusters within the time limit, and prints its report.
func (f *fleetFlags) run(cmd *cobra.Command, work func(context.Context, reach) fleetReport) error {
	ctx, cancel, err := f.timeout.start(cmd.Context())
	if err != nil {
		return err
	}
	defer cancel()
	chosen, err := f.members.or(ctx, cmd, &f.contexts)
	if err != nil {
		return err
	}
	result := work(ctx, chosen)
	if err := f.output.print(cmd.OutOrStdout(), result); err != nil {
		return err
	}
	return result.Err()
}
