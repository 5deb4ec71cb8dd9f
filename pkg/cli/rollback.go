package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/revision"
)

func newRollbackCommand() *cobra.Command {
	var to string
	cmd := editsSet(&cobra.Command{
		Use:   "rollback SET [--to REVISION]",
		Short: "Pin a set to an earlier revision",
		Long: `Pin a set to an earlier revision, until resume. A suspension ends with it.

The revision goes through the same waves and checks as any other, so a cluster
on which it would lose data stays as it is, Blocked.`,
		Example: "  crdfleet history gateway-api\n  crdfleet rollback gateway-api --to 7",
		Args:    cobra.ExactArgs(1),
	}, func(set *v1alpha1.CRDSet, _ []string) (string, error) {
		entry, err := rollbackTarget(set.Status.History, to)
		if err != nil {
			return "", err
		}
		set.Spec.PinnedRevision, set.Spec.Suspend = entry.Digest, false
		return fmt.Sprintf("pinned to revision %d (%s from %s); crdfleet resume follows the source again",
			entry.Number, excerpt.Digest(entry.Digest), shortOrigin(entry.Origin)), nil
	})
	cmd.Flags().StringVar(&to, "to", "", "a number from history, or the start of a digest or commit (default: the last earlier one that synced, else the one before)")
	return cmd
}

func rollbackTarget(history []v1alpha1.HistoryEntry, to string) (v1alpha1.HistoryEntry, error) {
	if to != "" {
		return revision.Find(history, to)
	}
	if len(history) < 2 {
		return v1alpha1.HistoryEntry{}, errors.New("it has no earlier revision")
	}
	if good, found := revision.LastGood(history); found {
		return good, nil
	}
	return history[1], nil
}
