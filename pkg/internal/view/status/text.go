package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// absent fills a cell that has nothing to show.
const absent = "-"

// keepRows is the largest fleet whose table lists the clusters that are well.
const keepRows = 20

// Describe writes the report for people.
func (r Report) Describe(page *terminal.Page) {
	r.Hub.describe(page)
	if r.only != "" && len(r.Sets) == 0 {
		page.Line(terminal.Plainf("The set %s has been deleted.", r.only))
		return
	}
	r.describeDeletions(page)
	r.describeVerdict(page)
	r.describeSets(page)
	r.describeWaves(page)
	for _, set := range r.Sets {
		r.describeSet(page, set)
	}
	r.describeConnections(page)
	r.describeGuards(page)
	r.offerCutovers(page)
	// The clusters come last, since there may be screens of them.
	page.Line()
	if r.only == "" {
		r.describeClusters(page)
	} else {
		r.describeSetOnClusters(page)
	}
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
	clusters, rest := r.listed()
	for _, cluster := range clusters {
		synced := absent
		if len(cluster.Sets) > 0 {
			synced = cluster.SyncedSets + " synced"
		}
		rows = append(rows, []terminal.Text{
			cluster.title(), conditionText(cluster.connected), terminal.Plainf("%s", cmp.Or(cluster.KubernetesVersion, absent)), terminal.Plainf("%s", synced), cluster.guardText(),
		})
	}
	table(page, []string{"CLUSTER", "CONNECTION", "VERSION", "SETS", "GUARD"}, rows, rest)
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
	clusters, rest := r.listed()
	for _, cluster := range clusters {
		set := cluster.Sets[0]
		rows = append(rows, []terminal.Text{
			cluster.title(), report.StateText(set.State), terminal.Plainf("%d/%d synced", set.CRDs.Synced, set.CRDs.Total), terminal.Plainf("%s", cmp.Or(excerpt.Digest(set.Revision), absent)),
		})
	}
	table(page, []string{"CLUSTER", "STATE", "CRDS", "REVISION"}, rows, rest)
}

// listed returns the clusters for a table, and counts those of a large fleet that it
// leaves out because they are connected and synced.
func (r Report) listed() (clusters []clusterStatus, rest string) {
	if r.reader.Full || len(r.Clusters) <= keepRows {
		return r.Clusters, ""
	}
	clusters = slices.DeleteFunc(slices.Clone(r.Clusters), func(c clusterStatus) bool {
		return c.connected.Status == metav1.ConditionTrue && !c.Suspended &&
			!slices.ContainsFunc(c.Sets, func(set v1alpha1.SetStatus) bool { return set.State != v1alpha1.StateSynced })
	})
	if n := len(r.Clusters) - len(clusters); n > 0 {
		rest = "… " + excerpt.Count(n, "cluster") + " connected and synced" + fullHint
	}
	return clusters, rest
}

func table(page *terminal.Page, header []string, rows [][]terminal.Text, rest string) {
	if len(rows) > 0 {
		page.Table(header, rows)
	}
	if rest != "" {
		page.Line(terminal.Faint.Text(rest))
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
