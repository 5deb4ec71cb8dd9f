package report

import (
	"cmp"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// FleetFinding is one finding, and every cluster that has it.
type FleetFinding struct {
	// Finding is as the first cluster has it, except that Objects is the sum over all.
	v1alpha1.Finding
	CRD string
	// Clusters is never empty. The one with the most affected objects comes first.
	Clusters []Sighting
}

// Sighting is a finding as one cluster has it.
type Sighting struct {
	Cluster string
	v1alpha1.Finding
}

// ClusterNames names the clusters that have the finding.
func (f FleetFinding) ClusterNames() []string {
	names := make([]string, len(f.Clusters))
	for i, s := range f.Clusters {
		names[i] = s.Cluster
	}
	return names
}

// Listable reports whether affected --from-set can reach any of the finding's objects.
func (f FleetFinding) Listable(hasAgent func(cluster string) bool) bool {
	return slices.ContainsFunc(f.Clusters, func(s Sighting) bool { return s.Objects > 0 && !hasAgent(s.Cluster) })
}

// GroupFindings returns each of the clusters' findings once: blockers, then those
// that are waived, then warnings. A finding that blocks some clusters and is a
// warning on others counts as two.
func GroupFindings(clusters []Cluster) []FleetFinding {
	type key struct {
		crd, id  string
		severity v1alpha1.Severity
		// nth tells apart the findings that share an ID, as a server's refusals do.
		nth int
	}
	var all []FleetFinding
	index := map[key]int{}
	for _, cluster := range clusters {
		seen := map[key]int{}
		for _, crd := range cluster.CRDs {
			for _, f := range crd.Findings {
				first := key{crd: crd.Name, id: f.ID, severity: f.Severity}
				k := first
				k.nth = seen[first]
				seen[first]++
				i, known := index[k]
				if !known {
					i, index[k], all = len(all), len(all), append(all, FleetFinding{CRD: crd.Name})
				}
				all[i].Clusters = append(all[i].Clusters, Sighting{cluster.Name, f})
			}
		}
	}
	for i := range all {
		f := &all[i]
		slices.SortStableFunc(f.Clusters, func(a, b Sighting) int { return cmp.Compare(b.Objects, a.Objects) })
		f.Finding = f.Clusters[0].Finding
		for _, other := range f.Clusters[1:] {
			f.Objects += other.Objects
		}
	}
	// Within a CRD the check's own order stays, which is by weight.
	slices.SortStableFunc(all, func(a, b FleetFinding) int {
		return cmp.Or(cmp.Compare(slices.Index(severityOrder, a.Severity), slices.Index(severityOrder, b.Severity)), cmp.Compare(a.CRD, b.CRD))
	})
	return all
}

// FromStatus returns what a hub reports of one set on the named cluster. It has
// only the CRDs that need attention.
func FromStatus(cluster string, set v1alpha1.SetStatus) Cluster {
	c := Cluster{Name: cluster, State: set.State, Message: set.Message, CRDs: []CRD{}}
	for _, crd := range set.Attention {
		c.CRDs = append(c.CRDs, CRD{Name: crd.Name, State: crd.State, Message: crd.Message, Migration: crd.Migration, Findings: crd.Findings})
	}
	return c
}
