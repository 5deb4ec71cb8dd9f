package ui

import (
	"maps"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
)

// findingDetails has the message and the examples of the first of its clusters.
type findingDetails struct {
	v1alpha1.Finding
	CRD      string   `json:"crd"`
	Clusters []string `json:"clusters"`
	// Total is the number of objects on all of them.
	Total    int64    `json:"total,omitempty"`
	Remedies []remedy `json:"remedies,omitempty"`
}

// stageDetails is one CRD's conversion or migration, on the clusters that are at one stage of it.
type stageDetails struct {
	CRD      string   `json:"crd"`
	Stage    string   `json:"stage"`
	Clusters []string `json:"clusters"`
	v1alpha1.MigrationProgress
}

// reportsOn returns, by cluster, the reports on a set as it is now. The findings of
// another revision or spec would offer waivers that do nothing.
func (f *frame) reportsOn(s set) map[string]v1alpha1.SetStatus {
	reports := map[string]v1alpha1.SetStatus{}
	for name, cluster := range f.clusters {
		if c, ok := s.cell(cluster); ok && !c.Stale {
			reports[name] = *cluster.Status.Set(s.Name)
		}
	}
	return reports
}

func (f *frame) hasAgent(cluster string) bool { return f.clusters[cluster].Spec.Agent }

func (h Hub) findings(s set, reports map[string]v1alpha1.SetStatus, hasAgent func(string) bool) (all []findingDetails) {
	var clusters []report.Cluster
	for _, name := range slices.Sorted(maps.Keys(reports)) {
		clusters = append(clusters, report.FromStatus(name, reports[name]))
	}
	for _, f := range report.GroupFindings(clusters) {
		all = append(all, findingDetails{Finding: f.Clusters[0].Finding, CRD: f.CRD, Clusters: f.ClusterNames(), Total: f.Objects, Remedies: h.forFinding(s, f, hasAgent)})
	}
	return all
}

func stages(reports map[string]v1alpha1.SetStatus) (all []stageDetails) {
	for _, name := range slices.Sorted(maps.Keys(reports)) {
		for _, crd := range reports[name].Attention {
			if crd.Stage == "" && crd.Migration == nil {
				continue
			}
			i := slices.IndexFunc(all, func(s stageDetails) bool { return s.CRD == crd.Name && s.Stage == crd.Stage })
			if i < 0 {
				i, all = len(all), append(all, stageDetails{CRD: crd.Name, Stage: crd.Stage})
			}
			all[i].Clusters = append(all[i].Clusters, name)
			if crd.Migration != nil {
				all[i].Done, all[i].Total = all[i].Done+crd.Migration.Done, all[i].Total+crd.Migration.Total
			}
		}
	}
	return all
}
