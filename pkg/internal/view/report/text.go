package report

import (
	"fmt"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

const entryIndent = "    "

// Describe writes the outline as text.
func (o Outline) Describe(page *terminal.Page) {
	for _, s := range o.sections {
		s.describe(page)
		if o.spaced {
			page.Line()
		}
	}
	line(page, terminal.Bold, "", o.verdict)
}

func (s section) describe(page *terminal.Page) {
	summary := s.summary
	if summary != "" {
		summary = "(" + summary + ")"
	}
	page.Line(terminal.Bold.Text(s.subject+":"), StateText(s.state), terminal.Faint.Text(summary))
	line(page, terminal.Faint, "  ", strings.Join(s.clusters, ", "))
	for _, note := range s.notes {
		line(page, terminal.Plain, "  ", note)
	}
	for _, e := range s.entries {
		e.describe(page)
	}
	line(page, terminal.Faint, "  ", s.omitted)
}

func (e entry) describe(page *terminal.Page) {
	title, state := "  "+e.name, e.state
	if e.action != "" {
		title = fmt.Sprintf("  %-6s %s", e.action, e.name)
	}
	if state == v1alpha1.StateSynced || state == v1alpha1.StateOutOfSync {
		state = "" // the action says as much
	}
	page.Line(terminal.Plain.Text(title), StateText(state), terminal.Faint.Text(e.message))
	describeFindings(page, e.findings)
	line(page, terminal.Faint, entryIndent, e.omittedFindings)
	for _, change := range e.changes {
		describeChange(page, change)
	}
	line(page, terminal.Faint, entryIndent, e.omittedChanges)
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

func describeChange(page *terminal.Page, change compat.Change) {
	sign, style := "~", terminal.Yellow
	switch change.Kind {
	case compat.ChangeAdded:
		sign, style = "+", terminal.Green
	case compat.ChangeRemoved:
		sign, style = "-", terminal.Red
	}
	page.Line(style.Text(entryIndent+sign), style.Text(locate(change.Version, change.Path)), terminal.Faint.Text(change.Detail))
}

// DescribeFindings writes the findings of one CRD on one cluster, blockers first.
func DescribeFindings(page *terminal.Page, findings []v1alpha1.Finding) {
	describeFindings(page, ownFindings(findings))
}

func describeFindings(page *terminal.Page, findings []finding) {
	for _, f := range findings {
		style := terminal.Yellow
		if f.blocks() {
			style = terminal.Red
		}
		page.Line(style.Text(entryIndent+string(f.Severity)), terminal.Plain.Text(fmt.Sprintf("%s %s: %s", f.Rule, f.ID, f.Message)))
		if !f.selfContained() {
			line(page, terminal.Bold, entryIndent+"  ", f.affected())
		}
	}
}

// StateText is green when nothing is left to do, red when somebody has to act,
// and yellow otherwise.
func StateText(state v1alpha1.State) terminal.Text {
	style := terminal.Yellow
	switch state {
	case v1alpha1.StateSynced, statePassed:
		style = terminal.Green
	case v1alpha1.StateBlocked, v1alpha1.StateFailed, v1alpha1.StateUnknown:
		style = terminal.Red
	}
	return style.Text(string(state))
}

// line writes text, unless it is empty.
func line(page *terminal.Page, style terminal.Style, indent, text string) {
	if text != "" {
		page.Line(style.Text(indent + text))
	}
}
