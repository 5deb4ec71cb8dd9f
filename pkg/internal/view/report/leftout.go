package report

import (
	"fmt"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// LeftOut names the chosen members that a command did not work on, because they have
// an agent and the hub holds no credentials for them.
type LeftOut []string

// String returns a sentence, or "" if there are none.
func (l LeftOut) String() string {
	if len(l) == 0 {
		return ""
	}
	return fmt.Sprintf("Left out: %s with an agent (%s), which only a --context of your own reaches.", excerpt.Count(len(l), "member"), excerpt.List(l, keepClusters))
}

func (l LeftOut) describe(page *terminal.Page) { line(page, terminal.Yellow, "", l.String()) }
