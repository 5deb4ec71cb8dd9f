package report

import (
	"fmt"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

const entryIndent = "  "

// Describe writes the outline as text.
func (o Outline) Describe(page *terminal.Page) {
	page.Line(stateStyle(o.state).Text(string(o.state)+":"), terminal.Bold.Text(o.verdict))
	for _, s := range o.standings {
		page.Line(terminal.Plain.Text("  "+s.subject()+":"), StateText(s.state), terminal.Faint.Text(bracketed(s.summary)))
		line(page, terminal.Faint, "    ", s.names())
	}
	for _, note := range o.notes {
		line(page, terminal.Plain, "  ", note)
	}
	blocked := len(o.blockers.items) > 0
	if o.blockers.describe(page); blocked {
		DescribeSuggestions(page, o.next)
	}
	o.warnings.describe(page)
	if len(o.entries) > 0 {
		page.Line()
	}
	for _, e := range o.entries {
		e.describe(page)
	}
	line(page, terminal.Faint, "", o.omitted)
	line(page, terminal.Plain, "", o.counted)
	if !blocked {
		DescribeSuggestions(page, o.next)
	}
}

func bracketed(text string) string {
	if text == "" {
		return ""
	}
	return "(" + text + ")"
}

// DescribeSuggestions writes each command on a line of its own, to be copied.
func DescribeSuggestions(page *terminal.Page, next []Suggestion) {
	if len(next) > 0 {
		page.Line()
	}
	for _, s := range next {
		line(page, terminal.Plain, "", s.Purpose+":")
		line(page, terminal.Bold, "  ", s.Command)
	}
}

// DescribeFindings writes findings under their CRDs, with the clusters that have them.
func DescribeFindings(page *terminal.Page, findings []FleetFinding, full bool) {
	list := listFindings(findings, 0)
	if !full {
		list = list.abridged()
	}
	list.describe(page)
}

func (l findingList) describe(page *terminal.Page) {
	if len(l.items) > 0 {
		page.Line()
	}
	for i, f := range l.items {
		if i == 0 || f.CRD != l.items[i-1].CRD {
			line(page, terminal.Bold, "", f.CRD)
		}
		style := terminal.Yellow
		if f.blocks() {
			style = terminal.Red
		}
		page.Line(style.Text(entryIndent+string(f.Severity)), terminal.Plainf("%s %s: %s", f.Rule, f.ID, f.fact))
		for _, where := range f.where() {
			line(page, terminal.Faint, entryIndent+"  ", where)
		}
		line(page, terminal.Plain, entryIndent+"  ", f.advice)
	}
	for _, omitted := range l.omitted {
		line(page, terminal.Faint, "", omitted)
	}
}

// scope says how large the change is, and where it happens unless that is everywhere.
func (e entry) scope() string {
	if e.clusters == nil {
		return bracketed(e.size)
	}
	return strings.TrimSpace(bracketed(e.size) + " on " + nameList(e.clusters, e.brief))
}

func (e entry) describe(page *terminal.Page) {
	page.Line(terminal.Bold.Text(strings.TrimSpace(fmt.Sprintf("%-6s %s", e.action, e.name))),
		terminal.Faint.Text(e.scope()), StateText(e.state), terminal.Faint.Text(e.message))
	for _, change := range e.changes {
		change.describe(page)
	}
	for _, rule := range e.rules {
		line(page, terminal.Plain, entryIndent, rule.String())
	}
	for i, step := range e.steps {
		line(page, terminal.Faint, entryIndent, fmt.Sprintf("%d. %s", i+1, step))
	}
	for _, sample := range e.samples {
		sample.describe(page)
	}
}

func (c change) describe(page *terminal.Page) {
	sign, style := "~", terminal.Yellow
	switch c.Kind {
	case compat.ChangeAdded:
		sign, style = "+", terminal.Green
	case compat.ChangeRemoved:
		sign, style = "-", terminal.Red
	}
	page.Line(style.Text(entryIndent+sign), style.Text(locate(c.Version, c.Path)), terminal.Faint.Text(c.Detail))
}

// StateText is green when nothing is left to do, red when somebody has to act,
// and yellow otherwise.
func StateText(state v1alpha1.State) terminal.Text { return stateStyle(state).Text(string(state)) }

func stateStyle(state v1alpha1.State) terminal.Style {
	switch state {
	case v1alpha1.StateSynced, statePassed:
		return terminal.Green
	case v1alpha1.StateBlocked, v1alpha1.StateFailed, v1alpha1.StateUnknown:
		return terminal.Red
	default:
		return terminal.Yellow
	}
}

// line writes text, unless it is empty.
func line(page *terminal.Page, style terminal.Style, indent, text string) {
	if text != "" {
		page.Line(style.Text(indent + text))
	}
}
