package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// Abridged fits the outline on a screen, or on two if something blocks, and says
// so wherever it leaves something out.
func (o Outline) Abridged() Outline {
	o.abridgeStandings()
	if n := len(o.notes) - keepNotes; n > 1 {
		o.notes = append(slices.Clone(o.notes[:keepNotes]), more(amount{n, "note"}))
	}
	o.countSchemaChanges()
	o.blockers, o.warnings = o.blockers.abridged(), o.warnings.abridged()
	o.abridgeEntries()
	return o
}

func (o *Outline) abridgeStandings() {
	var kept []standing
	shown := map[v1alpha1.State]int{}
	for _, s := range o.standings {
		s.brief = true
		switch shown[s.state]++; {
		case shown[s.state] < keepStandings:
			kept = append(kept, s)
		case shown[s.state] == keepStandings:
			s.clusters = slices.Clone(s.clusters)
			kept = append(kept, s)
		default:
			rest := &kept[len(kept)-1]
			rest.clusters, rest.summary = append(rest.clusters, s.clusters...), "in several ways; --full shows each"
		}
	}
	o.standings = kept
}

// countSchemaChanges makes a count of the warnings that say no more than their change does.
func (o *Outline) countSchemaChanges() {
	harms := slices.DeleteFunc(slices.Concat(o.blockers.items, o.warnings.items), func(f finding) bool {
		return f.Rule == v1alpha1.RuleSchemaChange || f.Objects == 0 && f.Severity == v1alpha1.SeverityWarning
	})
	var counted, harmless int
	o.warnings.items = slices.DeleteFunc(slices.Clone(o.warnings.items), func(f finding) bool {
		if !o.repeatsChange(f) {
			return false
		}
		counted++
		if !slices.ContainsFunc(harms, func(harm finding) bool { return harm.bearsOn(f) }) {
			harmless++
		}
		return true
	})
	proved := " proved harmless to the live objects"
	if o.cutShort {
		proved += " that could be read"
	}
	proved += "; clients and manifests may have to follow."
	switch warnings := excerpt.Count(counted, "SchemaChange warning"); {
	case counted == 0:
	case !o.sawObjects:
		o.counted = warnings + ": such a change may harm objects, which only plan can tell."
	case harmless == 0:
		o.counted = warnings + ": see the findings above for what that means to the objects."
	case harmless == counted:
		o.counted = warnings + proved
	default:
		o.counted = fmt.Sprintf("%d of %s%s", harmless, warnings, proved)
	}
}

func (o Outline) repeatsChange(f finding) bool {
	if f.Rule != v1alpha1.RuleSchemaChange || f.Severity != v1alpha1.SeverityWarning || f.Path == "" {
		return false
	}
	return slices.ContainsFunc(o.entries, func(e entry) bool {
		// An apply works out no changes.
		return e.name == f.CRD && (e.changes == nil || slices.ContainsFunc(e.changes, func(c change) bool {
			return c.Version == f.Version && c.Path == f.Path
		}))
	})
}

// bearsOn reports whether f keeps the objects from vouching for a change. A blocker
// that names no field may have kept them from being read at all.
func (f finding) bearsOn(change finding) bool {
	if f.Path == "" {
		return f.CRD == change.CRD && f.Severity != v1alpha1.SeverityWarning
	}
	return f.CRD == change.CRD && fieldpath.Path(f.Path).Overlaps(fieldpath.Path(change.Path))
}

// abridgeEntries gives the lines that are left to the weightiest changes.
func (o *Outline) abridgeEntries() {
	crds := amount{len(o.entries) - keepEntries, "CRD"}
	o.entries = slices.Clone(o.entries[:min(len(o.entries), keepEntries)])
	type candidate struct {
		entry, index int
		change
	}
	var all []candidate
	for i := range o.entries {
		e := &o.entries[i]
		for j, c := range foldChanges(e.changes) {
			all = append(all, candidate{i, j, c})
		}
		e.changes, e.brief = nil, true
		e.abridgeRules()
		if len(e.steps) == 1 && e.writes() {
			e.steps = nil // the action says as much
		}
	}

	screen := passingScreen
	if len(o.blockers.items) > 0 {
		screen = blockedScreen
	}
	steps := amount{o.countSteps(screen - 1), "step"}
	slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Compare(b.weight, a.weight) })
	room := screen - o.height()
	if room < len(all) || crds.n > 0 || steps.n > 0 {
		room = max(room-1, 0)
	}
	changes := amount{noun: "change"}
	for _, c := range all[min(room, len(all)):] {
		changes.n += c.count
	}
	all = all[:min(room, len(all))]
	slices.SortFunc(all, func(a, b candidate) int { return cmp.Compare(a.index, b.index) })
	for _, c := range all {
		o.entries[c.entry].changes = append(o.entries[c.entry].changes, c.change)
	}
	o.omitted = more(crds, changes, steps)
}

// countSteps leaves a count of the shortest lists of steps, until the text has at most so many
// lines. It returns how many steps that hides.
func (o *Outline) countSteps(lines int) (hidden int) {
	for longest := 1; o.height() > lines && slices.ContainsFunc(o.entries, func(e entry) bool { return len(e.steps) > 0 }); longest++ {
		for i := range o.entries {
			if e := &o.entries[i]; len(e.steps) == longest {
				e.size, e.steps = strings.TrimPrefix(e.size+"; "+excerpt.Count(longest, "step"), "; "), nil
				hidden += longest
			}
		}
	}
	return hidden
}

// height counts the lines of the text, but for the samples, which the user has asked for.
func (o Outline) height() int {
	o.entries = slices.Clone(o.entries)
	for i := range o.entries {
		o.entries[i].samples = nil
	}
	page := terminal.NewPage(io.Discard)
	o.Describe(page)
	return strings.Count(page.String(), "\n")
}
