package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/adopt"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// Adoption reports a handover. Its JSON form is a contract with scripts.
type Adoption struct {
	Set      string           `json:"set"`
	DryRun   bool             `json:"dryRun"`
	Clusters []AdoptedCluster `json:"clusters"`
	LeftOut  LeftOut          `json:"leftOut,omitempty"`
}

// AdoptedCluster is the handover on one cluster.
type AdoptedCluster struct {
	Name  string `json:"name"`
	Error string `json:"error,omitempty"`
	adopt.Result
}

// NewAdoptedCluster reports what [adopt.Run] returned.
func NewAdoptedCluster(name string, result adopt.Result, err error) AdoptedCluster {
	if err != nil {
		return AdoptedCluster{Name: name, Error: err.Error(), Result: adopt.Result{CRDs: []adopt.CRD{}}}
	}
	return AdoptedCluster{Name: name, Result: result}
}

// Err names the clusters on which a CRD may still be its old owner's.
func (a Adoption) Err() error {
	var failed []string
	for _, cluster := range a.Clusters {
		if cluster.Error != "" || slices.ContainsFunc(cluster.CRDs, func(crd adopt.CRD) bool { return crd.Reason != "" }) {
			failed = append(failed, cluster.Name)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("not every CRD can be handed over on %s", excerpt.List(failed, keepClusters))
	}
	return nil
}

// Describe writes the report as text. What is left to do is said once for the fleet.
func (a Adoption) Describe(page *terminal.Page) {
	var left []string
	where := map[string][]string{}
	for _, cluster := range a.Clusters {
		line(page, terminal.Bold, "", cluster.Name+":")
		for _, crd := range cluster.CRDs {
			a.describeCRD(page, crd)
		}
		if cluster.Error != "" {
			line(page, terminal.Red, "  ", cluster.Error)
		}
		for _, advice := range cluster.Left {
			if where[advice] = append(where[advice], cluster.Name); len(where[advice]) == 1 {
				left = append(left, advice)
			}
		}
	}
	if len(left) > 0 {
		line(page, terminal.Bold, "", "Left for you to do:")
	}
	for _, advice := range left {
		line(page, terminal.Plain, "  ", excerpt.List(where[advice], keepClusters)+": "+advice)
	}
	a.LeftOut.describe(page)
	if a.DryRun {
		line(page, terminal.Bold, "", "Nothing was written.")
	}
}

func (a Adoption) describeCRD(page *terminal.Page, crd adopt.CRD) {
	style, words := terminal.Plain, "adopted"
	switch crd.State {
	case adopt.Adopted:
		if a.DryRun {
			words = "would be adopted"
		}
		if len(crd.From) > 0 {
			words += " from " + strings.Join(crd.From, " and ")
		}
	case adopt.Unchanged:
		style, words = terminal.Faint, "belongs to set "+a.Set+" already"
	case adopt.Absent:
		style, words = terminal.Faint, "not on this cluster"
	case adopt.Refused:
		style, words = terminal.Red, "left alone: "+crd.Reason
	case adopt.Failed:
		style, words = terminal.Red, "not finished: "+crd.Reason
	}
	line(page, style, "  ", crd.Name+": "+words)
	for _, change := range crd.Changes {
		line(page, terminal.Faint, "    ", change)
	}
}
