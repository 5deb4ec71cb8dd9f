package clusters

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/rollout"
	"github.com/crdfleet/crdfleet/pkg/manifest"
	"github.com/crdfleet/crdfleet/test/harness"
)

var up = fleet.Connection{Reason: v1alpha1.ReasonConnected, KubernetesVersion: "v1.34.3", ClusterID: "id"}

// bundles stands in for the store of revisions.
var bundles = map[string]*manifest.Bundle{}

func load(_ *v1alpha1.CRDSet, digest string) (*manifest.Bundle, error) { return bundles[digest], nil }

// viewOf returns a set that selects every cluster and has one CRD of that kind.
func viewOf(t *testing.T, name, kind string) rollout.Set {
	t.Helper()
	bundle, err := manifest.New(harness.CRD("example.com", kind))
	if err != nil {
		t.Fatal(err)
	}
	bundles[bundle.Digest()] = bundle
	set := rollout.NewSet(&v1alpha1.CRDSet{ObjectMeta: metav1.ObjectMeta{Name: name, Generation: 1, Finalizers: []string{v1alpha1.Finalizer}}})
	set.Status.Revision = &v1alpha1.Revision{Digest: bundle.Digest(), SourceHash: set.SourceHash}
	return set
}

func entryOf(set rollout.Set, state v1alpha1.State) v1alpha1.SetStatus {
	entry := v1alpha1.SetStatus{Name: set.Name, ObservedGeneration: 1, Revision: set.Status.Revision.Digest, State: state}
	entry.CRDs.Total = 1
	if state == v1alpha1.StateSynced {
		entry.CRDs.Established, entry.CRDs.Synced = 1, 1
	} else {
		entry.Message = "why"
	}
	return entry
}

func render(cluster *v1alpha1.ManagedCluster, report fleet.Report, sets ...rollout.Set) *v1alpha1.ManagedClusterStatus {
	return clusterStatus(cluster, dutiesOf(cluster, sets, report, load), report)
}

func syncedCluster(set rollout.Set) *v1alpha1.ManagedCluster {
	cluster := &v1alpha1.ManagedCluster{}
	report := fleet.Report{Connection: up, Sets: map[string]v1alpha1.SetStatus{set.Name: entryOf(set, v1alpha1.StateSynced)}}
	cluster.Status = *render(cluster, report, set)
	return cluster
}

func TestConditionsAboutAnOlderRevisionAreDropped(t *testing.T) {
	old, next := viewOf(t, "a", "Widget"), viewOf(t, "a", "Gadget")
	cluster := syncedCluster(old)
	if !meta.IsStatusConditionTrue(cluster.Status.Conditions, "a/Established") {
		t.Fatalf("not established to begin with: %+v", cluster.Status)
	}
	stale := fleet.Report{Connection: up, Sets: map[string]v1alpha1.SetStatus{"a": entryOf(old, v1alpha1.StateSynced)}}
	for range 2 {
		cluster.Status = *render(cluster, stale, next)
		if len(cluster.Status.Conditions) != 1 || cluster.Status.Sets[0].State != v1alpha1.StateProgressing {
			t.Fatalf("the old revision still shows: %+v", cluster.Status)
		}
	}
}

func TestARestartedHubLeavesStatusAloneUntilItKnowsBetter(t *testing.T) {
	set := viewOf(t, "a", "Widget")
	cluster := syncedCluster(set)
	for _, report := range []fleet.Report{{}, {Connection: up}} {
		if got := render(cluster, report, set); !equality.Semantic.DeepEqual(got, &cluster.Status) {
			t.Errorf("status changed to %+v", got)
		}
	}
}

func TestANameThatMovesToAnotherClusterForgetsWhatItKnew(t *testing.T) {
	set := viewOf(t, "a", "Widget")
	moved := up
	moved.ClusterID = "other"
	if got := render(syncedCluster(set), fleet.Report{Connection: moved}, set); got.Sets[0].State == v1alpha1.StateSynced {
		t.Errorf("still Synced: %+v", got)
	}
}

func TestAClusterStatusStaysUnderItsLimit(t *testing.T) {
	report := fleet.Report{Connection: up, Sets: map[string]v1alpha1.SetStatus{}}
	long := strings.Repeat("x", 700)
	var sets []rollout.Set
	for i := range 200 {
		set := viewOf(t, fmt.Sprint("set-", i), "Widget")
		entry := entryOf(set, v1alpha1.StateBlocked)
		entry.Message = long
		for range 20 {
			entry.Attention = append(entry.Attention, v1alpha1.CRDStatus{Message: long, Findings: []v1alpha1.Finding{{Message: long}}})
		}
		sets, report.Sets[set.Name] = append(sets, set), entry
	}
	status := render(&v1alpha1.ManagedCluster{}, report, sets...)
	if encoded, _ := json.Marshal(status); len(encoded) > 256<<10 || len(status.Sets) != 200 {
		t.Errorf("%d bytes for %d sets", len(encoded), len(status.Sets))
	}
}

