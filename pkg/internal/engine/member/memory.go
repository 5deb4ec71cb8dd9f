package member

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
)

// memory is what passes remember of one CRD. Forgetting it costs only time.
type memory struct {
	// delivered is the digest that was last seen in place under the set's stamp.
	delivered string
	journey   journey
	reverts   reverts
}

// journey is what has been learned on the way to one digest.
type journey struct {
	uid    types.UID
	digest string
	facts  plan.Facts
	// generation has been the CRD's since at least since, by this process's
	// monotonic clock, which no other clock's error can shorten.
	generation int64
	since      time.Time
	// webhookFailed says that this generation's conversion webhook was tried in vain.
	webhookFailed bool
}

// saw notes a CRD's generation, and reports whether it is news.
func (j *journey) saw(uid types.UID, digest string, generation int64) bool {
	if j.uid != uid || j.digest != digest {
		*j = journey{uid: uid, digest: digest}
	}
	if j.generation == generation {
		return false
	}
	j.generation, j.since, j.facts.Converts, j.webhookFailed = generation, time.Now(), false, false
	return true
}

// untilQuiet returns how much of a settling time is left.
func (j *journey) untilQuiet(settle time.Duration) time.Duration {
	return settle - time.Since(j.since)
}
