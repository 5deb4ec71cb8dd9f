package member

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
)

// pacer spaces out the passes that no watch event will prompt.
type pacer struct {
	state v1alpha1.State
	delay time.Duration
}

// next returns the wait before the pass after result, or zero if none is needed.
// The wait doubles for as long as the state stays the same.
func (p *pacer) next(result Result) time.Duration {
	first, longest := recheckRange(CRD{Err: result.Err})
	for _, crd := range result.CRDs {
		f, l := recheckRange(crd)
		if l > 0 && (longest == 0 || l < longest) {
			first, longest = f, l
		}
	}
	delay := min(max(p.delay, first), longest)
	// A retry that is under way is no news, so the wait after it goes on growing.
	if !result.Busy {
		if result.State != p.state {
			p.state, p.delay = result.State, 0
		}
		p.delay = min(max(2*p.delay, first), longest)
		delay = p.delay
	}
	next := wait.Jitter(delay, 0.2)
	for _, crd := range result.CRDs {
		if crd.Recheck > 0 && (next == 0 || crd.Recheck < next) {
			next = crd.Recheck
		}
	}
	return next
}

func recheckRange(crd CRD) (first, longest time.Duration) {
	switch {
	case lostRace(crd.Err):
		return 20 * time.Millisecond, 2 * time.Second
	case apierrors.IsForbidden(crd.Err):
		return 500 * time.Millisecond, 10 * time.Second
	case crd.Err != nil:
		return 500 * time.Millisecond, 30 * time.Second
	case crd.State == v1alpha1.StateHeld:
		return 500 * time.Millisecond, 10 * time.Second
	case crd.State == v1alpha1.StateBlocked, crd.Cause == plan.Terminating, crd.Cause == plan.TerminatingUnwatched,
		(crd.Cause == plan.NotEmpty || crd.Cause == plan.MayBeWanted) && crd.Wrote == "":
		return time.Second, time.Minute
	}
	return 0, 0
}
