package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/internal/hubclient"
	"github.com/crdfleet/crdfleet/pkg/internal/view/status"
)

func newStatusCommand() *cobra.Command {
	var (
		cluster contextFlags
		output  outputFlag
		watch   bool
		full    bool
	)
	cmd := &cobra.Command{
		Use:   "status [SET]",
		Short: "Show the hub's sets and clusters",
		Long:  "Show the hub's sets and clusters and what needs attention, or one set on each of its clusters.",
		Example: `  crdfleet status
  crdfleet status gateway-api --watch`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			var only string
			if len(args) > 0 {
				only = args[0]
			}
			client, err := cluster.hub()
			if err != nil {
				return err
			}
			// A watch lists first too: it would retry a mistake for ever.
			sets, clusters, err := client.Objects(cmd.Context())
			if err != nil {
				return err
			}
			report := status.New(sets, clusters, only)
			if only != "" && len(report.Sets) == 0 {
				return hubclient.NoSetError(only)
			}
			reader := status.Reader{Full: full, Invocation: invocationOf(cmd)}
			if watch {
				return watchStatus(cmd, client, &output, only, reader)
			}
			reader.Now = time.Now()
			return output.print(cmd.OutOrStdout(), report.For(reader))
		},
	}
	cluster.addOneTo(cmd)
	output.addTo(cmd)
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "keep showing the status as it changes")
	cmd.Flags().BoolVar(&full, "full", false, "do not cut long lists short; JSON never does")
	return cmd
}
