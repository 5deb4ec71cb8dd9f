package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

func newAcknowledgeCommand() *cobra.Command {
	var cluster contextFlags
	cmd := &cobra.Command{
		Use:   "acknowledge CLUSTER ...",
		Short: "Take note that managed CRDs were deleted on a cluster",
		Long: `Take note that somebody deleted managed CRDs on a cluster, and their objects with them.

That takes the deletions out of status and ends their alert. It restores nothing.`,
		Example:           `  crdfleet acknowledge prod-eu-1 --context hub`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, names []string) error {
			hub, err := cluster.hub()
			if err != nil {
				return err
			}
			for _, name := range names {
				crds, err := hub.Acknowledge(cmd.Context(), name)
				if err != nil {
					return err
				}
				done := "no deletion to acknowledge"
				if len(crds) > 0 {
					done = "acknowledged the deletion of " + excerpt.List(crds, 10)
				}
				if _, err := fmt.Fprintln(cmd.OutOrStdout(), terminal.Escape(name+": "+done)); err != nil {
					return err
				}
			}
			return nil
		},
	}
	cluster.addOneTo(cmd)
	return cmd
}
