package clusters

import (
	"maps"
	"sync"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// An agent may report any stage of any CRD, so a journey takes only so many, of that length.
const maxArrivals, maxArrivalSize = 8192, 300

// stageLog remembers the stages that CRDs have reached, so that each is announced once
// for a revision, however often a CRD is checked again or goes back a stage.
type stageLog struct {
	mu sync.Mutex
	// byCluster has each cluster's journeys by set.
	byCluster map[string]map[string]journey
}

type journey struct {
	revision string
	reached  map[arrival]bool
}

type arrival struct{ crd, stage string }

// follow starts a journey for each revision in a cluster's status that has none. What
// the status shows by then was announced by an earlier process.
func (l *stageLog) follow(cluster string, status *v1alpha1.ManagedClusterStatus) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byCluster == nil {
		l.byCluster = map[string]map[string]journey{}
	}
	if l.byCluster[cluster] == nil {
		l.byCluster[cluster] = map[string]journey{}
	}
	journeys := l.byCluster[cluster]
	maps.DeleteFunc(journeys, func(set string, _ journey) bool { return status.Set(set) == nil })
	for _, entry := range status.Sets {
		if known, ok := journeys[entry.Name]; ok && known.revision == entry.Revision {
			continue
		}
		journeys[entry.Name] = journey{entry.Revision, map[arrival]bool{}}
		for _, crd := range entry.Attention {
			journeys[entry.Name].reached[arrival{crd.Name, crd.Stage}] = true
		}
	}
}

// reach notes that a CRD is at a stage, and reports whether that is news.
func (l *stageLog) reach(cluster, set, crd, stage string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	reached := l.byCluster[cluster][set].reached
	if stage == "" || reached == nil || reached[arrival{crd, stage}] || len(reached) >= maxArrivals || len(crd)+len(stage) > maxArrivalSize {
		return false
	}
	reached[arrival{crd, stage}] = true
	return true
}

func (l *stageLog) forget(cluster string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.byCluster, cluster)
}
