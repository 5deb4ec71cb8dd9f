package cli

import (
	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/internal/view/status"
)

func newHistoryCommand() *cobra.Command {
	var (
		cluster contextFlags
		output  outputFlag
	)
	cmd := &cobra.Command{
		Use:               "history SET",
		Short:             "Show a set's last revisions",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			hub, err := cluster.hub()
			if err != nil {
				return err
			}
			set, err := hub.Set(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return output.print(cmd.OutOrStdout(), status.NewHistory(set))
		},
	}
	cluster.addOneTo(cmd)
	output.addTo(cmd)
	return cmd
}
