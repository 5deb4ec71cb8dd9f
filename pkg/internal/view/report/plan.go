package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// Plan reports a plan. People see clusters with the same outcome as one.
type Plan struct{ Result }

// NewPlan returns the report of a plan, in which every CRD has changes and
// steps, if only empty ones.
func NewPlan(result Result) Plan {
	for _, cluster := range result.Clusters {
		for i, crd := range cluster.CRDs {
			cluster.CRDs[i].Changes = append([]compat.Change{}, crd.Changes...)
			cluster.CRDs[i].Steps = append([]string{}, crd.Steps...)
		}
	}
	return Plan{result}
}

// Outline implements [Outliner].
func (p Plan) Outline() Outline {
	var (
		o      = Outline{title: "crdfleet plan", spaced: true}
		states []v1alpha1.State
		counts = map[v1alpha1.State]int{}
	)
	for _, g := range groupClusters(p.Clusters) {
		s := g.section()
		if counts[s.state] == 0 {
			states = append(states, s.state)
		}
		counts[s.state] += len(g)
		o.sections = append(o.sections, s)
	}
	var tally []string
	for _, state := range states {
		tally = append(tally, fmt.Sprintf("%d %s", counts[state], state))
	}
	o.verdict = fmt.Sprintf("Revision %s on %s: %s. Nothing was written.",
		excerpt.Digest(p.Digest), excerpt.Count(len(p.Clusters), "cluster"), strings.Join(tally, ", "))
	return o
}

// A group is clusters with the same outcome. It is never empty.
type group []Cluster

// groupClusters puts the most pressing group first and, among equals, the largest.
func groupClusters(clusters []Cluster) []group {
	var groups []group
	index := map[string]int{}
	for _, cluster := range clusters {
		key := cluster.outcome()
		i, known := index[key]
		if !known {
			i, index[key], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], cluster)
	}
	slices.SortStableFunc(groups, func(a, b group) int {
		return cmp.Or(cmp.Compare(urgency(a[0].State), urgency(b[0].State)), cmp.Compare(len(b), len(a)))
	})
	return groups
}

// outcome leaves out counts, examples and messages, which differ between
// clusters that need the same decision.
func (c Cluster) outcome() string {
	key := fmt.Appendf(nil, "%s %t", c.State, c.Failed)
	for _, crd := range c.CRDs {
		key = fmt.Appendf(key, "\n%q %s %s %q %q", crd.Name, crd.Action, crd.State, crd.Changes, crd.Steps)
		for _, count := range crd.Rules {
			key = fmt.Appendf(key, " %q", count.Rule)
		}
		for _, f := range sortFindings(crd.Findings) {
			key = fmt.Appendf(key, " %q %s", f.ID, f.Severity)
		}
	}
	return string(key)
}

func urgency(state v1alpha1.State) int {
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

func (g group) section() section {
	first := g[0]
	s := section{subject: first.Name, state: first.State, summary: pendingActions(first.CRDs)}
	switch {
	case len(g) > 1:
		s.subject = excerpt.Count(len(g), "cluster")
		for _, cluster := range g {
			if cluster.Failed {
				s.summary, s.notes = "", append(s.notes, cluster.Name+": "+cluster.Message)
			} else {
				s.clusters = append(s.clusters, cluster.Name)
			}
		}
	case first.Failed:
		s.summary = first.Message
	}
	if first.State == v1alpha1.StateUnknown {
		return s // each CRD would only repeat it
	}
	for i, crd := range first.CRDs {
		e := entry{name: crd.Name, action: crd.Action, state: crd.State, changes: crd.Changes, steps: crd.Steps, findings: g.findings(i)}
		e.rules, e.samples = g.rules(i), g.samples(i)
		// Findings and steps say all that the message does, unless it is an error or a wait.
		pending := crd.State == v1alpha1.StateHeld || crd.State == v1alpha1.StateMigrating
		explained := crd.State != v1alpha1.StateFailed && !pending && (len(crd.Findings) > 0 || len(crd.Steps) > 0)
		if !explained && crd.Message != first.Message {
			e.message = crd.Message
		}
		s.add(e)
	}
	return s
}

// findings adds up the findings of the i-th CRD.
func (g group) findings(i int) []finding {
	var merged []finding
	for n, cluster := range g {
		for j, f := range sortFindings(cluster.CRDs[i].Findings) {
			if n == 0 {
				merged = append(merged, finding{Finding: f})
				if len(g) == 1 {
					continue
				}
				merged[j].Objects, merged[j].Examples = 0, nil
			}
			if m := &merged[j]; !m.attributed && m.Message != f.Message {
				// One ID can have several causes, such as a permission here and a webhook there.
				m.quote(g[0].Name, m.Finding)
			}
			merged[j].add(cluster.Name, f)
		}
	}
	return merged
}

func pendingActions(crds []CRD) string {
	n := countActions(crds)
	return fmt.Sprintf("%d to create, %d to update, %d unchanged", n[crdsync.ActionCreate], n[crdsync.ActionUpdate], n[crdsync.ActionNone])
}
