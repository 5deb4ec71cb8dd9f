package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/internal/hubclient"
)

func newResumeCommand() *cobra.Command {
	return editsSet(&cobra.Command{
		Use:   "resume SET",
		Short: "Have a set follow its source again, after suspend or rollback",
		Args:  cobra.ExactArgs(1),
	}, func(ctx context.Context, hub *hubclient.Client, args []string) (string, error) {
		return "follows its source", hub.Resume(ctx, args[0])
	})
}
