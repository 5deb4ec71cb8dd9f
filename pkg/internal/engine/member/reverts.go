package member

import (
	"fmt"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
)

const (
	maxRepairs   = 3
	revertWindow = 5 * time.Minute
	firstTruce   = time.Minute
	longestTruce = 30 * time.Minute
)

// reverts notices another controller that undoes every repair. Fighting it would
// flip the schema under users' feet, and keep the API server busy.
type reverts struct {
	// recent has the repairs of the last revertWindow.
	recent []repair
	// rival is who the truce is with.
	rival string
	truce time.Duration
	until time.Time
}

type repair struct {
	after string
	at    time.Time
}

// repaired notes a repair of what culprit did.
func (r *reverts) repaired(culprit string, now time.Time) {
	r.recent = slices.DeleteFunc(r.recent, func(p repair) bool { return now.Sub(p.at) > revertWindow })
	r.recent = append(r.recent, repair{after: culprit, at: now})
	count := 0
	for _, p := range r.recent {
		if p.after == culprit {
			count++
		}
	}
	// A rival that was at it again when the truce ended gets a longer one.
	relapse := culprit == r.rival && now.Sub(r.until) < revertWindow
	switch {
	case relapse:
		r.truce = min(2*r.truce, longestTruce)
	case count >= maxRepairs:
		r.truce = firstTruce
	default:
		return
	}
	r.rival, r.until = culprit, now.Add(r.truce)
}

// wait returns how long a change by culprit is left alone.
func (r *reverts) wait(culprit string, now time.Time) time.Duration {
	if culprit != r.rival {
		return 0
	}
	return max(r.until.Sub(now), 0)
}

// culprit names who last changed a CRD, as far as it shows.
func culprit(live *apiextensionsv1.CustomResourceDefinition) string {
	if live == nil {
		return "something that deletes it"
	}
	who, when := "an unknown writer", time.Time{}
	for _, entry := range live.ManagedFields {
		if entry.Manager != stamp.FieldManager && entry.Subresource == "" && entry.Time != nil && !entry.Time.Time.Before(when) {
			who, when = fmt.Sprintf("field manager %q", entry.Manager), entry.Time.Time
		}
	}
	return who
}
