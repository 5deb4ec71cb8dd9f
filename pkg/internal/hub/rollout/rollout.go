// Package rollout decides which cluster may have which revision. It is pure: its
// only memory is the status that it returned last, and it is told the time.
package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

const (
	// restWave is the wave of the clusters that no other selects.
	restWave = "*"

	defaultDeadline = 30 * time.Minute
	// maxAdmitted keeps the status small. The others follow as these begin.
	maxAdmitted = 250
)

// Cluster is one of the set's clusters.
type Cluster struct {
	Name   string
	Labels labels.Set
	// Absent clusters, unreachable or suspended, neither fail nor hold a wave.
	Absent bool
	// Applied is the last revision that the cluster began to write.
	Applied string
	// State is how the rollout's revision stands there, or Pending if the cluster
	// has not reported on it.
	State        v1alpha1.State
	LastProgress time.Time
	// InHold says that a Held cluster waits only for a cut-over.
	InHold bool
}

// arrived reports whether a cluster has come as far as a rollout takes it. A cut-over
// may be days away, and may wait for an operator that follows the last wave.
func (c Cluster) arrived() bool { return c.State == v1alpha1.StateSynced || c.InHold }

// Input is all that a decision depends on.
type Input struct {
	Spec     v1alpha1.Rollout
	Revision string
	// Annotations are the set's, and hold the approvals.
	Annotations map[string]string
	// Edited says that the set's spec has changed since Last, so that every cluster
	// has to report again.
	Edited bool
	// Paused admits nobody and passes no wave.
	Paused   bool
	Clusters []Cluster
	// Last is the Status of the decision before, or nil.
	Last *v1alpha1.RolloutStatus
	Now  time.Time
}

// Decision is the rollout's next position.
type Decision struct {
	Status *v1alpha1.RolloutStatus
	// Reason and Message say what the rollout waits for, if that is not just the
	// clusters' work. Stalled says that it will not go on without help.
	Reason, Message string
	Stalled         bool
	// RecheckAfter, if set, is when time alone changes the decision.
	RecheckAfter time.Duration
}

// rollout is the state of one decision.
type rollout struct {
	Input
	Decision
	// admitted has the admissions by cluster.
	admitted map[string]v1alpha1.Admission
	failures []string
}

// Decide moves the rollout on as far as it can go.
func Decide(in Input) Decision {
	r := &rollout{Input: in, admitted: map[string]v1alpha1.Admission{}}
	waves, err := r.waves()
	if err != nil {
		return Decision{Status: in.Last, Stalled: true, Reason: v1alpha1.ReasonInvalidSelector, Message: err.Error()}
	}
	r.Status = &v1alpha1.RolloutStatus{Revision: in.Revision, Since: r.nextSecond()}
	if in.Last != nil && in.Last.Revision == in.Revision && !in.Edited {
		r.Status.Since = cmp.Or(in.Last.Since, r.Status.Since)
	}
	r.carryAdmissions()
	r.countFailures()
	for i, w := range waves {
		r.advance(w, i == 0)
		r.Status.Waves = append(r.Status.Waves, w.status)
	}
	r.Status.Admitted = slices.SortedFunc(maps.Values(r.admitted), func(a, b v1alpha1.Admission) int { return cmp.Compare(a.Cluster, b.Cluster) })
	return r.Decision
}

// Target returns the revision that a cluster is to have under a rollout: the one
// that it is admitted to, else its own, which may be none.
func Target(status *v1alpha1.RolloutStatus, cluster, applied string) string {
	if status != nil {
		if i := slices.IndexFunc(status.Admitted, func(a v1alpha1.Admission) bool { return a.Cluster == cluster }); i >= 0 {
			return status.Admitted[i].Revision
		}
	}
	return applied
}

// carryAdmissions keeps the admissions to this revision that are still unused. An
// absent cluster loses its place, so that many cannot come back at once.
func (r *rollout) carryAdmissions() {
	if r.Last == nil || r.Last.Revision != r.Revision {
		return
	}
	before := map[string]v1alpha1.Admission{}
	for _, a := range r.Last.Admitted {
		a.Time = cmp.Or(a.Time, r.nextSecond())
		before[a.Cluster] = a
	}
	for _, c := range r.Clusters {
		if a, ok := before[c.Name]; ok && a.Revision != c.Applied && !c.Absent {
			r.admitted[c.Name] = a
		}
	}
}

// has reports whether a cluster has the revision, or has been let in.
func (r *rollout) has(c Cluster) bool {
	return c.Applied == r.Revision || r.admitted[c.Name].Revision == r.Revision
}

// nextSecond is now, for a status. That keeps whole seconds, and no soak or deadline
// may come out short.
func (r *rollout) nextSecond() *metav1.Time {
	return new(metav1.NewTime(r.Now.Add(time.Second - 1).Truncate(time.Second)))
}

func (r *rollout) recheck(after time.Duration) {
	if r.RecheckAfter == 0 || after < r.RecheckAfter {
		r.RecheckAfter = after
	}
}

// waves sorts the clusters into the waves, and recalls where each wave stood.
func (r *rollout) waves() ([]*wave, error) {
	var waves []*wave
	left := slices.SortedFunc(slices.Values(r.Clusters), func(a, b Cluster) int { return cmp.Compare(a.Name, b.Name) })
	for _, spec := range append(slices.Clone(r.Spec.Waves), v1alpha1.Wave{Name: restWave}) {
		selector, err := metav1.LabelSelectorAsSelector(&spec.ClusterSelector)
		if err != nil {
			return nil, fmt.Errorf("the clusterSelector of wave %s: %w", spec.Name, err)
		}
		w := &wave{Wave: spec}
		left = slices.DeleteFunc(left, func(c Cluster) bool {
			selected := selector.Matches(c.Labels)
			if selected {
				w.clusters = append(w.clusters, c)
			}
			return selected
		})
		r.recall(w)
		waves = append(waves, w)
	}
	return waves, nil
}
