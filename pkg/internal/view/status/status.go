// Package status shows the state and the history of a hub's sets and clusters.
package status

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/rollout"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
)

// Report holds the statuses of the hub's objects, sorted by name. Its JSON
// form is a contract with scripts.
type Report struct {
	Hub      hubStatus       `json:"hub,omitzero"`
	Sets     []setStatus     `json:"sets"`
	Clusters []clusterStatus `json:"clusters"`

	only string // the set that it is limited to, if any

	reader Reader
}

// Reader is who the text is for.
type Reader struct {
	// Full leaves nothing out.
	Full bool
	// Now dates problems by their age too. It is zero for a text that stays on display.
	Now time.Time
	// Invocation has the flags for the commands that the text offers.
	Invocation report.Invocation
}

// For returns the report as the reader wants its text.
func (r Report) For(reader Reader) Report {
	r.reader = reader
	return r
}

type setStatus struct {
	Name       string        `json:"name"`
	Generation int64         `json:"generation"`
	Mode       v1alpha1.Mode `json:"mode"`
	Suspended  bool          `json:"suspended,omitempty"`
	v1alpha1.CRDSetStatus

	ready metav1.Condition
	// cutover is the command that ends a Hold, if a cluster is in one.
	cutover []string
	waivers []v1alpha1.Waiver
}

type clusterStatus struct {
	Name       string            `json:"name"`
	Generation int64             `json:"generation"`
	Labels     map[string]string `json:"labels,omitempty"`
	Suspended  bool              `json:"suspended,omitempty"`
	Agent      bool              `json:"agent,omitempty"`
	v1alpha1.ManagedClusterStatus

	connected metav1.Condition
}

func (r Report) hasAgent(name string) bool {
	i, found := slices.BinarySearchFunc(r.Clusters, name, func(c clusterStatus, name string) int { return cmp.Compare(c.Name, name) })
	return found && r.Clusters[i].Agent
}

// New reports on all sets, or only on the one named.
func New(sets []v1alpha1.CRDSet, clusters []v1alpha1.ManagedCluster, only string) Report {
	r := Report{Sets: []setStatus{}, Clusters: []clusterStatus{}, only: only}
	for _, set := range sets {
		if only == "" || set.Name == only {
			r.Sets = append(r.Sets, setStatus{
				Name: set.Name, Generation: set.Generation, Mode: set.Spec.Mode, Suspended: set.Spec.Suspend, CRDSetStatus: set.Status,
				ready: report.Ready(&set), cutover: rollout.CutoverCommand(&set, &set.Status), waivers: set.Spec.Waivers,
			})
		}
	}
	for _, cluster := range clusters {
		status := cluster.Status
		if only != "" {
			i := slices.IndexFunc(status.Sets, func(set v1alpha1.SetStatus) bool { return set.Name == only })
			if i < 0 {
				continue
			}
			status.Sets = status.Sets[i : i+1]
			status.Deletions = slices.DeleteFunc(slices.Clone(status.Deletions), func(d v1alpha1.Deletion) bool { return d.Set != only })
		}
		r.Clusters = append(r.Clusters, clusterStatus{
			Name: cluster.Name, Generation: cluster.Generation, Labels: cluster.Labels, Suspended: cluster.Spec.Suspend, Agent: cluster.Spec.Agent, ManagedClusterStatus: status,
			connected: report.Connected(&cluster),
		})
	}
	slices.SortFunc(r.Sets, func(a, b setStatus) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(r.Clusters, func(a, b clusterStatus) int { return cmp.Compare(a.Name, b.Name) })
	return r
}
