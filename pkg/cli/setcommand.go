package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/internal/hubclient"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// setEdit changes the set that the first argument names, and says what it did.
type setEdit func(ctx context.Context, hub *hubclient.Client, args []string) (string, error)

// editsSet makes cmd one that edits the CRDSet named by its first argument.
func editsSet(cmd *cobra.Command, edit setEdit) *cobra.Command {
	var cluster contextFlags
	cluster.addOneTo(cmd)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		hub, err := cluster.hub()
		if err != nil {
			return err
		}
		done, err := edit(cmd.Context(), hub, args)
		if err == nil {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), terminal.Escape(args[0]+": "+done))
		}
		return err
	}
	return cmd
}
