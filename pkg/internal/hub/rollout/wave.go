package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// shortestDigest is how much of a digest an approval has to spell out.
const shortestDigest = 12

type wave struct {
	v1alpha1.Wave
	clusters []Cluster
	status   v1alpha1.WaveStatus
}

// recall starts a wave's status from the last one. A new revision starts every
// wave again.
func (r *rollout) recall(w *wave) {
	w.status = v1alpha1.WaveStatus{Name: w.Name, State: v1alpha1.WavePending, Clusters: int32(len(w.clusters))}
	for _, c := range w.clusters {
		if c.State == v1alpha1.StateSynced {
			w.status.Synced++
		}
	}
	var last []v1alpha1.WaveStatus
	if r.Last != nil {
		last = r.Last.Waves
	}
	i := slices.IndexFunc(last, func(s v1alpha1.WaveStatus) bool { return s.Name == w.Name })
	switch {
	case i >= 0 && r.Last.Revision == r.Revision:
		w.status.State, w.status.Revision, w.status.SoakingSince = last[i].State, last[i].Revision, last[i].SoakingSince
	case i >= 0:
		w.status.Revision = last[i].Revision
	case len(w.clusters) > 0:
		// A wave that was added or renamed has what its clusters have. But a new name
		// is no way around the soak of a rollout under way.
		own := w.clusters[0].Applied
		alike := !slices.ContainsFunc(w.clusters, func(c Cluster) bool { return c.Applied != own })
		if alike && (r.Last == nil || own != r.Revision) {
			w.status.Revision = own
		}
	}
}

// advance decides on one wave, after all that come before it.
func (r *rollout) advance(w *wave, first bool) {
	switch {
	case w.status.State == v1alpha1.WavePassed:
		r.admit(w) // Those that were away, or have joined since.
	case r.Status.Wave != "":
		w.status.State, w.status.SoakingSince = v1alpha1.WavePending, nil
	case len(w.clusters) == 0 && !first:
		w.status.State = v1alpha1.WaveSkipped
		if r.approved(w) {
			w.status.Revision = r.Revision
		}
	default:
		if r.run(w); w.status.State != v1alpha1.WavePassed {
			r.Status.Wave = w.Name
		}
	}
	r.admitNewcomers(w)
}

// run works on the wave whose turn it is.
func (r *rollout) run(w *wave) {
	soakingSince := w.status.SoakingSince
	w.status.State, w.status.SoakingSince = v1alpha1.WaveProgressing, nil
	present := slices.DeleteFunc(slices.Clone(w.clusters), func(c Cluster) bool { return c.Absent || r.failed(c) })
	waiting := slices.ContainsFunc(present, func(c Cluster) bool { return !r.has(c) })

	switch unrecovered := r.unrecovered(); {
	case len(w.clusters) == 0:
		w.status.State = v1alpha1.WaveHalted
		r.Stalled, r.Reason, r.Message = true, v1alpha1.ReasonEmptyWave, fmt.Sprintf("the first wave, %s, selects none of the set's clusters", w.Name)
	case r.halted():
		w.status.State = v1alpha1.WaveHalted
		r.Stalled, r.Reason, r.Message = true, v1alpha1.ReasonHalted, r.haltMessage(w.Name)
	case len(unrecovered) > 0:
		// Not Stalled: the edit may be the very one that mends them.
		w.status.State = v1alpha1.WaveHalted
		r.Reason = string(v1alpha1.StateProgressing)
		r.Message = fmt.Sprintf("wave %s stays halted until it has a good result from %s", w.Name, excerpt.List(unrecovered, 10))
	case waiting && !r.approved(w):
		w.status.State = v1alpha1.WaveAwaitingApproval
		r.Reason, r.Message = v1alpha1.ReasonAwaitingApproval, fmt.Sprintf("wave %s awaits approval", w.Name)
	case waiting:
		r.admit(w)
	case len(present) == 0:
		r.Reason, r.Message = string(v1alpha1.StatePending), fmt.Sprintf("wave %s has no cluster that is reachable and well", w.Name)
	default:
		r.soak(w, present, soakingSince)
	}
}

// soak passes a wave that has been Synced, or in Hold, for long enough.
func (r *rollout) soak(w *wave, present []Cluster, since *metav1.Time) {
	for _, c := range present {
		switch {
		case c.arrived():
		case c.Applied == r.Revision && (c.State == v1alpha1.StateProgressing || c.State == v1alpha1.StatePending):
			// A recheck or a repair does not start the soak again.
			w.status.SoakingSince = since
			return
		default:
			return
		}
	}
	// A wave that has passed this revision before has soaked in it.
	if w.Soak != nil && w.Soak.Duration > 0 && w.status.Revision != r.Revision {
		since = cmp.Or(since, r.nextSecond())
		w.status.SoakingSince = since
		if left := since.Add(w.Soak.Duration).Sub(r.Now); left > 0 {
			w.status.State = v1alpha1.WaveSoaking
			r.Reason = v1alpha1.ReasonSoaking
			r.Message = fmt.Sprintf("wave %s soaks until %s", w.Name, since.Add(w.Soak.Duration).UTC().Format(time.RFC3339))
			r.recheck(left)
			return
		}
	}
	if !r.Paused {
		w.status.State, w.status.Revision, w.status.SoakingSince = v1alpha1.WavePassed, r.Revision, nil
	}
}

// admit lets in as many of a wave's clusters as its bound has room for. A failure
// that is tolerated gives up its place.
func (r *rollout) admit(w *wave) {
	room := len(w.clusters)
	if w.MaxConcurrent != nil {
		bound, _ := intstr.GetScaledValueFromIntOrPercent(w.MaxConcurrent, len(w.clusters), false)
		room = max(bound, 1)
	}
	for _, c := range w.clusters {
		if r.has(c) && !c.Absent && !c.arrived() && (!r.failed(c) || r.halted()) {
			room--
		}
	}
	for _, c := range w.clusters {
		if room > 0 && !r.has(c) && r.let(c, r.Revision) {
			room--
		}
	}
}

// admitNewcomers gives a cluster that has nothing what its wave has, while the
// wave waits. After a rollback, that may be the very revision that it waits for.
func (r *rollout) admitNewcomers(w *wave) {
	waits := w.status.State == v1alpha1.WavePending || w.status.State == v1alpha1.WaveAwaitingApproval
	if w.status.Revision == "" || w.status.Revision == r.Revision && !waits {
		return
	}
	for _, c := range w.clusters {
		if c.Applied == "" && r.admitted[c.Name].Revision == "" {
			r.let(c, w.status.Revision)
		}
	}
}

func (r *rollout) let(c Cluster, revision string) bool {
	if r.Paused || c.Absent || len(r.admitted) >= maxAdmitted && r.admitted[c.Name].Revision == "" {
		return false
	}
	r.admitted[c.Name] = v1alpha1.Admission{Cluster: c.Name, Revision: revision, Time: r.nextSecond()}
	return true
}

func (r *rollout) approved(w *wave) bool {
	given := strings.TrimPrefix(r.Annotations[v1alpha1.AnnotationApprovePrefix+w.Name], "sha256:")
	return !w.Approval || len(given) >= shortestDigest && strings.HasPrefix(strings.TrimPrefix(r.Revision, "sha256:"), given)
}
