package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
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
			hub, err := newHubClient(&cluster)
			if err != nil {
				return err
			}
			set, err := hub.set(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return output.print(cmd.OutOrStdout(), history{
				Pinned: set.Spec.PinnedRevision, Revisions: append([]v1alpha1.HistoryEntry{}, set.Status.History...),
			})
		},
	}
	cluster.addOneTo(cmd)
	output.addTo(cmd)
	return cmd
}

// history has the newest revision first.
type history struct {
	Pinned    string                  `json:"pinned,omitempty"`
	Revisions []v1alpha1.HistoryEntry `json:"revisions"`
}

func (h history) describe(page *terminal.Page) {
	if len(h.Revisions) == 0 {
		page.Line(plain("The set has had no revision yet."))
		return
	}
	var rows [][]terminal.Text
	for _, e := range h.Revisions {
		outcome := string(e.Outcome)
		if e.Digest == h.Pinned {
			outcome += " (pinned)"
		}
		rows = append(rows, []terminal.Text{
			plain("%d", e.Number), plain("%s", excerpt.Digest(e.Digest)), plain("%s", shortOrigin(e.Origin)),
			plain("%s", e.Time.UTC().Format(time.RFC3339)), plain("%s", outcome), plain("%s", cmp.Or(e.ChangeCause, absent)),
		})
	}
	page.Table([]string{"REVISION", "DIGEST", "ORIGIN", "TIME", "OUTCOME", "CHANGE-CAUSE"}, rows)
}
