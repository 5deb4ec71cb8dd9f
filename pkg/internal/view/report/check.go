package report

import (
	"fmt"
	"slices"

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
		if slices.ContainsFunc(crd.Findings, func(f v1alpha1.Finding) bool { return f.Severity == v1alpha1.SeverityBlocker }) {
			names = append(names, crd.Name)
		}
	}
	return names
}

// Outline implements [Outliner].
func (c Check) Outline() Outline {
	s := section{subject: excerpt.Count(len(c.CRDs), "CRD"), state: statePassed}
	if c.Removed != nil {
		s.summary = pendingActions(c.CRDs)
	}
	if c.Skipped > 0 {
		s.notes = append(s.notes, "skipped "+excerpt.Count(c.Skipped, "other document"))
	}
	for _, change := range c.SetChanges {
		s.notes = append(s.notes, "the set: "+change)
	}
	if c.Manifests != nil {
		s.notes = append(append(s.notes, c.Manifests.String()), c.Manifests.Notes...)
	}
	for _, name := range c.Removed {
		s.notes = append(s.notes, name+" is no longer in the release; clusters keep it and its objects")
	}
	if len(c.Unconverted) > 0 {
		s.notes = append(s.notes, "no rule moves or drops some removed fields of "+excerpt.List(c.Unconverted, keepNotes)+"; --suggest drafts rules")
	}
	for _, crd := range c.CRDs {
		s.add(entry{name: crd.Name, action: crd.Action, changes: crd.Changes, findings: ownFindings(crd.Findings)})
	}

	n := map[v1alpha1.Severity]int{}
	for _, f := range c.Findings() {
		n[f.Severity]++
	}
	verdict := fmt.Sprintf("Revision %s: %s, %s, %d waived.", excerpt.Digest(c.Digest),
		excerpt.Count(n[v1alpha1.SeverityBlocker], "blocker"), excerpt.Count(n[v1alpha1.SeverityWarning], "warning"), n[v1alpha1.SeverityWaived])
	if n[v1alpha1.SeverityBlocker] > 0 {
		s.state = v1alpha1.StateBlocked
	} else if n[v1alpha1.SeverityWarning] > 0 {
		verdict += " crdfleet plan tells whether any object is harmed."
	}
	return Outline{title: "crdfleet check", verdict: verdict, sections: []section{s}, spaced: true}
}
