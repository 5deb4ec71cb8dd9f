package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/hubclient"
)

func newRollbackCommand() *cobra.Command {
	var to string
	cmd := editsSet(&cobra.Command{
		Use:   "rollback SET [--to REVISION]",
		Short: "Pin a set to an earlier revision",
		Long: `Pin a set to an earlier revision, until resume. A suspension ends with it. Run again, it goes further back.

The revision goes through the same waves and checks as any other, so a cluster
on which it would lose data stays as it is, Blocked.`,
		Example: "  crdfleet history gateway-api\n  crdfleet rollback gateway-api --to 7",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, hub *hubclient.Client, args []string) (string, error) {
		entry, err := hub.Rollback(ctx, args[0], to)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("pinned to revision %d (%s from %s); crdfleet resume follows the source again",
			entry.Number, excerpt.Digest(entry.Digest), excerpt.Origin(entry.Origin)), nil
	})
	cmd.Flags().StringVar(&to, "to", "", "a number from history, or the start of a digest or commit (default: the last earlier one that synced, else the one before)")
	return cmd
}
