package inventory

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// listLimit is how many clusters, or failed counts, are named unless a table is full.
const listLimit = 5

// Table is an inventory as people are shown it.
type Table struct {
	Inventory
	// Objects adds the counts, and Full cuts no list short.
	Objects, Full bool `json:"-"`
}

// Describe writes the table.
func (v Table) Describe(page *terminal.Page) {
	header := []string{"CRD", "CONTENT", "RELEASE", "SERVED", "STORAGE", "LEFTOVER", "OWNER", "CLUSTERS"}
	if v.Objects {
		header = slices.Insert(header, len(header)-1, "OBJECTS", "INVALID")
	}
	var rows [][]terminal.Text
	for _, crd := range v.CRDs {
		first := len(rows)
		for _, variant := range crd.Variants {
			for _, copies := range alike(variant.Clusters) {
				rows = append(rows, v.row(variant.Content, copies))
			}
		}
		if len(crd.MissingFrom) > 0 {
			row := make([]terminal.Text, len(header))
			row[1], row[len(row)-1] = terminal.Yellow.Text("missing"), v.list(crd.MissingFrom)
			rows = append(rows, row)
		}
		rows[first][0] = terminal.Plainf("%s", crd.Name)
	}
	if len(rows) > 0 {
		page.Table(header, rows)
		page.Line()
	}

	unread, uncounted := v.Unread(), v.Uncounted()
	page.Line(terminal.Plainf("%s on %s", excerpt.Count(len(v.CRDs), "CRD"), excerpt.Count(len(v.Clusters)-len(unread), "cluster")))
	for _, cluster := range unread {
		page.Line(terminal.Red.Text("not read:"), terminal.Plainf("%s: %s", cluster.Name, cluster.Error))
	}
	v.describeAgents(page)
	v.lines(page, terminal.Red.Text("not counted:"), uncounted)
	v.lines(page, terminal.Yellow.Text("at risk:"), v.remarks(func(here Copy) string {
		if here.DeletableBy == "" {
			return ""
		}
		return here.DeletableBy + " can still delete it, and all its objects with it; crdfleet adopt hands it over"
	}))
	v.lines(page, terminal.Yellow.Text("waived:"), v.remarks(Copy.waivers))
}

func (v Table) describeAgents(page *terminal.Page) {
	if agents := v.namesOf(func(c Cluster) bool { return c.Agent && c.Error == "" }); len(agents) > 0 {
		page.Line(terminal.Yellow.Text("as agents report:"), terminal.Plainf("%s; only the CRDs that sets control", v.names(agents)))
	}
	var stale, cut []string
	for _, cluster := range v.Clusters {
		if cluster.Stale != "" {
			stale = append(stale, cluster.Name+": "+cluster.Stale)
		} else if cluster.Omitted > 0 {
			cut = append(cut, cluster.Name+": "+cluster.doubt())
		}
	}
	v.lines(page, terminal.Red.Text("stale:"), stale)
	v.lines(page, terminal.Red.Text("incomplete:"), cut)
}

func (v Table) lines(page *terminal.Page, label terminal.Text, lines []string) {
	for i, line := range lines {
		if i == listLimit && !v.Full {
			page.Line(label, terminal.Plainf("%d more; --full shows them", len(lines)-i))
			break
		}
		page.Line(label, terminal.Plainf("%s", line))
	}
}

// remarks returns a line for each different thing that is said of a CRD, with the clusters.
func (v Table) remarks(say func(Copy) string) (lines []string) {
	for _, crd := range v.CRDs {
		clusters := map[string][]string{}
		for _, variant := range crd.Variants {
			for _, here := range variant.Clusters {
				if text := say(here); text != "" {
					clusters[text] = append(clusters[text], here.Name)
				}
			}
		}
		for _, text := range slices.Sorted(maps.Keys(clusters)) {
			lines = append(lines, crd.Name+" on "+v.names(clusters[text])+": "+text)
		}
	}
	return lines
}

// alike groups the copies that one row can stand for.
func alike(copies []Copy) [][]Copy {
	var groups [][]Copy
	for _, here := range copies {
		i := slices.IndexFunc(groups, func(group []Copy) bool {
			other := group[0]
			return releaseOf(here) == releaseOf(other) && here.Owner == other.Owner && slices.Equal(here.LeftoverVersions, other.LeftoverVersions)
		})
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], here)
	}
	return groups
}

func releaseOf(here Copy) string { return cmp.Or(here.Release, excerpt.Origin(here.Origin)) }

// row leaves the first cell, the CRD's name, empty.
func (v Table) row(content Content, copies []Copy) []terminal.Text {
	cell := func(style terminal.Style, words ...string) terminal.Text {
		if text := strings.Join(words, ","); text != "" {
			return style.Text(text)
		}
		return terminal.Faint.Text("-")
	}
	row := []terminal.Text{
		{},
		terminal.Plainf("%s", excerpt.Digest(content.Digest)),
		cell(terminal.Plain, releaseOf(copies[0])),
		cell(terminal.Plain, content.ServedVersions...),
		cell(terminal.Plain, content.StorageVersion),
		cell(terminal.Yellow, copies[0].LeftoverVersions...),
		cell(terminal.Plain, copies[0].Owner),
	}
	if v.Objects {
		row = append(row, terminal.Plainf("%s", total(copies, func(c Copy) *int64 { return c.Objects })),
			terminal.Plainf("%s", total(copies, func(c Copy) *int64 { return c.Invalid })))
	}
	names := make([]string, len(copies))
	for i, here := range copies {
		names[i] = here.Name
	}
	return append(row, v.list(names))
}

// total adds up the counts, with a ? for those that failed.
func total(copies []Copy, count func(Copy) *int64) string {
	var sum int64
	counted := 0
	for _, here := range copies {
		if n := count(here); n != nil {
			sum += *n
			counted++
		}
	}
	switch counted {
	case 0:
		return "?"
	case len(copies):
		return strconv.FormatInt(sum, 10)
	}
	return strconv.FormatInt(sum, 10) + "+?"
}

func (v Table) list(names []string) terminal.Text { return terminal.Plainf("%s", v.names(names)) }

func (v Table) names(names []string) string {
	if v.Full {
		return strings.Join(names, ", ")
	}
	return excerpt.List(names, listLimit)
}
