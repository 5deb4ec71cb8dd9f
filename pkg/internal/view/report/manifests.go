package report

import (
	"fmt"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// Manifests says how much of the users' own files a check has judged.
type Manifests struct {
	Judged int `json:"judged"`
	// Patches counts those of them that are only a part of an object.
	Patches int `json:"patches,omitempty"`
	// Notes name what was not judged, and why.
	Notes []string `json:"notes,omitempty"`
}

// String gives the counts as a clause.
func (m Manifests) String() string {
	text := "judged " + excerpt.Count(m.Judged, "manifest")
	if m.Patches > 0 {
		text += fmt.Sprintf(", %d of them only as patches", m.Patches)
	}
	return text
}
