package revision

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source"
)

// SourceHash stands for all in a set's spec that decides what its revisions hold.
func SourceHash(set *v1alpha1.CRDSet) string {
	spec := source.SpecOf(set)
	spec.Interval = nil
	encoded, _ := json.Marshal(spec)
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}
