package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// setEdit changes a set, and says what it did. args are those after the set's name.
type setEdit func(set *v1alpha1.CRDSet, args []string) (string, error)

// editsSet makes cmd one that edits the CRDSet named by its first argument.
func editsSet(cmd *cobra.Command, edit setEdit) *cobra.Command {
	var cluster contextFlags
	cluster.addOneTo(cmd)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		hub, err := newHubClient(&cluster)
		if err != nil {
			return err
		}
		var done string
		// The edit may rest on the set's status, which the hub changes all the time.
		err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
			before, err := hub.set(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			after := before.DeepCopy()
			if done, err = edit(after, args[1:]); err != nil {
				return fmt.Errorf("set %s: %w", after.Name, err)
			}
			patch, err := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}).Data(after)
			if err != nil {
				return err
			}
			return hub.rest.Patch(types.MergePatchType).Resource(resourceSets).Name(after.Name).Body(patch).Timeout(requestTimeout).Do(cmd.Context()).Error()
		})
		if err == nil {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), terminal.Escape(args[0]+": "+done))
		}
		return err
	}
	return cmd
}