func TestTheOlderSetOutranksTheYounger(t *testing.T) {
	older, younger := viewOf(t, "z", "Widget"), viewOf(t, "a", "Widget")
	duties := dutiesOf(&v1alpha1.ManagedCluster{}, []rollout.Set{older, younger}, fleet.Report{}, load)
	for _, d := range duties {
		if conflict := d.Conflict(v1alpha1.AdoptionAlways, &metav1.ObjectMeta{Name: "widgets.example.com"}, nil); (conflict != "") != (d.Set.Set == younger.Name) {
			t.Errorf("set %s: conflict %q", d.Set.Set, conflict)
		}
	}
}

func TestAnEditedAddressIsNotVouchedForBeforeItIsProbed(t *testing.T) {
	set := viewOf(t, "a", "Widget")
	cluster := syncedCluster(set)
	cluster.Generation++
	if got := render(cluster, fleet.Report{}, set); got.Sets[0].State == v1alpha1.StateSynced {
		t.Errorf("still Synced: %+v", got)
	}
}

func TestWhatAWorkerIsGivenAfterAnEdit(t *testing.T) {
	deselect := func(set *rollout.Set, _ *v1alpha1.ManagedCluster) { set.Selector = labels.Nothing() }
	suspend := func(set *rollout.Set, _ *v1alpha1.ManagedCluster) { set.Spec.Suspend = true }
	suspendCluster := func(_ *rollout.Set, c *v1alpha1.ManagedCluster) { c.Spec.Suspend = true }
	remove := func(set *rollout.Set, _ *v1alpha1.ManagedCluster) { set.DeletionTimestamp = new(metav1.Now()) }
	replace := func(set *rollout.Set, _ *v1alpha1.ManagedCluster) { set.Finalizers = nil }
	newSource := func(set *rollout.Set, _ *v1alpha1.ManagedCluster) { set.SourceHash = "other" }
	newCluster := func(_ *rollout.Set, c *v1alpha1.ManagedCluster) { c.Status.Sets = nil }

	type edits = []func(*rollout.Set, *v1alpha1.ManagedCluster)
	for name, tc := range map[string]struct {
		edits edits
		want  string
	}{
		"deselected":                      {edits{deselect}, "release"},
		"deselected, set suspended":       {edits{deselect, suspend}, "wait"},
		"deselected, cluster suspended":   {edits{deselect, suspendCluster}, "wait"},
		"deleted, set suspended":          {edits{remove, suspend}, "release"},
		"deleted, cluster suspended":      {edits{remove, suspendCluster}, "forget"},
		"finalizer dropped":               {edits{replace}, "keep"},
		"no finalizer yet":                {edits{replace, newCluster}, "forget"},
		"source changed":                  {edits{newSource}, "keep"},
		"source changed, another cluster": {edits{newSource, newCluster}, "wait"},
	} {
		set := viewOf(t, "a", "Widget")
		cluster := syncedCluster(set)
		for _, edit := range tc.edits {
			edit(&set, cluster)
		}
		report := fleet.Report{Connection: up}
		duties := dutiesOf(cluster, []rollout.Set{set}, report, load)
		status := clusterStatus(cluster, duties, report)
		got := "keep"
		switch work := new(Controller).assigned(duties, status); {
		case len(status.Sets) == 0:
			got = "forget"
		case len(work) == 0:
			got = "wait"
		case work[0].Bundle == nil:
			got = "release"
		}
		if got != tc.want {
			t.Errorf("%s: %s, want %s", name, got, tc.want)
		}
	}
}

func TestAClusterWhoseWaveHasNotComeIsHeldToWhatItBeganToWrite(t *testing.T) {
	first, blocked, third := viewOf(t, "a", "Widget"), viewOf(t, "a", "Gadget"), viewOf(t, "a", "Gizmo")
	own := first.Status.Revision.Digest
	cluster := &v1alpha1.ManagedCluster{}
	cluster.Status = *render(cluster, fleet.Report{Connection: up, Applied: map[string]fleet.Applied{"a": {Revision: own}}}, first)
	report := fleet.Report{Connection: up, Sets: map[string]v1alpha1.SetStatus{"a": entryOf(blocked, v1alpha1.StateBlocked)}}
	cluster.Status = *render(cluster, report, blocked)

	third.Spec.Rollout = &v1alpha1.Rollout{}
	status := render(cluster, report, third)
	if entry := status.Sets[0]; entry.State != v1alpha1.StatePending || entry.Revision != own || len(status.Conditions) != 1 {
		t.Errorf("status: %+v", status)
	}
}

// Another release of the hub may have worded the entry differently.
func TestAnUnansweredEntryGetsNoConditionsWhateverItsMessage(t *testing.T) {
	set := viewOf(t, "a", "Widget")
	cluster := &v1alpha1.ManagedCluster{}
	cluster.Status = *render(cluster, fleet.Report{Connection: up}, set)
	cluster.Status.Sets[0].Message = "in other words"
	if got := render(cluster, fleet.Report{Connection: up}, set); len(got.Conditions) != 1 {
		t.Errorf("conditions: %+v", got.Conditions)
	}
}
