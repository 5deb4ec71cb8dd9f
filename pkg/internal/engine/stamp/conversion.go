package stamp

import (
	"encoding/json"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// Departure is what a CRD remembers of one conversion of its objects. With the
// objects' own annotations, it is all that an undo needs.
type Departure struct {
	// ID is that of its entry in each object's annotation.
	ID string `json:"id"`
	// Digest is that of the manifest which it left behind, if that is known. From is a
	// hash of that schema, and To of the one that it led to.
	Digest string `json:"digest,omitempty"`
	From   string `json:"from"`
	To     string `json:"to,omitempty"`
	// Rules has the IDs of those that it ran, and Undid of those that it took back.
	Rules []string `json:"rules,omitempty"`
	Undid []string `json:"undid,omitempty"`
	// Sources are the fields that it reads, and Targets those that it writes.
	Sources []fieldpath.Path `json:"sources,omitempty"`
	Targets []fieldpath.Path `json:"targets,omitempty"`
	// InPlace says that it replaces values.
	InPlace bool `json:"inPlace,omitempty"`

	// The rest goes when it ends. Stage is how far it has come, Fresh has the fields that it
	// has added to the schema, Defaults those that its sources had, and Epoch counts the
	// times that somebody has taken its sources out.
	Epoch    int                                `json:"epoch,omitempty"`
	Stage    string                             `json:"stage,omitempty"`
	Fresh    []fieldpath.Path                   `json:"fresh,omitempty"`
	Defaults map[fieldpath.Path]json.RawMessage `json:"defaults,omitempty"`
}
