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

// statePassed is the verdict on a release that nothing blocks.
const statePassed v1alpha1.State = "Passed"

// How much of each list an abridged outline keeps.
const (
	keepClusters = 8
	keepNotes    = 5
	keepEntries  = 15
	keepBlockers = 10
	keepWarnings = 3
	keepChanges  = 8
)

// An Outliner is a report that people can read as text or Markdown.
type Outliner interface {
	// Outline returns all that the report has to say, the most pressing first.
	Outline() Outline
}

// Outline is the content that text and Markdown have in common.
type Outline struct {
	title, verdict string
	sections       []section
	// spaced puts an empty line after each section of the text.
	spaced bool
}

// A section is about one cluster, a group of them, or a release.
type section struct {
	subject  string
	state    v1alpha1.State
	summary  string
	clusters []string
	notes    []string
	entries  []entry
	// omitted says which entries were left out.
	omitted string
}

// An entry is about one CRD.
type entry struct {
	name     string
	action   crdsync.Action
	state    v1alpha1.State
	message  string
	findings []finding
	changes  []compat.Change
	steps    []string
	rules    []ruleCount
	samples  []sample
	// omittedFindings and omittedChanges say what was left out of each list.
	omittedFindings, omittedChanges string
}

// add keeps only the CRDs that there is something to say about: those with
// blockers, then those with other findings, then the rest.
func (s *section) add(e entry) {
	unchanged := e.action == "" || e.action == crdsync.ActionNone
	settled := e.state == "" || e.state == v1alpha1.StateSynced
	if unchanged && settled && len(e.findings) == 0 {
		return
	}
	i, _ := slices.BinarySearchFunc(s.entries, e, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.urgency(), b.urgency()), cmp.Compare(a.name, b.name))
	})
	s.entries = slices.Insert(s.entries, i, e)
}

func (e entry) urgency() int {
	switch {
	case len(e.findings) == 0:
		return 2
	case e.findings[0].blocks():
		return 0
	default:
		return 1
	}
}

// Abridged cuts long lists short and shows each diff once, saying so wherever
// it leaves something out.
func (o Outline) Abridged() Outline {
	shown := map[string]bool{}
	o.sections = slices.Clone(o.sections)
	for i := range o.sections {
		s := &o.sections[i]
		if n := len(s.clusters) - keepClusters; n > 0 {
			s.clusters = append(slices.Clone(s.clusters[:keepClusters]), fmt.Sprintf("and %d more", n))
		}
		if n := len(s.notes) - keepNotes; n > 0 {
			s.notes = append(slices.Clone(s.notes[:keepNotes]), more(n, "note"))
		}
		s.omitted = more(len(s.entries)-keepEntries, "CRD")
		s.entries = slices.Clone(s.entries[:min(len(s.entries), keepEntries)])
		for j := range s.entries {
			s.entries[j].abridgeFindings()
			s.entries[j].abridgeChanges(shown)
			s.entries[j].abridgeRules()
		}
	}
	return o
}

func (e *entry) abridgeFindings() {
	var kept []finding
	n := map[v1alpha1.Severity]int{}
	limit := map[v1alpha1.Severity]int{
		v1alpha1.SeverityBlocker: keepBlockers, v1alpha1.SeverityWaived: len(e.findings), v1alpha1.SeverityWarning: keepWarnings,
	}
	for _, f := range e.findings {
		if n[f.Severity]++; n[f.Severity] <= limit[f.Severity] {
			kept = append(kept, f)
		}
	}
	var omitted []string
	for _, severity := range severityOrder {
		if over := n[severity] - limit[severity]; over > 0 {
			omitted = append(omitted, excerpt.Count(over, "more "+string(severity)))
		}
	}
	if e.findings = kept; len(omitted) > 0 {
		e.omittedFindings = "… " + strings.Join(omitted, " and ") + fullHint
	}
}

func (e *entry) abridgeChanges(shown map[string]bool) {
	key := fmt.Sprintf("%q %q", e.name, e.changes)
	if len(e.changes) > 1 && shown[key] {
		e.changes, e.omittedChanges = nil, "… the same "+excerpt.Count(len(e.changes), "change")+" as above"
		return
	}
	shown[key] = true
	e.changes, e.omittedChanges = e.changes[:min(len(e.changes), keepChanges)], more(len(e.changes)-keepChanges, "change")
}

const fullHint = " (--full shows all)"

// more says that n of something were left out, if any were.
func more(n int, noun string) string {
	if n <= 0 {
		return ""
	}
	return "… " + excerpt.Count(n, "more "+noun) + fullHint
}
