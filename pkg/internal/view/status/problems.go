package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// keepProblems is how many lines a list of problems takes, unless it is asked for in full.
const keepProblems = 8

// describeVerdict says in one line whether anything needs a person.
func (r Report) describeVerdict(page *terminal.Page) {
	var unready, lost, parts []string
	for _, set := range r.Sets {
		if set.ready.Status != metav1.ConditionTrue {
			unready = append(unready, set.Name)
		}
	}
	for _, cluster := range r.Clusters {
		if cluster.connected.Status != metav1.ConditionTrue {
			lost = append(lost, cluster.Name)
		}
	}
	if unready != nil {
		parts = append(parts, fmt.Sprintf("Not ready: %d of %s (%s).", len(unready), excerpt.Count(len(r.Sets), "set"), report.Names(unready)))
	}
	if lost != nil {
		parts = append(parts, fmt.Sprintf("Not connected: %d of %s.", len(lost), excerpt.Count(len(r.Clusters), "cluster")))
	}
	if parts == nil && len(r.Sets) == 0 {
		return
	}
	if parts == nil {
		parts = []string{fmt.Sprintf("Ready at the hub's last report: %s, on %s.", excerpt.Count(len(r.Sets), "set"), excerpt.Count(len(r.Clusters), "cluster"))}
	}
	page.Line(terminal.Bold.Text(strings.Join(parts, " ")))
	page.Line()
}

// A problem is what some clusters have in common.
type problem struct {
	state    terminal.Text
	message  string
	clusters []string
	// since and behind are the earliest that any of them has.
	since, behind time.Time
}

type problems []problem

func (all problems) with(cluster string, p problem) problems {
	i := slices.IndexFunc(all, func(other problem) bool { return other.state == p.state && other.message == p.message })
	if i < 0 {
		i, all = len(all), append(all, p)
	}
	all[i].clusters = append(all[i].clusters, cluster)
	all[i].since, all[i].behind = earlier(all[i].since, p.since), earlier(all[i].behind, p.behind)
	return all
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (r Report) describeProblems(page *terminal.Page, subject string, all problems) {
	for i, p := range all {
		if i == keepProblems && !r.reader.Full {
			var rest []string
			for _, p := range all[i:] {
				rest = append(rest, p.clusters...)
			}
			page.Line(terminal.Faint.Text("… and " + report.Names(rest) + fullHint))
			return
		}
		when := r.since("since", p.since)
		if p.since.IsZero() || p.since.Sub(p.behind) > time.Minute {
			when = strings.Trim(when+"; "+r.since("behind since", p.behind), "; ")
		}
		note(page, subject+r.names(p.clusters), p.state, when, p.message)
	}
}

func note(page *terminal.Page, subject string, state terminal.Text, when, message string) {
	if message != "" {
		message = "(" + message + ")"
	}
	page.Line(terminal.Bold.Text(subject+":"), state, terminal.Faint.Text(when), terminal.Plain.Text(message))
}

func (r Report) since(words string, t time.Time) string {
	if t.IsZero() {
		return ""
	}
	words += " " + t.UTC().Format(time.RFC3339)
	if now := r.reader.Now; now.After(t) {
		words += ", " + duration.HumanDuration(now.Sub(t)) + " ago"
	}
	return words
}

func (r Report) names(names []string) string {
	if r.reader.Full {
		return strings.Join(names, ", ")
	}
	return report.Names(names)
}

// describeConnections has one line for all clusters that are lost for one cause.
func (r Report) describeConnections(page *terminal.Page) {
	var lost problems
	for _, cluster := range r.Clusters {
		if c := cluster.connected; c.Status != metav1.ConditionTrue {
			lost = lost.with(cluster.Name, problem{state: conditionText(c), message: c.Message, since: c.LastTransitionTime.Time})
		}
	}
	if lost != nil {
		page.Line()
	}
	r.describeProblems(page, "cluster ", lost)
}

// describeSet says what keeps a set from being ready, and what it puts up with.
func (r Report) describeSet(page *terminal.Page, set setStatus) {
	var members []member
	for _, cluster := range r.Clusters {
		// The sets of a lost cluster would only repeat that it is.
		if entry := cluster.Set(set.Name); entry != nil && cluster.connected.Status == metav1.ConditionTrue {
			members = append(members, member{cluster.Name, *entry})
		}
	}
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(report.Urgency(a.State), report.Urgency(b.State)) })
	var troubles problems
	for _, m := range members {
		if m.State != v1alpha1.StateSynced && m.State != v1alpha1.StatePending {
			troubles = troubles.with(m.cluster, r.problemOf(m))
		}
	}
	findings, crds := r.findingsOf(members), r.crdsOf(members)
	ready := set.ready.Status == metav1.ConditionTrue
	remark := ""
	if set.Revision != nil {
		remark = set.Revision.Note
	}
	if ready && remark == "" && troubles == nil && findings == nil && crds == nil {
		return
	}

	page.Line()
	if ready {
		note(page, "set "+set.Name, conditionText(set.ready), "", remark)
	} else {
		note(page, "set "+set.Name, conditionText(set.ready), r.since("and not ready since", set.ready.LastTransitionTime.Time), set.ownMessage())
	}
	r.describeProblems(page, set.Name+" on ", troubles)
	r.describeCRDs(page, crds)
	r.describeFindings(page, set, findings)
}

// ownMessage leaves out the first cluster's problem, which gets a line of its own.
func (s setStatus) ownMessage() string {
	if len(s.Problems) == 0 {
		return s.ready.Message
	}
	own, _, _ := strings.Cut(s.ready.Message, "; "+s.Problems[0].Cluster+": ")
	return own
}

func (r Report) problemOf(m member) problem {
	p := problem{state: report.StateText(m.State), message: m.Message}
	// Work that moves has no time at which it stopped.
	if m.LastProgressTime != nil && m.State != v1alpha1.StateMigrating {
		p.since = m.LastProgressTime.Time
	}
	if m.BehindSince != nil {
		p.behind = m.BehindSince.Time
	}
	for _, crd := range m.Attention {
		shown := r.worthALine(m, crd) || crd.State == v1alpha1.StateBlocked && len(crd.Findings) > 0
		if shown && strings.HasPrefix(m.Message, crd.Name+": ") {
			p.message = "" // it quotes that CRD's
		}
	}
	return p
}
