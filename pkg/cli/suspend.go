package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/internal/hubclient"
)

func newSuspendCommand() *cobra.Command {
	return editsSet(&cobra.Command{
		Use:   "suspend SET",
		Short: "Stop a set from reading its source and writing to clusters",
		Long:  "Stop a set from reading its source and writing to clusters, until resume. Drift is still reported.",
		Args:  cobra.ExactArgs(1),
	}, func(ctx context.Context, hub *hubclient.Client, args []string) (string, error) {
		return "suspended", hub.Suspend(ctx, args[0])
	})
}
