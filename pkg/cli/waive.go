package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/internal/hubclient"
)

func newWaiveCommand() *cobra.Command {
	var reason string
	cmd := editsSet(&cobra.Command{
		Use:   "waive SET ID...",
		Short: "Let findings through, on every cluster of a set",
		Long: `Add findings' IDs to a set's waivers, so that they block none of its clusters.

If the set is applied from Git, put the waivers there instead.`,
		Example: `  crdfleet waive gateway-api c41f09be27 --reason "Nothing reads it."`,
		Args:    cobra.MinimumNArgs(2),
	}, func(ctx context.Context, hub *hubclient.Client, args []string) (string, error) {
		return "has a waiver for " + strings.Join(args[1:], ", "), hub.Waive(ctx, args[0], args[1:], reason)
	})
	cmd.Flags().StringVar(&reason, "reason", "", "why the risk is acceptable")
	return cmd
}
