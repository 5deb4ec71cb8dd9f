package rollout

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

func digest(n int) string { return fmt.Sprintf("sha256:%012d%052d", n, 0) }

func ringWave(ring int) v1alpha1.Wave {
	return v1alpha1.Wave{Name: fmt.Sprint("w", ring), ClusterSelector: metav1.LabelSelector{MatchLabels: map[string]string{"ring": strconv.Itoa(ring)}}}
}

// world is a fleet that follows the decisions, and a referee that keeps its own
// account of what the rules allow.
type world struct {
	Input
	t         *rapid.T
	revisions int
	// passed has the revisions that each wave has passed, the latest last.
	passed map[int][]string
	// through has the waves that have passed the present revision.
	through map[int]bool
	// syncedSince is when each wave last came to be all Synced.
	syncedSince map[int]time.Time
	// committed is when the present revision came, and admitted when each cluster was last let in.
	committed time.Time
	admitted  map[string]time.Time
}

func ringOf(c Cluster) int {
	ring, _ := strconv.Atoi(c.Labels["ring"])
	return ring
}

// spec returns a wave's rules. The ring after the last wave is the unselected rest.
func (w *world) spec(ring int) v1alpha1.Wave {
	return append(slices.Clone(w.Spec.Waves), v1alpha1.Wave{})[ring]
}

func (w *world) members(ring int) []Cluster {
	return slices.DeleteFunc(slices.Clone(w.Clusters), func(c Cluster) bool { return ringOf(c) != ring })
}

func (w *world) failing(c Cluster) bool {
	stuck := c.State == v1alpha1.StateProgressing && !w.Now.Before(c.LastProgress.Add(defaultDeadline))
	asked := w.committed
	if c.Applied != w.Revision {
		asked = w.admitted[c.Name]
	}
	silent := c.State == v1alpha1.StatePending && w.Now.Sub(asked) > defaultDeadline
	return !c.Absent && Target(w.Last, c.Name, c.Applied) == w.Revision && (stuck || silent || c.State == v1alpha1.StateFailed || c.State == v1alpha1.StateBlocked)
}

func (w *world) decide() {
	failures := 0
	failing := map[string]bool{}
	for _, c := range w.Clusters {
		if failing[c.Name] = w.failing(c); failing[c.Name] {
			failures++
		}
	}
	halted := failures > int(w.Spec.MaxFailures)
	next := Decide(w.Input).Status

	open := false // an earlier wave has not passed
	for ring, status := range next.Waves {
		spec, members := w.spec(ring), w.members(ring)
		waits := status.State == v1alpha1.WavePending || status.State == v1alpha1.WaveAwaitingApproval
		synced, unfinished, changing, entered := 0, 0, 0, 0
		for _, c := range members {
			before, after := Target(w.Last, c.Name, c.Applied), Target(next, c.Name, c.Applied)
			if after != before {
				w.admitted[c.Name] = w.Now
			}
			switch {
			case after == before, after == c.Applied:
			case c.Applied == "" && waits && !w.Paused && slices.Contains(w.passed[ring], after):
			case after == w.Revision:
				entered++
			case c.Applied != "" || !slices.Contains(w.passed[ring], after):
				w.t.Fatalf("%s was given %s, which is neither its own nor its wave's", c.Name, after)
			}
			switch {
			case c.Absent || failing[c.Name]:
			case c.State == v1alpha1.StateSynced:
				synced++
			default:
				if unfinished++; after == w.Revision {
					changing++
				}
			}
		}

		approved := !spec.Approval || w.Annotations[v1alpha1.AnnotationApprovePrefix+spec.Name] == w.Revision
		if entered > 0 && (w.Paused || !w.through[ring] && (open || halted || !approved)) {
			w.t.Fatalf("wave %d got the revision: paused %t, earlier wave open %t, halted %t, approved %t", ring, w.Paused, open, halted, approved)
		}
		if spec.MaxConcurrent != nil && entered > 0 {
			bound := spec.MaxConcurrent.IntValue()
			if spec.MaxConcurrent.Type == intstr.String {
				bound = max(len(members)/2, 1)
			}
			if changing > bound {
				w.t.Fatalf("%d clusters of wave %d are changing, over the bound of %d", changing, ring, bound)
			}
		}

		if _, since := w.syncedSince[ring]; !since && synced > 0 && unfinished == 0 {
			w.syncedSince[ring] = w.Now
		}
		if status.State == v1alpha1.WavePassed && !w.through[ring] {
			soaked := spec.Soak == nil || slices.Contains(w.passed[ring], w.Revision) || w.Now.Sub(w.syncedSince[ring]) >= spec.Soak.Duration
			if open || halted || synced == 0 || unfinished > 0 || !soaked {
				w.t.Fatalf("wave %d passed: open %t, halted %t, %d synced, %d not, soaked %t", ring, open, halted, synced, unfinished, soaked)
			}
			w.through[ring] = true
		}
		if skipped := len(members) == 0 && ring > 0; w.through[ring] || skipped && !open && approved {
			w.passed[ring] = append(w.passed[ring], w.Revision)
		} else if !skipped {
			open = true
		}
	}
	w.Last = next
}

