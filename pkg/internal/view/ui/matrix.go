package ui

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/rollout"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
)

// setRow heads a column of the matrix.
type setRow struct {
	// Version makes the row change with its object, so that the page reads open details again.
	Version  string                `json:"version"`
	Ready    condition             `json:"ready"`
	Revision *v1alpha1.Revision    `json:"revision,omitempty"`
	Waves    []v1alpha1.WaveStatus `json:"waves,omitempty"`
	// Rolling is true while a wave has yet to pass.
	Rolling bool `json:"rolling,omitempty"`
	// Origin is that of the revision.
	Origin string `json:"origin,omitempty"`
	// Modes are the ways in which the set does not simply enforce its source.
	Modes []mode `json:"modes,omitempty"`
	Needs []need `json:"needs,omitempty"`
}

type clusterRow struct {
	Version    string            `json:"version"`
	Labels     map[string]string `json:"labels,omitempty"`
	Kubernetes string            `json:"kubernetes,omitempty"`
	Connection string            `json:"connection"`
	Suspended  bool              `json:"suspended,omitempty"`
	Cells      map[string]cell   `json:"cells"`
	Needs      []need            `json:"needs,omitempty"`
}

// cell is one set on one cluster.
type cell struct {
	State v1alpha1.State `json:"state"`
	// Stale means that the cluster has not reported on the set as it is now.
	// State is then what the hub counts it as, not what it last reported.
	Stale bool `json:"stale,omitempty"`
	// Rule is that of the first blocker.
	Rule     v1alpha1.Rule `json:"rule,omitempty"`
	Warnings int           `json:"warnings,omitempty"`
	// Stage is that of the first CRD that is at one.
	Stage string `json:"stage,omitempty"`
	// Percent is how far migrations and conversions have come.
	Percent int64 `json:"percent,omitempty"`
	// Origin is that of the revision which the cluster has.
	Origin string `json:"origin,omitempty"`
	// Unenforced means that nothing would repair the cluster.
	Unenforced bool `json:"unenforced,omitempty"`
}

type condition struct {
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
}

func newClusterRow(cluster *v1alpha1.ManagedCluster, sets map[string]set) clusterRow {
	row := clusterRow{
		Version: cluster.ResourceVersion, Labels: cluster.Labels, Kubernetes: cluster.Status.KubernetesVersion,
		Connection: report.Connected(cluster).Reason, Suspended: cluster.Spec.Suspend, Cells: map[string]cell{},
	}
	row.Needs = clusterNeeds(cluster)
	for _, name := range slices.Sorted(maps.Keys(sets)) {
		s := sets[name]
		if c, ok := s.cell(cluster); ok {
			if entry := cluster.Status.Set(name); entry != nil {
				c.Origin = s.label(entry.AppliedRevision)
			}
			c.Unenforced = cluster.Spec.Suspend || s.Spec.Suspend || s.Spec.Mode == v1alpha1.ModeObserve
			row.Cells[name], row.Needs = c, append(row.Needs, s.cellNeeds(cluster, c)...)
		}
	}
	return row
}

type set struct {
	*v1alpha1.CRDSet
	// selector is nil if it is malformed. The set then keeps the clusters it has.
	selector labels.Selector
}

func newSet(object *v1alpha1.CRDSet) set {
	selector, _ := metav1.LabelSelectorAsSelector(&object.Spec.ClusterSelector) // Ready reports the error.
	return set{CRDSet: object, selector: selector}
}

func (s set) row() setRow {
	ready := report.Ready(s.CRDSet)
	row := setRow{
		Version: s.ResourceVersion, Ready: condition{Reason: ready.Reason, Message: ready.Message}, Revision: s.Status.Revision,
		Waves: s.waves(), Rolling: s.Status.Rollout != nil && s.Status.Rollout.Wave != "", Modes: s.modes(), Needs: s.needs(),
	}
	if row.Revision != nil {
		row.Origin = s.label(row.Revision.Digest)
	}
	return row
}

func (s set) waves() []v1alpha1.WaveStatus { return report.Waves(s.Status.Rollout) }

// cell returns the set's standing on a cluster, if it has to do with it.
func (s set) cell(cluster *v1alpha1.ManagedCluster) (cell, bool) {
	entry, link := cluster.Status.Set(s.Name), report.Connected(cluster).Reason
	selected := entry != nil
	if s.selector != nil {
		selected = s.selector.Matches(labels.Set(cluster.Labels))
	}
	if entry == nil {
		if !selected || link == v1alpha1.ReasonDuplicate {
			return cell{}, false
		}
		entry = &v1alpha1.SetStatus{}
	}
	state, current := rollout.Standing(s.CRDSet, s.Status.Revision, entry)
	// A set that is letting go of a cluster brings it no revision.
	leaving := !selected && entry.ObservedGeneration == s.Generation && entry.State != v1alpha1.StateSynced
	switch {
	case entry.State == v1alpha1.StateUnknown:
		return cell{State: entry.State}, true
	case link != v1alpha1.ReasonConnected && link != v1alpha1.ReasonConnecting:
		return cell{State: v1alpha1.StateUnknown, Stale: true}, true
	case current, leaving:
		return reportedCell(entry), true
	case selected:
		return cell{State: state, Stale: true}, true
	}
	return cell{State: v1alpha1.StateProgressing, Stale: true}, true
}

func reportedCell(entry *v1alpha1.SetStatus) cell {
	c := cell{State: entry.State}
	var done, total int64
	for _, crd := range entry.Attention {
		c.Stage = cmp.Or(c.Stage, crd.Stage)
		if crd.Migration != nil {
			done, total = done+crd.Migration.Done, total+crd.Migration.Total
		}
		for _, finding := range crd.Findings {
			if finding.Severity == v1alpha1.SeverityWarning {
				c.Warnings++
			} else if finding.Severity == v1alpha1.SeverityBlocker && c.Rule == "" {
				c.Rule = finding.Rule
			}
		}
	}
	if total > 0 {
		c.Percent = 100 * done / total
	}
	return c
}
