package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/hubclient"
)

func newApproveCommand() *cobra.Command {
	var reviewed string
	cmd := editsSet(&cobra.Command{
		Use:     "approve SET WAVE",
		Short:   "Let a set's present revision into a wave",
		Long:    "Let a set's present revision into a wave that needs approval. The next revision needs its own.",
		Example: "  crdfleet approve gateway-api prod --revision 3f9c2a71d0c4",
		Args:    cobra.ExactArgs(2),
	}, func(ctx context.Context, hub *hubclient.Client, args []string) (string, error) {
		approved, err := hub.Approve(ctx, args[0], args[1], reviewed)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("revision %s from %s is approved for wave %s", excerpt.Digest(approved.Digest), excerpt.Origin(approved.Origin), args[1]), nil
	})
	cmd.Flags().StringVar(&reviewed, "revision", "", "the revision that you reviewed, which has to be the present one; needed if that has overtaken an unfinished one")
	return cmd
}
