package ui

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
)

// details is what the panel shows of a set, a cluster, or a cell.
type details struct {
	State   string `json:"state"`
	Message string `json:"message,omitempty"`
	// Since is when the state last changed.
	Since    *metav1.Time          `json:"since,omitempty"`
	Facts    []fact                `json:"facts,omitempty"`
	Alerts   []alert               `json:"alerts,omitempty"`
	Findings []findingDetails      `json:"findings,omitempty"`
	Stages   []stageDetails        `json:"stages,omitempty"`
	CRDs     []crdDetails          `json:"crds,omitempty"`
	Remedies []remedy              `json:"remedies,omitempty"`
	Waves    []v1alpha1.WaveStatus `json:"waves,omitempty"`
	History  []historyDetails      `json:"history,omitempty"`
}

type fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type crdDetails struct {
	Name      string                      `json:"name"`
	State     v1alpha1.State              `json:"state"`
	Message   string                      `json:"message,omitempty"`
	Stage     string                      `json:"stage,omitempty"`
	Migration *v1alpha1.MigrationProgress `json:"migration,omitempty"`
}

type historyDetails struct {
	v1alpha1.HistoryEntry
	Rollback string `json:"rollback,omitempty"`
}

// details describes a cluster or a set or, given both, their cell. It returns
// nil if there is no such thing.
func (f *frame) details(hub Hub, clusterName, setName string) *details {
	cluster, hasCluster := f.clusters[clusterName]
	s, hasSet := f.sets[setName]
	switch {
	case hasCluster && hasSet:
		return cellDetails(hub, s, cluster)
	case hasCluster && setName == "":
		return clusterDetails(hub, cluster)
	case hasSet && clusterName == "":
		return setDetails(hub, s, f.reportsOn(s), f.hasAgent)
	}
	return nil
}

func (d *details) add(name, value string) {
	if value != "" {
		d.Facts = append(d.Facts, fact{Name: name, Value: value})
	}
}

func clusterDetails(hub Hub, cluster *v1alpha1.ManagedCluster) *details {
	link := report.Connected(cluster)
	d := &details{State: link.Reason, Message: link.Message, Alerts: slices.Concat(hub.deletions(cluster, ""), hub.agentAlerts(cluster), hub.guardAlerts(cluster))}
	if guarded := guardOf(cluster); guarded != nil {
		d.add("Guard", guarded.Reason)
	}
	d.add("Kubernetes", cluster.Status.KubernetesVersion)
	d.add("Labels", strings.ReplaceAll(labels.Set(cluster.Labels).String(), ",", "\n"))
	d.add("Secret", path.Join(cluster.Spec.SecretRef.Namespace, cluster.Spec.SecretRef.Name))
	d.add("ClusterProfile", path.Join(cluster.Spec.ProfileRef.Namespace, cluster.Spec.ProfileRef.Name))
	if cluster.Spec.Agent {
		d.add("Agent", "it runs on the member, and the hub holds no credentials")
	}
	if cluster.Spec.Suspend {
		d.add("Suspended", "nothing is written to it")
	}
	return d
}

func setDetails(hub Hub, s set, reports map[string]v1alpha1.SetStatus, hasAgent func(string) bool) *details {
	ready := report.Ready(s.CRDSet)
	d := &details{State: ready.Reason, Message: ready.Message, Waves: s.waves(), Remedies: hub.forSet(s)}
	d.Findings, d.Stages = hub.findings(s, reports, hasAgent), stages(reports)
	if d.Remedies == nil && len(d.Findings) > 0 && d.Findings[0].Severity == v1alpha1.SeverityBlocker {
		d.Remedies = hub.retreat(s)
	}
	for _, m := range s.modes() {
		d.add(string(m), modeMeanings[m])
	}
	if revision := s.Status.Revision; revision != nil {
		d.add("Revision", excerpt.Digest(revision.Digest))
		d.add("Origin", revision.Origin)
		d.add("CRDs", fmt.Sprint(s.Status.CRDs))
	}
	for i, entry := range s.Status.History {
		d.History = append(d.History, historyDetails{HistoryEntry: entry})
		if i > 0 {
			d.History[i].Rollback = hub.rollback(s, entry)
		}
	}
	return d
}

func cellDetails(hub Hub, s set, cluster *v1alpha1.ManagedCluster) *details {
	c, ok := s.cell(cluster)
	if !ok {
		return &details{State: "NotSelected", Message: "The set's clusterSelector does not select this cluster."}
	}
	d := &details{State: string(c.State), Alerts: slices.Concat(hub.deletions(cluster, s.Name), hub.agentAlerts(cluster))}
	entry := cluster.Status.Set(s.Name)
	if c.Stale {
		// The findings of another revision or spec would offer waivers that do nothing.
		d.Message = "The cluster has not reported on the set as it is now."
		switch c.State {
		case v1alpha1.StateUnknown:
			d.Message = report.Connected(cluster).Message
		case v1alpha1.StatePending:
			d.Message, d.Waves, d.Remedies = "The cluster waits for its turn to get the set's revision.", s.waves(), hub.forSet(s)
		}
		if revision := s.Status.Revision; revision != nil {
			d.add("Wanted", s.describe(revision.Digest))
		}
		if entry != nil {
			d.add("Last had", s.describe(entry.AppliedRevision))
		}
		if entry != nil && entry.Revision != "" {
			d.add("Earlier report", fmt.Sprintf("%s at %s", entry.State, excerpt.Digest(entry.Revision)))
			if entry.State != v1alpha1.StatePending {
				d.add("It said", entry.Message)
			}
		}
		return d
	}

	d.Message, d.Since = entry.Message, entry.LastProgressTime
	if entry.AppliedRevision == entry.Revision {
		d.add("Revision", s.describe(entry.Revision))
		d.add("CRDs", fmt.Sprintf("%d of %d synced, %d served", entry.CRDs.Synced, entry.CRDs.Total, entry.CRDs.Established))
	} else {
		d.add("Wanted", s.describe(entry.Revision))
		d.add("Serves", cmp.Or(s.describe(entry.AppliedRevision), "whatever it had before this set"))
		d.add("CRDs", fmt.Sprintf("%d of %d as wanted", entry.CRDs.Synced, entry.CRDs.Total))
	}
	for _, m := range s.modes() {
		d.add(string(m), modeMeanings[m])
	}
	d.Findings = hub.findings(s, map[string]v1alpha1.SetStatus{cluster.Name: *entry}, func(string) bool { return cluster.Spec.Agent })
	for _, crd := range entry.Attention {
		// Its findings say all about a CRD that is blocked or in sync.
		if len(crd.Findings) == 0 || crd.Stage != "" || crd.State != v1alpha1.StateBlocked && crd.State != v1alpha1.StateSynced {
			d.CRDs = append(d.CRDs, crdDetails{Name: crd.Name, State: crd.State, Message: crd.Message, Stage: crd.Stage, Migration: crd.Migration})
		}
	}
	if c.Rule != "" {
		d.Message = "" // The findings say it.
	}
	if entry.State == v1alpha1.StateBlocked {
		d.Remedies = hub.retreat(s)
	} else if entry.State != v1alpha1.StateSynced {
		d.Remedies = hub.forSet(s)
	}
	return d
}
