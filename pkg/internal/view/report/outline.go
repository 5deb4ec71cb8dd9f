package report

import (
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// statePassed is the verdict on a release that nothing blocks.
const statePassed v1alpha1.State = "Passed"

// How much of each list an abridged outline keeps.
const (
	keepClusters  = 8
	keepStandings = 6
	keepNotes     = 8
	keepEntries   = 15
	keepBlockers  = 30
	keepWarnings  = 3
)

// Changes get the lines that all else leaves of these, which allow for a few on stderr.
const (
	passingScreen = 27
	blockedScreen = 56
)

// An Outliner is a report that people can read as text or Markdown.
type Outliner interface {
	// Outline returns all that the report has to say to whoever ran the command.
	Outline(Invocation) Outline
}

// Outline is the content that the forms for people have in common, the most pressing first.
type Outline struct {
	title string
	// state sums up all else, and verdict says it in a sentence.
	state     v1alpha1.State
	verdict   string
	standings []standing
	notes     []string
	blockers  findingList
	next      []Suggestion
	// warnings has the waived findings too.
	warnings findingList
	entries  []entry
	// counted sums up the warnings that only repeat a change, if they were left out.
	counted string
	// omitted says which entries and changes were left out.
	omitted string

	// sawObjects says that the findings come from clusters, and cutShort that not all were judged.
	sawObjects, cutShort bool
}

func (o *Outline) setFindings(clusters []Cluster) {
	all := listFindings(GroupFindings(clusters), len(clusters))
	n := len(all.items)
	if i := slices.IndexFunc(all.items, func(f finding) bool { return !f.blocks() }); i >= 0 {
		n = i
	}
	o.blockers.items, o.warnings.items = all.items[:n], all.items[n:]
}

// tally counts the findings that stop a release, or would have.
func (o Outline) tally() string {
	text := excerpt.Count(len(o.blockers.items), "blocker")
	if len(o.blockers.items) == 0 {
		text = "no blocker"
	}
	if n := count(o.warnings.items, func(f finding) bool { return f.Severity == v1alpha1.SeverityWaived }); n > 0 {
		text += ", " + excerpt.Count(n, "waived finding")
	}
	return text
}

func count[T any](items []T, match func(T) bool) (n int) {
	for _, item := range items {
		if match(item) {
			n++
		}
	}
	return n
}

const fullHint = " (--full shows all)"

// more says how many of some things were left out, if any were.
func more(counts ...amount) string {
	if text := amounts(counts); text != "" {
		return "… " + text + fullHint
	}
	return ""
}

type amount struct {
	n    int
	noun string
}

func amounts(counts []amount) string {
	var parts []string
	for _, c := range counts {
		if c.n > 0 {
			parts = append(parts, excerpt.Count(c.n, "more "+c.noun))
		}
	}
	return strings.Join(parts, ", ")
}
