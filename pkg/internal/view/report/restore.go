package report

import (
	"fmt"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// Restoration reports what became of saved values. Its JSON form is a contract with scripts.
type Restoration struct {
	DryRun   bool              `json:"dryRun"`
	Discard  bool              `json:"discard"`
	Clusters []RestoredCluster `json:"clusters"`
	LeftOut  LeftOut           `json:"leftOut,omitempty"`
}

// RestoredCluster is what became of them on one cluster.
type RestoredCluster struct {
	Name  string             `json:"name"`
	Error string             `json:"error,omitempty"`
	CRDs  []crdsync.Restored `json:"crds"`
}

// NewRestoredCluster reports what [crdsync.Restore] returned, less the CRDs with nothing saved.
func NewRestoredCluster(name string, results []crdsync.Restored, err error) RestoredCluster {
	c := RestoredCluster{Name: name, CRDs: []crdsync.Restored{}}
	for _, r := range results {
		if r.Objects+r.Left > 0 {
			c.CRDs = append(c.CRDs, r)
		}
	}
	if err != nil {
		c.Error = err.Error()
	}
	return c
}

// Err names the clusters on which anything failed.
func (r Restoration) Err() error {
	return unfinished(r.Clusters, func(c RestoredCluster) (string, bool) { return c.Name, c.Error != "" })
}

// Describe writes the report as text.
func (r Restoration) Describe(page *terminal.Page) {
	for _, cluster := range r.Clusters {
		line(page, terminal.Bold, "", cluster.Name+":")
		for _, crd := range cluster.CRDs {
			line(page, terminal.Plain, "  ", crd.CRD+": "+r.words(crd))
		}
		for cause := range strings.Lines(cluster.Error) {
			line(page, terminal.Red, "  ", strings.TrimSpace(cause))
		}
		if len(cluster.CRDs) == 0 && cluster.Error == "" {
			line(page, terminal.Faint, "  ", "no object has saved values")
		}
	}
	r.LeftOut.describe(page)
	if r.DryRun {
		line(page, terminal.Bold, "", "Nothing was written.")
	}
}

func (r Restoration) words(crd crdsync.Restored) string {
	discard, restore := "discarded", "restored"
	if r.DryRun {
		discard, restore = "would discard", "would restore"
	}
	if r.Discard {
		return discard + " the saved values of " + excerpt.Count(crd.Objects, "object")
	}
	text := fmt.Sprintf("%s %s in %s", restore, excerpt.Count(crd.Values, "value"), excerpt.Count(crd.Objects, "object"))
	if crd.Left > 0 {
		text += fmt.Sprintf("; %s left saved, whose field is set or is not in the schema", excerpt.Count(crd.Left, "value"))
	}
	return text
}
