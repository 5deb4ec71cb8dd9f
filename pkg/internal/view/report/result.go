// Package report turns what a revision means for clusters into text, Markdown
// and JSON. Names and messages come from users and clusters, so every form
// escapes them. It also decides what people are shown of the hub's statuses,
// so that the command line and the fleet page agree.
package report

import (
	"cmp"
	"fmt"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
)

// Result is what one revision means for each of some clusters. Its JSON form is
// a contract with scripts, and has no list that is null.
type Result struct {
	Digest   string    `json:"digest"`
	Clusters []Cluster `json:"clusters"`
	LeftOut  LeftOut   `json:"leftOut,omitempty"`
}

// Cluster is what a revision means for one cluster.
type Cluster struct {
	Name    string         `json:"name"`
	State   v1alpha1.State `json:"state"`
	Message string         `json:"message,omitempty"`
	CRDs    []CRD          `json:"crds"`
	// Failed says that an error, which Message holds, cut the work short.
	Failed bool `json:"-"`
}

// CRD is what a revision means for one CRD.
type CRD struct {
	Name     string             `json:"name"`
	Action   crdsync.Action     `json:"action,omitempty"`
	State    v1alpha1.State     `json:"state,omitempty"`
	Message  string             `json:"message,omitempty"`
	Findings []v1alpha1.Finding `json:"findings"`
	// Migration is set while the CRD's objects are being rewritten.
	Migration *v1alpha1.MigrationProgress `json:"migration,omitempty"`
	// Changes and Steps are nil where the command does not work them out.
	Changes []compat.Change `json:"changes,omitzero"`
	Steps   []string        `json:"steps,omitzero"`
	// Rules counts the objects that each conversion rule changes.
	Rules []crdsync.RuleCount `json:"rules,omitempty"`
	// samples hold users' values, which only the text shows.
	samples []crdsync.Sample
}

// NewCluster reports what [crdsync.Plan] or [crdsync.Apply] returned.
func NewCluster(name string, result crdsync.Result, err error) Cluster {
	c := Cluster{Name: name, State: result.State, Message: result.Message, CRDs: []CRD{}}
	if err != nil {
		c.State, c.Message, c.Failed = cmp.Or(c.State, v1alpha1.StateFailed), err.Error(), true
	}
	for _, crd := range result.CRDs {
		c.CRDs = append(c.CRDs, CRD{
			Name: crd.Name, Action: crd.Action, State: crd.State, Message: crd.Message, Migration: crd.Migration,
			Findings: append([]v1alpha1.Finding{}, crd.Findings...), Changes: crd.Changes, Steps: crd.Steps, Rules: crd.Rules, samples: crd.Samples,
		})
	}
	return c
}

// Migration adds up the progress of the CRDs whose objects are being rewritten.
func (c Cluster) Migration() v1alpha1.MigrationProgress {
	var sum v1alpha1.MigrationProgress
	for _, crd := range c.CRDs {
		if crd.Migration != nil {
			sum.Done += crd.Migration.Done
			sum.Total += crd.Migration.Total
		}
	}
	return sum
}

// Progress says in a few words how far the cluster has come.
func (c Cluster) Progress() string {
	if objects := c.Migration(); c.State == v1alpha1.StateMigrating && objects.Total > 0 {
		return fmt.Sprintf("%d/%d objects; %s", objects.Done, objects.Total, c.Message)
	}
	if c.Message != "" {
		return c.Message
	}
	synced := 0
	for _, crd := range c.CRDs {
		if crd.State == v1alpha1.StateSynced {
			synced++
		}
	}
	return fmt.Sprintf("%d/%d CRDs synced", synced, len(c.CRDs))
}

// Findings returns the findings of all clusters.
func (r Result) Findings() []v1alpha1.Finding {
	var all []v1alpha1.Finding
	for _, cluster := range r.Clusters {
		all = append(all, findingsOf(cluster.CRDs)...)
	}
	return all
}

func findingsOf(crds []CRD) []v1alpha1.Finding {
	var all []v1alpha1.Finding
	for _, crd := range crds {
		all = append(all, crd.Findings...)
	}
	return all
}

func countActions(crds []CRD) map[crdsync.Action]int {
	n := map[crdsync.Action]int{}
	for _, crd := range crds {
		n[crd.Action]++
	}
	return n
}
