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
		Long: `Have a set follow its source again, after suspend or rollback.

A set that is both suspended and pinned stays pinned, until you resume it a second time.`,
		Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, hub *hubclient.Client, args []string) (string, error) {
		pin, err := hub.Resume(ctx, args[0])
		if pin != "" {
			return "is no longer suspended, but still pinned; crdfleet resume once more follows the source", err
		}
		return "follows its source", err
	})
}
