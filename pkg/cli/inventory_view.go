package cli

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/view/inventory"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// inventoryListLimit is how many clusters, or failed counts, are named without --full.
const inventoryListLimit = 5

type inventoryView struct {
	inventory.Inventory
	objects, full bool
}

func (v inventoryView) describe(page *terminal.Page) {
	header := []string{"CRD", "CONTENT", "RELEASE", "SERVED", "STORAGE", "LEFTOVER", "OWNER", "CLUSTERS"}
	if v.objects {
		header = slices.Insert(header, len(header)-1, "OBJECTS")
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
		rows[first][0] = plain("%s", crd.Name)
	}
	if len(rows) > 0 {
		page.Table(header, rows)
		page.Line()
	}

	unread, uncounted := v.Unread(), v.Uncounted()
	page.Line(plain("%s on %s", excerpt.Count(len(v.CRDs), "CRD"), excerpt.Count(len(v.Clusters)-len(unread), "cluster")))
	for _, cluster := range unread {
		page.Line(terminal.Red.Text("not read:"), plain("%s: %s", cluster.Name, cluster.Error))
	}
	for i, failure := range uncounted {
		if i == inventoryListLimit && !v.full {
			page.Line(terminal.Red.Text("not counted:"), plain("%d more; --full shows them", len(uncounted)-i))
			break
		}
		page.Line(terminal.Red.Text("not counted:"), plain("%s", failure))
	}
}

// alike groups the copies that one row can stand for.
func alike(copies []inventory.Copy) [][]inventory.Copy {
	var groups [][]inventory.Copy
	for _, here := range copies {
		i := slices.IndexFunc(groups, func(group []inventory.Copy) bool {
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

func releaseOf(here inventory.Copy) string { return cmp.Or(here.Release, shortOrigin(here.Origin)) }

// row leaves the first cell, the CRD's name, empty.
func (v inventoryView) row(content inventory.Content, copies []inventory.Copy) []terminal.Text {
	cell := func(style terminal.Style, words ...string) terminal.Text {
		if text := strings.Join(words, ","); text != "" {
			return style.Text(text)
		}
		return terminal.Faint.Text("-")
	}
	row := []terminal.Text{
		{},
		plain("%s", excerpt.Digest(content.Digest)),
		cell(terminal.Plain, releaseOf(copies[0])),
		cell(terminal.Plain, content.ServedVersions...),
		cell(terminal.Plain, content.StorageVersion),
		cell(terminal.Yellow, copies[0].LeftoverVersions...),
		cell(terminal.Plain, copies[0].Owner),
	}
	if v.objects {
		row = append(row, plain("%s", objectsIn(copies)))
	}
	names := make([]string, len(copies))
	for i, here := range copies {
		names[i] = here.Name
	}
	return append(row, v.list(names))
}

// objectsIn adds up the counts, with a ? for those that failed.
func objectsIn(copies []inventory.Copy) string {
	var sum int64
	counted := 0
	for _, here := range copies {
		if here.Objects != nil {
			sum += *here.Objects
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

func (v inventoryView) list(names []string) terminal.Text {
	if v.full {
		return plain("%s", strings.Join(names, ", "))
	}
	return plain("%s", excerpt.List(names, inventoryListLimit))
}
