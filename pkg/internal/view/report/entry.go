package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
)

// An entry is what happens to one CRD, on the clusters where the same does.
type entry struct {
	name   string
	action crdsync.Action
	// state and message are set if the CRD has failed, or waits.
	state   v1alpha1.State
	message string
	// clusters is nil if it is all that could be judged.
	clusters []string
	size     string
	changes  []change
	steps    []string
	rules    []ruleCount
	samples  []sample
	// pressing says that the CRD has failed, or has a blocker.
	pressing bool
	brief    bool
}

func (e entry) writes() bool { return e.action != "" && e.action != crdsync.ActionNone }

// A placement is a CRD on one cluster.
type placement struct {
	cluster string
	CRD
}

// entriesOf leaves out the CRDs that there is nothing to say about.
func entriesOf(clusters []Cluster) []entry {
	var groups [][]placement
	index, judged := map[string]int{}, 0
	for _, cluster := range clusters {
		if cluster.State == v1alpha1.StateUnknown || len(cluster.CRDs) == 0 {
			continue // each CRD would only repeat it
		}
		judged++
		for _, crd := range cluster.CRDs {
			p := placement{cluster.Name, crd}
			if p.explained() || p.Message == cluster.Message {
				p.Message = ""
			}
			key := p.outcome()
			i, known := index[key]
			if !known {
				i, index[key], groups = len(groups), len(groups), append(groups, nil)
			}
			groups[i] = append(groups[i], p)
		}
	}
	var entries []entry
	for _, group := range groups {
		e := newEntry(group)
		if len(group) == judged {
			e.clusters = nil
		}
		if e.writes() || e.state != "" || e.message != "" || len(e.steps) > 0 {
			entries = append(entries, e)
		}
	}
	urgency := map[bool]int{true: -1}
	slices.SortStableFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(urgency[a.pressing], urgency[b.pressing]), cmp.Compare(a.name, b.name))
	})
	return entries
}

// telling returns the state, unless the action or a finding says as much.
func (p placement) telling() v1alpha1.State {
	if slices.Contains([]v1alpha1.State{v1alpha1.StateSynced, v1alpha1.StateOutOfSync, v1alpha1.StateBlocked}, p.State) {
		return ""
	}
	return p.State
}

// explained reports whether findings, steps and the action say all that the message
// does. They do unless it is an error or a wait.
func (p placement) explained() bool {
	if slices.Contains([]v1alpha1.State{v1alpha1.StateFailed, v1alpha1.StateHeld, v1alpha1.StateMigrating}, p.State) {
		return false
	}
	return len(p.Findings) > 0 || len(p.Steps) > 0 || p.State == v1alpha1.StateOutOfSync && p.Action != crdsync.ActionNone
}

// outcome leaves out counts, and the one write of a plain update, which a blocked cluster lacks.
func (p placement) outcome() string {
	steps := p.Steps
	if len(steps) == 1 && p.Action != crdsync.ActionNone {
		steps = nil
	}
	key := fmt.Appendf(nil, "%q %s %s %q %q %q", p.Name, p.Action, p.telling(), p.Message, p.Changes, steps)
	for _, count := range p.Rules {
		key = fmt.Appendf(key, " %q", count.Rule)
	}
	return string(key)
}

func newEntry(group []placement) entry {
	first := group[0]
	e := entry{
		name: first.Name, action: first.Action, state: first.telling(), message: first.Message,
		size: sizeOf(first.Changes), changes: weighChanges(first.Changes, first.Findings), rules: countRules(group),
	}
	for _, p := range group {
		e.clusters = append(e.clusters, p.cluster)
		e.pressing = e.pressing || p.State == v1alpha1.StateFailed || p.blocked()
		if len(p.Steps) > 0 {
			e.steps = p.Steps
		}
		for _, s := range p.samples {
			e.samples = append(e.samples, sample{p.cluster, s})
		}
	}
	return e
}

func (c CRD) blocked() bool {
	return slices.ContainsFunc(c.Findings, func(f v1alpha1.Finding) bool { return f.Severity == v1alpha1.SeverityBlocker })
}
