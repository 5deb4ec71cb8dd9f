package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

func (r *rollout) countFailures() {
	deadline := defaultDeadline
	if r.Spec.ProgressDeadline != nil {
		deadline = r.Spec.ProgressDeadline.Duration
	}
	for _, c := range r.Clusters {
		if c.Absent || !r.has(c) || c.arrived() {
			continue
		}
		switch left := r.lastProgress(c).Add(deadline).Sub(r.Now); c.State {
		case v1alpha1.StateFailed, v1alpha1.StateBlocked:
			r.failures = append(r.failures, c.Name)
		case v1alpha1.StatePending, v1alpha1.StateProgressing, v1alpha1.StateHeld, v1alpha1.StateMigrating:
			if left <= 0 {
				r.failures = append(r.failures, c.Name)
			} else {
				r.recheck(left)
			}
		}
	}
	slices.Sort(r.failures)
}

// lastProgress returns when a cluster's deadline began to run. For one that has not
// reported, that is when it was last given something to report on.
func (r *rollout) lastProgress(c Cluster) time.Time {
	switch admitted := r.admitted[c.Name].Time; {
	case c.State != v1alpha1.StatePending:
		return c.LastProgress
	case r.Status.Since.Before(admitted):
		return admitted.Time
	}
	return r.Status.Since.Time
}

func (r *rollout) failed(c Cluster) bool {
	_, found := slices.BinarySearch(r.failures, c.Name)
	return found
}

func (r *rollout) halted() bool { return len(r.failures) > int(r.Spec.MaxFailures) }

// unrecovered returns the clusters that keep an earlier halt in force. A retry or
// an edit of the set has a failure checked again, and until the answer is in, it
// looks like any cluster at work.
func (r *rollout) unrecovered() []string {
	wasHalted := r.Last != nil && r.Last.Revision == r.Revision &&
		slices.ContainsFunc(r.Last.Waves, func(w v1alpha1.WaveStatus) bool { return w.State == v1alpha1.WaveHalted && w.Clusters > 0 })
	if !wasHalted {
		return nil
	}
	var names []string
	for _, c := range r.Clusters {
		well := c.arrived() || c.State == v1alpha1.StateMigrating && !r.failed(c)
		if r.has(c) && !c.Absent && !well {
			names = append(names, c.Name)
		}
	}
	if len(names) <= int(r.Spec.MaxFailures) {
		return nil
	}
	slices.Sort(names)
	return names
}

func (r *rollout) haltMessage(wave string) string {
	var named []string
	for _, c := range r.Clusters {
		if !r.failed(c) {
			continue
		}
		state := string(c.State)
		if c.State == v1alpha1.StatePending {
			state = "no report from its shard"
		} else if c.State != v1alpha1.StateFailed && c.State != v1alpha1.StateBlocked {
			state += " without progress"
		}
		named = append(named, fmt.Sprintf("%s (%s)", c.Name, state))
	}
	slices.Sort(named)
	return fmt.Sprintf("halted at wave %s by %s; maxFailures is %d", wave, excerpt.List(named, 10), r.Spec.MaxFailures)
}