// work has a cluster act on its target, and end in state.
func (w *world) work(c *Cluster, state v1alpha1.State) {
	target := Target(w.Last, c.Name, c.Applied)
	if c.Absent || target == "" {
		return
	}
	if state != v1alpha1.StateBlocked {
		c.Applied = target
	}
	if target != w.Revision {
		state = v1alpha1.StatePending
	}
	c.State, c.LastProgress = state, w.Now
}

func (w *world) join(ring int) {
	w.Clusters = append(w.Clusters, Cluster{Name: fmt.Sprint("c", len(w.Clusters)), Labels: labels.Set{"ring": strconv.Itoa(ring)}, State: v1alpha1.StatePending})
}

func (w *world) commit(revision string) {
	if revision == w.Revision {
		return
	}
	w.Revision, w.through, w.syncedSince = revision, map[int]bool{}, map[int]time.Time{}
	w.committed = w.Now
	for i := range w.Clusters {
		w.Clusters[i].State = v1alpha1.StatePending
	}
	// The hub decides in the same write that names the revision.
	if w.Last != nil {
		w.Last = w.Last.DeepCopy()
		w.Last.Admitted = nil
	}
	w.decide()
}

func (w *world) approve(wave v1alpha1.Wave) {
	w.Annotations[v1alpha1.AnnotationApprovePrefix+wave.Name] = w.Revision
}

func newWorld(t *rapid.T) *world {
	w := &world{t: t, passed: map[int][]string{}, admitted: map[string]time.Time{}}
	w.Now, w.Annotations = time.Unix(1e9, 5e8), map[string]string{}
	w.Spec.MaxFailures = rapid.Int32Range(0, 2).Draw(t, "maxFailures")
	for ring := range rapid.IntRange(1, 3).Draw(t, "waves") {
		wave := ringWave(ring)
		wave.Approval = rapid.IntRange(0, 3).Draw(t, "approval") == 3
		wave.MaxConcurrent = rapid.SampledFrom([]*intstr.IntOrString{nil, new(intstr.FromInt(1)), new(intstr.FromInt(2)), new(intstr.FromString("50%"))}).Draw(t, "bound")
		wave.Soak = rapid.SampledFrom([]*metav1.Duration{nil, {Duration: 10 * time.Minute}}).Draw(t, "soak")
		w.Spec.Waves = append(w.Spec.Waves, wave)
	}
	for _, ring := range rapid.SliceOfN(rapid.IntRange(0, len(w.Spec.Waves)), 1, 8).Draw(t, "clusters") {
		w.join(ring)
	}
	w.commit(digest(0))
	return w
}

func TestNoClusterGetsARevisionBeforeItsWaveAndNoBoundIsPassed(t *testing.T) {
	for range 10 {
		rapid.Check(t, func(t *rapid.T) {
			w := newWorld(t)
			pick := func() *Cluster { return &w.Clusters[rapid.IntRange(0, len(w.Clusters)-1).Draw(t, "cluster")] }
			syncAll := func(*rapid.T) {
				for i := range w.Clusters {
					w.work(&w.Clusters[i], v1alpha1.StateSynced)
				}
				w.decide()
			}
			states := rapid.SampledFrom([]v1alpha1.State{v1alpha1.StateSynced, v1alpha1.StateProgressing, v1alpha1.StateFailed, v1alpha1.StateBlocked})
			t.Repeat(map[string]func(*rapid.T){
				"decide":    func(*rapid.T) { w.decide() },
				"sync all":  syncAll,
				"and again": syncAll,
				"work":      func(t *rapid.T) { w.work(pick(), states.Draw(t, "state")) },
				"flap":      func(*rapid.T) { c := pick(); c.Absent, c.State = !c.Absent, v1alpha1.StatePending },
				"join":      func(t *rapid.T) { w.join(rapid.IntRange(0, len(w.Spec.Waves)).Draw(t, "ring")) },
				"commit":    func(*rapid.T) { w.revisions++; w.commit(digest(w.revisions)) },
				"rollback":  func(t *rapid.T) { w.commit(digest(rapid.IntRange(0, w.revisions).Draw(t, "to"))) },
				"approve":   func(t *rapid.T) { w.approve(rapid.SampledFrom(w.Spec.Waves).Draw(t, "wave")) },
				"pause":     func(t *rapid.T) { w.Paused = rapid.IntRange(0, 3).Draw(t, "paused") == 3 },
				"wait": func(t *rapid.T) {
					w.Now = w.Now.Add(time.Duration(rapid.IntRange(1, 40).Draw(t, "minutes")) * time.Minute)
				},
			})

			// With nothing in its way, the rollout ends.
			w.Paused = false
			w.join(0)
			for _, wave := range w.Spec.Waves {
				w.approve(wave)
			}
			for i := range w.Clusters {
				w.Clusters[i].Absent = false
			}
			for range 2*len(w.Clusters) + 12 {
				w.Now = w.Now.Add(11 * time.Minute)
				syncAll(t)
			}
			if w.Last.Wave != "" || slices.ContainsFunc(w.Clusters, func(c Cluster) bool { return c.Applied != w.Revision }) {
				t.Fatalf("stuck: %+v", w.Last)
			}
		})
	}
}
