package status

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

const fullHint = " (--full shows all)"

// member is one set on one cluster.
type member struct {
	cluster string
	v1alpha1.SetStatus
}

// crdOnClusters is a CRD that stands alike on some clusters. Its Migration is their sum.
type crdOnClusters struct {
	v1alpha1.CRDStatus
	clusters []string
}

// beyondFindings returns what a CRD's message says that its findings do not.
func beyondFindings(crd v1alpha1.CRDStatus) string {
	if crd.State != v1alpha1.StateBlocked || len(crd.Findings) == 0 {
		return crd.Message
	}
	if rest, quotes := strings.CutPrefix(crd.Message, crd.Findings[0].Message); quotes {
		return strings.TrimPrefix(rest, "; ")
	}
	return "" // One of the two was cut short.
}

func (r Report) worthALine(m member, crd v1alpha1.CRDStatus) bool {
	detailed := r.only != "" || r.reader.Full
	switch crd.State {
	case v1alpha1.StateBlocked:
		return len(crd.Findings) == 0 || beyondFindings(crd) != ""
	case v1alpha1.StateSynced:
		return detailed && crd.Message != ""
	case v1alpha1.StateOutOfSync:
		// On a blocked cluster it only waits for the blocked one.
		return r.reader.Full || detailed && m.State != v1alpha1.StateBlocked
	default:
		return true
	}
}

func (r Report) crdsOf(members []member) (all []crdOnClusters) {
	for _, m := range members {
		for _, crd := range m.Attention {
			if !r.worthALine(m, crd) {
				continue
			}
			crd.Message = beyondFindings(crd)
			i := slices.IndexFunc(all, func(c crdOnClusters) bool {
				return c.Name == crd.Name && c.State == crd.State && c.Message == crd.Message && c.Stage == crd.Stage
			})
			if i < 0 {
				i, all = len(all), append(all, crdOnClusters{CRDStatus: crd})
				all[i].Migration = &v1alpha1.MigrationProgress{}
			}
			if all[i].clusters = append(all[i].clusters, m.cluster); crd.Migration != nil {
				all[i].Migration.Done += crd.Migration.Done
				all[i].Migration.Total += crd.Migration.Total
			}
		}
	}
	return all
}

func (r Report) describeCRDs(page *terminal.Page, crds []crdOnClusters) {
	for i, crd := range crds {
		if i == keepProblems && !r.reader.Full {
			page.Line(terminal.Faint.Text("  … " + excerpt.Count(len(crds)-i, "more CRD") + fullHint))
			return
		}
		page.Line(terminal.Plainf("  %s", crd.Name), report.StateText(crd.State), terminal.Plain.Text(crd.Message))
		var progress []string
		if crd.Stage != "" {
			progress = append(progress, "stage "+crd.Stage)
		}
		if m := crd.Migration; m.Total > 0 {
			progress = append(progress, fmt.Sprintf("%s %d/%d objects", terminal.Bar(m.Done, m.Total), m.Done, m.Total))
		}
		page.Line(terminal.Faint.Text("    " + strings.Join(append(progress, "on "+r.names(crd.clusters)), " ")))
	}
}

// findingsOf leaves warnings to the view of one set, but for the one that another tool
// can delete a CRD.
func (r Report) findingsOf(members []member) []report.FleetFinding {
	var clusters []report.Cluster
	for _, m := range members {
		clusters = append(clusters, report.FromStatus(m.cluster, m.SetStatus))
	}
	var shown []report.FleetFinding
	for _, f := range report.GroupFindings(clusters) {
		if f.Severity != v1alpha1.SeverityWarning || f.Rule == v1alpha1.RuleConflict || r.only != "" || r.reader.Full {
			shown = append(shown, f)
		}
	}
	return shown
}

// describeFindings puts the ways on right below the blockers.
func (r Report) describeFindings(page *terminal.Page, set setStatus, findings []report.FleetFinding) {
	n := slices.IndexFunc(findings, func(f report.FleetFinding) bool { return f.Severity != v1alpha1.SeverityBlocker })
	if n < 0 {
		n = len(findings)
	}
	report.DescribeFindings(page, findings[:n], r.reader.Full)
	report.DescribeSuggestions(page, r.reader.Invocation.ForSet(set.Name, findings, r.hasAgent))
	report.DescribeFindings(page, findings[n:], r.reader.Full)
	for _, w := range set.waivers {
		inForce := slices.ContainsFunc(findings, func(f report.FleetFinding) bool { return f.ID == w.ID && f.Severity == v1alpha1.SeverityWaived })
		if inForce && w.Reason != "" {
			page.Line(terminal.Faint.Text("The reason for waiving " + w.ID + ": " + w.Reason))
		}
	}
}
