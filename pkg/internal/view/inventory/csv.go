package inventory

import (
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

var csvColumns = []string{"crd", "cluster", "state", "digest", "served", "storage", "stored", "leftover", "release", "origin", "owner", "objects", "error", "invalid", "deletableBy", "waived"}

// WriteCSV writes a row for each CRD on each cluster that was read, and one
// row for each cluster that was not, or that is known by its agent's report.
func (inv Inventory) WriteCSV(w io.Writer) error {
	out := csv.NewWriter(w)
	write := func(cells map[string]string) {
		row := make([]string, len(csvColumns))
		for i, column := range csvColumns {
			row[i] = inert(cells[column])
		}
		_ = out.Write(row) // out.Error has it.
	}
	_ = out.Write(csvColumns)
	stale := map[string]bool{}
	for _, cluster := range inv.Clusters {
		stale[cluster.Name] = cluster.Stale != ""
	}
	for _, crd := range inv.CRDs {
		for _, variant := range crd.Variants {
			for _, here := range variant.Clusters {
				cells := csvCells(crd.Name, variant.Content, here)
				if stale[here.Name] {
					cells["state"] = "stale"
				}
				write(cells)
			}
		}
		for _, cluster := range crd.MissingFrom {
			write(map[string]string{"crd": crd.Name, "cluster": cluster, "state": "missing"})
		}
	}
	for _, cluster := range inv.Clusters {
		if cluster.Error != "" {
			write(map[string]string{"cluster": cluster.Name, "state": "unknown", "error": cluster.Error})
		} else if cluster.Agent {
			write(map[string]string{"cluster": cluster.Name, "state": "reported", "error": cluster.doubt()})
		}
	}
	out.Flush()
	return out.Error()
}

func csvCells(crd string, content Content, here Copy) map[string]string {
	cells := map[string]string{
		"crd": crd, "cluster": here.Name, "state": "present", "digest": content.Digest,
		"served": strings.Join(content.ServedVersions, " "), "storage": content.StorageVersion,
		"stored": strings.Join(here.StoredVersions, " "), "leftover": strings.Join(here.LeftoverVersions, " "),
		"release": here.Release, "origin": here.Origin, "owner": here.Owner, "error": here.Error,
		"deletableBy": here.DeletableBy, "waived": here.waivers(),
	}
	if here.Objects != nil {
		cells["objects"] = strconv.FormatInt(*here.Objects, 10)
	}
	if here.Invalid != nil {
		cells["invalid"] = strconv.FormatInt(*here.Invalid, 10)
	}
	return cells
}

// formula matches where a spreadsheet could begin to calculate. In many locales
// it splits rows at semicolons, so a cell can also start after one of those.
var formula = regexp.MustCompile(`(^|;)([\p{Zs}"]*[-=+@－＝＋＠])`)

// inert returns text that neither a spreadsheet nor a terminal acts on.
func inert(text string) string {
	return formula.ReplaceAllString(terminal.Escape(text), "$1'$2")
}
