package report

import (
	"fmt"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// Check reports on a release without regard to any cluster.
type Check struct {
	Digest string `json:"digest"`
	// CRDs have an action and changes only if Removed is not nil.
	CRDs []CRD `json:"crds"`
	// Removed names the CRDs that only the earlier release has. It is nil if
	// there was none to compare with.
	Removed []string `json:"removed,omitzero"`
	// Unconverted names the CRDs that lose a field which no rule moves or drops.
	Unconverted []string `json:"unconverted,omitempty"`
	// SetChanges says how a CRDSet differs from an earlier one, apart from its CRDs.
	SetChanges []string `json:"setChanges,omitempty"`
	// Skipped counts the documents that were not CRDs.
	Skipped int `json:"skipped,omitempty"`
	// Manifests is nil unless the users' own were judged.
	Manifests *Manifests `json:"manifests,omitempty"`
}

// Findings returns the findings of all CRDs.
func (c Check) Findings() []v1alpha1.Finding { return findingsOf(c.CRDs) }

// Blocked names the CRDs that have a blocker.
func (c Check) Blocked() (names []string) {
	for _, crd := range c.CRDs {
		if crd.blocked() {
			names = append(names, crd.Name)
		}
	}
	return names
}

// Outline implements [Outliner].
func (c Check) Outline(in Invocation) Outline {
	release := []Cluster{{CRDs: c.CRDs}}
	o := Outline{title: "crdfleet check", state: statePassed, entries: entriesOf(release)}
	if o.setFindings(release); len(o.blockers.items) > 0 {
		o.state = v1alpha1.StateBlocked
	}
	warnings := count(o.warnings.items, func(f finding) bool { return f.Severity == v1alpha1.SeverityWarning })
	o.verdict = fmt.Sprintf("revision %s has %s and %s.", excerpt.Digest(c.Digest), o.tally(), excerpt.Count(warnings, "warning"))

	var summary []string
	if c.Removed != nil {
		summary = append(summary, pendingActions(c.CRDs))
	}
	if c.Skipped > 0 {
		summary = append(summary, "skipped "+excerpt.Count(c.Skipped, "other document"))
	}
	for _, change := range c.SetChanges {
		o.notes = append(o.notes, "the set: "+change)
	}
	if c.Manifests != nil {
		summary = append(summary, c.Manifests.String())
	}
	o.standings = []standing{{clusters: []string{excerpt.Count(len(c.CRDs), "CRD")}, state: o.state, summary: strings.Join(summary, "; ")}}
	for _, name := range c.Removed {
		o.notes = append(o.notes, name+" is no longer in the release; clusters keep it and its objects")
	}
	if c.Manifests != nil {
		if o.notes = append(o.notes, c.Manifests.Notes...); len(c.Manifests.Notes) > 0 {
			o.verdict += " Some of the manifests were not judged in full."
		}
	}

	if len(c.Unconverted) > 0 {
		purpose := "No rule moves or drops some removed fields of " + excerpt.List(c.Unconverted, 1) + "; --suggest drafts rules"
		o.next = in.offer(purpose, []string{"check", "--suggest"}, "upgrade", "waive", "objects")
	}
	if warnings > 0 && len(o.blockers.items) == 0 {
		o.next = append(o.next, in.offer("See whether any object on a cluster is harmed", []string{"plan"})...)
	}
	o.next = append(o.next, in.waive(GroupFindings(release))...)
	return o
}
