package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// briefWidth is about how many characters an abridged list of names takes.
const briefWidth = 70

var severityOrder = []v1alpha1.Severity{v1alpha1.SeverityBlocker, v1alpha1.SeverityWaived, v1alpha1.SeverityWarning}

// finding is a finding as people read it: a fact, where it holds, and advice.
type finding struct {
	FleetFinding
	fact, advice string
	// named is false if the clusters go without saying, since it is all of the report's.
	named bool
	brief bool
}

// findingList has the findings of a CRD side by side.
type findingList struct {
	items []finding
	// omitted says which were left out.
	omitted []string
}

// listFindings takes the number of clusters that the report has named already, if any.
func listFindings(all []FleetFinding, clusters int) (list findingList) {
	for _, found := range all {
		f := finding{FleetFinding: found, named: len(found.Clusters) != clusters}
		f.fact, f.advice = found.Clusters[0].clauses()
		if !f.unanimous() {
			// A message counts its own cluster's objects, and one ID can have several
			// causes, such as a permission here and a webhook there.
			f.fact = "on " + found.Clusters[0].Cluster + ": " + f.fact
		}
		list.items = append(list.items, f)
	}
	return list
}

// clauses breaks a message into lines, less the examples, which have their own.
func (s Sighting) clauses() (fact, advice string) {
	fact = s.Message
	if examples := strings.Join(s.Examples, ", "); examples != "" {
		fact = strings.NewReplacer(" ("+examples+")", "", " ("+examples+", …)", "").Replace(fact)
	}
	if i := strings.LastIndex(fact, "; "); i >= 0 {
		fact, advice = fact[:i], strings.ReplaceAll(fact[i+len("; "):], "waive "+s.ID, "waive the finding")
	}
	return fact, advice
}

func (f finding) blocks() bool { return f.Severity == v1alpha1.SeverityBlocker }

// unanimous reports whether one message does for all clusters.
func (f finding) unanimous() bool {
	return !slices.ContainsFunc(f.Clusters[1:], func(s Sighting) bool { return s.Message != f.Message || f.Objects > 0 })
}

// where says which clusters and objects the finding concerns.
func (f finding) where() []string {
	first, names := f.Clusters[0], nameList(f.ClusterNames(), f.brief)
	var summary string
	switch {
	case f.Objects == 0 && f.named:
		summary = "on " + names
	case f.Objects == 0:
	case len(f.Clusters) == 1 && f.named:
		summary = "on " + first.Cluster + ", " + first.objects(f.brief)
	case len(f.Clusters) == 1:
		summary = first.objects(f.brief)
	default:
		summary = excerpt.Count(f.Objects, "object") + " in " + excerpt.Count(len(f.Clusters), "cluster")
		if f.named {
			summary += ": " + names
		}
		if examples := first.Examples[:fitting(first.Examples)]; f.brief && len(examples) > 0 {
			if f.named {
				examples = examples[:1] // the line is long enough
			}
			summary += "; such as " + strings.Join(examples, ", ") + " on " + first.Cluster
		}
	}
	var lines []string
	if summary != "" {
		lines = append(lines, summary)
	}
	if !f.brief && !f.unanimous() {
		for _, s := range f.Clusters {
			lines = append(lines, "on "+s.Cluster+": "+s.Message)
		}
	}
	return lines
}

// objects counts the affected objects, and names some.
func (s Sighting) objects(brief bool) string {
	text, examples := excerpt.Count(s.Objects, "object"), s.Examples
	if brief {
		examples = examples[:fitting(examples)]
	}
	if len(examples) > 0 {
		text += ": " + strings.Join(examples, ", ")
		if s.Objects > int64(len(examples)) {
			text += ", …"
		}
	}
	return text
}

// Names lists as many names as are easy to read on a line, and counts the rest.
func Names(names []string) string { return nameList(names, true) }

func nameList(names []string, brief bool) string {
	if brief {
		return excerpt.List(names, fitting(names))
	}
	return strings.Join(names, ", ")
}

// fitting returns how many of the first names fit in briefWidth. The very first always does.
func fitting(names []string) int {
	width := 0
	for i, name := range names {
		if width += len(name) + len(", "); i > 0 && width > briefWidth || i == keepClusters {
			return i
		}
	}
	return len(names)
}

// abridged keeps the weightiest blockers, and the first other findings of each rule.
// It gives each piece of advice once.
func (l findingList) abridged() findingList {
	type kind struct {
		severity v1alpha1.Severity
		rule     v1alpha1.Rule
	}
	var kinds []kind
	members := map[kind][]int{}
	for i, f := range l.items {
		k := kind{f.Severity, f.Rule}
		if members[k] == nil {
			kinds = append(kinds, k)
		}
		members[k] = append(members[k], i)
	}
	// The rarer a rule, the more its findings say. Under Strict, schema changes come in hundreds.
	slices.SortStableFunc(kinds, func(a, b kind) int { return cmp.Compare(len(members[a]), len(members[b])) })

	var short findingList
	var kept []int
	for _, k := range kinds {
		all, n := members[k], len(members[k])
		switch {
		case k.severity != v1alpha1.SeverityWarning:
			n = min(n, max(keepBlockers-len(kept), 1))
		case n > keepWarnings:
			n = 1
		}
		kept = append(kept, all[:n]...)
		var crds []string
		for _, i := range all[n:] {
			crds = append(crds, l.items[i].CRD)
		}
		if noun := string(k.rule) + " " + severityNoun(k.severity); crds != nil {
			short.omitted = append(short.omitted, fmt.Sprintf("… %s, in %s%s", excerpt.Count(len(crds), "more "+noun), Names(slices.Compact(crds)), fullHint))
		}
	}
	slices.Sort(kept)
	given := map[string]bool{}
	for _, i := range kept {
		f := l.items[i]
		if f.brief = true; given[string(f.Rule)+f.advice] {
			f.advice = ""
		}
		given[string(f.Rule)+f.advice] = true
		short.items = append(short.items, f)
	}
	return short
}

func severityNoun(severity v1alpha1.Severity) string {
	if severity == v1alpha1.SeverityWaived {
		return "waiver"
	}
	return string(severity)
}
