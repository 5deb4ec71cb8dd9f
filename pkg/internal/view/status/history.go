package status

import (
	"cmp"
	"time"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// History has the newest revision first.
type History struct {
	Pinned    string                  `json:"pinned,omitempty"`
	Revisions []v1alpha1.HistoryEntry `json:"revisions"`
}

// NewHistory returns a set's history.
func NewHistory(set *v1alpha1.CRDSet) History {
	return History{Pinned: set.Spec.PinnedRevision, Revisions: append([]v1alpha1.HistoryEntry{}, set.Status.History...)}
}

// Describe writes the history for people.
func (h History) Describe(page *terminal.Page) {
	if len(h.Revisions) == 0 {
		page.Line(terminal.Plainf("The set has had no revision yet."))
		return
	}
	var rows [][]terminal.Text
	for _, e := range h.Revisions {
		outcome := string(e.Outcome)
		if e.Digest == h.Pinned {
			outcome += " (pinned)"
		}
		rows = append(rows, []terminal.Text{
			terminal.Plainf("%d", e.Number), terminal.Plainf("%s", excerpt.Digest(e.Digest)), terminal.Plainf("%s", excerpt.Origin(e.Origin)),
			terminal.Plainf("%s", e.Time.UTC().Format(time.RFC3339)), terminal.Plainf("%s", outcome), terminal.Plainf("%s", cmp.Or(e.ChangeCause, absent)),
		})
	}
	page.Table([]string{"REVISION", "DIGEST", "ORIGIN", "TIME", "OUTCOME", "CHANGE-CAUSE"}, rows)
}
