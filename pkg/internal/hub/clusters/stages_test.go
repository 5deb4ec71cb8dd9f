package clusters

import (
	"strconv"
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

func TestAStageIsNewsOnceForARevisionEvenAcrossARestart(t *testing.T) {
	var log stageLog
	at := func(revision string, crds ...v1alpha1.CRDStatus) {
		log.follow("east", &v1alpha1.ManagedClusterStatus{Sets: []v1alpha1.SetStatus{{Name: "toys", Revision: revision, Attention: crds}}})
	}
	want := func(stage string, news bool) {
		t.Helper()
		if log.reach("east", "toys", "widgets", stage) != news {
			t.Errorf("%q: want news to be %t", stage, news)
		}
	}
	at("1", v1alpha1.CRDStatus{Name: "widgets", Stage: "Hold"})
	want("Hold", false)
	at("1", v1alpha1.CRDStatus{Name: "widgets", Stage: "Fence"}) // The status may be first to tell.
	want("Fence", true)
	want("", false)
	want("Fence", false)
	at("2")
	want("Fence", true)
}

func TestTheStagesThatAnAgentReportsCannotFillTheHubsMemory(t *testing.T) {
	var log stageLog
	log.follow("edge", &v1alpha1.ManagedClusterStatus{Sets: []v1alpha1.SetStatus{{Name: "toys", Revision: "1"}}})
	long := strings.Repeat("x", 100<<10)
	if log.reach("edge", "toys", long, "Hold") || log.reach("edge", "toys", "widgets", long) {
		t.Error("a name of 100 KiB is remembered")
	}
	for i := range 50_000 {
		log.reach("edge", "toys", strconv.Itoa(i), "Hold")
	}
	if kept := len(log.byCluster["edge"]["toys"].reached); kept < 5000 || kept > 10_000 {
		t.Errorf("%d stages are remembered, want those of a large set and no more", kept)
	}
}
