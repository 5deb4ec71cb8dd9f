package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// A standing is how some clusters fare alike, or how a release does.
type standing struct {
	// clusters has the subject alone, for a release.
	clusters []string
	state    v1alpha1.State
	summary  string
	brief    bool
}

func (s standing) subject() string {
	if len(s.clusters) == 1 {
		return s.clusters[0]
	}
	return excerpt.Count(len(s.clusters), "cluster")
}

// names is empty if the subject has the one name.
func (s standing) names() string {
	if len(s.clusters) == 1 {
		return ""
	}
	return nameList(s.clusters, s.brief)
}

// standingsOf puts the most pressing first and, among equals, the largest. Up to
// apart clusters each have their own.
func standingsOf(clusters []Cluster, apart int, summary func(Cluster) string) []standing {
	var all []standing
	index := map[[2]string]int{}
	for _, cluster := range clusters {
		s := standing{state: cluster.State, summary: summary(cluster)}
		key := [2]string{string(s.state), s.summary}
		i, known := index[key]
		if !known || len(clusters) <= apart {
			i, index[key], all = len(all), len(all), append(all, s)
		}
		all[i].clusters = append(all[i].clusters, cluster.Name)
	}
	slices.SortStableFunc(all, func(a, b standing) int {
		return cmp.Or(cmp.Compare(Urgency(a.state), Urgency(b.state)), cmp.Compare(a.state, b.state), cmp.Compare(len(b.clusters), len(a.clusters)))
	})
	return all
}

// Urgency orders states, with the lowest for what most needs a person.
func Urgency(state v1alpha1.State) int {
	switch state {
	case v1alpha1.StateBlocked:
		return 0
	case v1alpha1.StateFailed, v1alpha1.StateUnknown:
		return 1
	case v1alpha1.StateSynced:
		return 3
	default:
		return 2
	}
}

// outline has all that a plan and an apply have in common.
func (r Result) outline(in Invocation, standings []standing) Outline {
	o := Outline{standings: standings, entries: entriesOf(r.Clusters), sawObjects: true}
	o.cutShort = slices.ContainsFunc(r.Clusters, func(c Cluster) bool { return c.Failed })
	o.setFindings(r.Clusters)
	o.next = in.suggest(slices.Concat(o.blockers.items, o.warnings.items))

	var tally []string
	counts := map[v1alpha1.State]int{}
	for _, s := range standings {
		o.state = cmp.Or(o.state, s.state)
		counts[s.state] += len(s.clusters)
	}
	for _, s := range standings {
		tally = append(tally, fmt.Sprintf("%d %s", counts[s.state], s.state))
	}
	o.verdict = fmt.Sprintf("revision %s on %s", excerpt.Digest(r.Digest), excerpt.Count(len(r.Clusters), "cluster"))
	if len(counts) > 1 {
		o.verdict += " (" + strings.Join(slices.Compact(tally), ", ") + ")"
	}
	// A cluster that was not judged may hide one.
	if len(o.blockers.items) > 0 || !o.cutShort {
		o.verdict += " has " + o.tally()
	}
	o.verdict += "."
	return o
}

func pendingActions(crds []CRD) string {
	n := countActions(crds)
	return fmt.Sprintf("%d to create, %d to update, %d unchanged", n[crdsync.ActionCreate], n[crdsync.ActionUpdate], n[crdsync.ActionNone])
}
