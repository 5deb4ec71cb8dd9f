package status

import (
	"cmp"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// absent fills a cell that has nothing to show.
const absent = "-"

// Describe writes the report for people.
func (r Report) Describe(page *terminal.Page) {
	if r.only != "" && len(r.Sets) == 0 {
		page.Line(terminal.Plainf("The set %s has been deleted.", r.only))
		return
	}
	r.describeDeletions(page)
	r.describeSets(page)
	r.describeWaves(page)
	page.Line()
	if r.only == "" {
		r.describeClusters(page)
	} else {
		r.describeSetOnClusters(page)
	}
	r.describeNotes(page)
	r.describeGuards(page)
	r.offerCutovers(page)
}

func (r Report) offerCutovers(page *terminal.Page) {
	for _, set := range r.Sets {
		if set.cutover != nil {
			page.Line()
			page.Line(terminal.Plainf("%s is in Hold on %s. Once nothing there needs the old fields, cut over with:", set.Name, excerpt.Count(set.Clusters.AwaitingCutover, "cluster")))
			page.Line(terminal.Bold.Text("  " + strings.Join(set.cutover, " ")))
		}
	}
}

func (r Report) describeSets(page *terminal.Page) {
	if len(r.Sets) == 0 {
		page.Line(terminal.Plainf("No sets yet. Create a CRDSet to say which CRDs go where."))
		return
	}
	var rows [][]terminal.Text
	for _, set := range r.Sets {
		crds, synced, revision, origin := absent, absent, absent, absent
		if set.Revision != nil {
			crds, revision, origin = fmt.Sprint(set.CRDs), excerpt.Digest(set.Revision.Digest), excerpt.Origin(set.Revision.Origin)
		}
		if set.Clusters != nil {
			synced = fmt.Sprintf("%d/%d synced", set.Clusters.Synced, set.Clusters.Total)
		}
		name := set.Name
		if set.Suspended {
			name += " (suspended)"
		} else if set.Mode == v1alpha1.ModeObserve {
			name += " (observing)"
		}
		rows = append(rows, []terminal.Text{
			terminal.Plainf("%s", name), conditionText(set.ready), terminal.Plainf("%s", crds), terminal.Plainf("%s", synced), terminal.Plainf("%s", revision), terminal.Faint.Text(origin),
		})
	}
	page.Table([]string{"SET", "STATE", "CRDS", "CLUSTERS", "REVISION", "ORIGIN"}, rows)
}

func (r Report) describeClusters(page *terminal.Page) {
	if len(r.Clusters) == 0 {
		page.Line(terminal.Plainf("No clusters yet. Label a kubeconfig Secret %s=true to register one.", v1alpha1.LabelCluster))
		return
	}
	var rows [][]terminal.Text
	for _, cluster := range r.Clusters {
		synced := absent
		if len(cluster.Sets) > 0 {
			synced = cluster.SyncedSets + " synced"
		}
		rows = append(rows, []terminal.Text{
			cluster.title(), conditionText(cluster.connected), terminal.Plainf("%s", cmp.Or(cluster.KubernetesVersion, absent)), terminal.Plainf("%s", synced), cluster.guardText(),
		})
	}
	page.Table([]string{"CLUSTER", "CONNECTION", "VERSION", "SETS", "GUARD"}, rows)
}

func (r Report) describeSetOnClusters(page *terminal.Page) {
	if revision := r.Sets[0].Revision; revision != nil && revision.ChangeCause != "" {
		page.Line(terminal.Bold.Text("Change:"), terminal.Plainf("%s", revision.ChangeCause))
		page.Line()
	}
	if len(r.Clusters) == 0 {
		page.Line(terminal.Plainf("No cluster reports on this set."))
		return
	}
	var rows [][]terminal.Text
	for _, cluster := range r.Clusters {
		set := cluster.Sets[0]
		rows = append(rows, []terminal.Text{
			cluster.title(), report.StateText(set.State), terminal.Plainf("%d/%d synced", set.CRDs.Synced, set.CRDs.Total), terminal.Plainf("%s", cmp.Or(excerpt.Digest(set.Revision), absent)),
		})
	}
	page.Table([]string{"CLUSTER", "STATE", "CRDS", "REVISION"}, rows)
}

// describeNotes explains whatever the tables do not show as well. Single CRDs
// are left to the view of one set.
func (r Report) describeNotes(page *terminal.Page) {
	first := true
	note := func(subject string, state terminal.Text, message string) {
		if first {
			page.Line()
			first = false
		}
		if message != "" {
			message = "(" + message + ")"
		}
		page.Line(terminal.Bold.Text(subject+":"), state, terminal.Plainf("%s", message))
	}

	for _, set := range r.Sets {
		if set.ready.Status != metav1.ConditionTrue {
			note("set "+set.Name, conditionText(set.ready), set.ready.Message)
		}
	}
	for _, cluster := range r.Clusters {
		if cluster.connected.Status != metav1.ConditionTrue {
			note("cluster "+cluster.Name, conditionText(cluster.connected), cluster.connected.Message)
			continue // its sets would only repeat it
		}
		for _, set := range cluster.Sets {
			detailed := r.only != "" && len(set.Attention) > 0
			if set.State != v1alpha1.StateSynced && set.State != v1alpha1.StatePending || detailed {
				note(set.Name+" on "+cluster.Name, report.StateText(set.State), set.Message)
			}
			if detailed {
				describeAttention(page, set.Attention)
			}
		}
	}
}

func describeAttention(page *terminal.Page, crds []v1alpha1.CRDStatus) {
	for _, crd := range crds {
		message := crd.Message
		if len(crd.Findings) > 0 && crd.State == v1alpha1.StateBlocked {
			message = "" // the findings say it
		}
		page.Line(terminal.Plainf("  %s", crd.Name), report.StateText(crd.State), terminal.Faint.Text(message))
		var progress []string
		if crd.Stage != "" {
			progress = append(progress, "stage "+crd.Stage)
		}
		if m := crd.Migration; m != nil && m.Total > 0 {
			progress = append(progress, fmt.Sprintf("%s %d/%d objects", terminal.Bar(m.Done, m.Total), m.Done, m.Total))
		}
		if progress != nil {
			page.Line(terminal.Plainf("    %s", strings.Join(progress, " ")))
		}
		report.DescribeFindings(page, crd.Findings)
	}
}

func (c clusterStatus) title() terminal.Text {
	if c.Suspended {
		return terminal.Plainf("%s (suspended)", c.Name)
	}
	return terminal.Plainf("%s", c.Name)
}

func conditionText(condition metav1.Condition) terminal.Text {
	switch {
	case condition.Status == metav1.ConditionTrue:
		return terminal.Green.Text(condition.Reason)
	case condition.Status == metav1.ConditionUnknown,
		condition.Reason == string(v1alpha1.StateProgressing),
		condition.Reason == string(v1alpha1.StateHeld),
		condition.Reason == string(v1alpha1.StateMigrating),
		condition.Reason == string(v1alpha1.StateOutOfSync),
		condition.Reason == v1alpha1.ReasonSoaking,
		condition.Reason == v1alpha1.ReasonAwaitingApproval,
		condition.Reason == v1alpha1.ReasonSuspended:
		return terminal.Yellow.Text(condition.Reason)
	default:
		return terminal.Red.Text(condition.Reason)
	}
}
