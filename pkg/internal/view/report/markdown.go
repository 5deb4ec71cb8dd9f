package report

import (
	"fmt"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

const (
	// markdownLimit, in bytes, leaves room for a bot's own words in the 65,536
	// characters that GitHub takes in a comment.
	markdownLimit = 60_000
	// The clusters may not crowd out the blockers, nor those the commands.
	standingsLimit = 10_000
	blockersLimit  = 50_000
	// closingRoom is kept for saying what was left out.
	closingRoom = 1000
)

// Markdown returns the outline as a comment for a pull request.
func (o Outline) Markdown() string {
	m := markdown{limit: standingsLimit}
	m.WriteString("## " + o.title + "\n" + block("**"+escape(string(o.state))+":** "+escape(o.verdict)))
	for i, s := range o.standings {
		text := strings.TrimSpace(fmt.Sprintf("- **%s: %s** %s", escape(s.subject()), escape(string(s.state)), escape(bracketed(s.summary))))
		if names := s.names(); names != "" {
			text += ": " + escape(names)
		}
		m.add(opening(i, "\n")+text+"\n", amount{len(s.clusters), "cluster"})
	}
	for _, note := range o.notes {
		m.add(block(paragraph(note)), amount{1, "note"})
	}
	m.raise(blockersLimit)
	m.findings("Blockers", o.blockers)
	m.raise(markdownLimit - closingRoom)
	for i, s := range o.next {
		// Nothing can end an indented block from within its line.
		m.add(opening(i, block("### Next"))+block(paragraph(s.Purpose)+":")+block("    "+terminal.Escape(s.Command)), amount{1, "command"})
	}
	m.raise(m.limit)
	m.findings("Warnings", o.warnings)
	for i, e := range o.entries {
		m.entry(opening(i, block("### Changes")), e)
	}
	m.WriteString(block(paragraph(o.omitted)) + block(paragraph(o.counted)))
	if left := amounts(m.left); left != "" {
		m.WriteString(block("**Cut short to fit a comment.** Left out: " + left + ". `-o json` has everything."))
	}
	return m.String()
}

// markdown takes pieces until one does not fit, and counts the rest. No construct
// needs closing, so the text can end after any piece.
type markdown struct {
	strings.Builder
	limit int
	full  bool
	left  []amount
}

func (m *markdown) add(text string, is amount) {
	if m.full = m.full || m.Len()+len(text) > m.limit; !m.full {
		m.WriteString(text)
		return
	}
	for i := range m.left {
		if m.left[i].noun == is.noun {
			m.left[i].n += is.n
			return
		}
	}
	m.left = append(m.left, is)
}

// raise starts a part that may go on up to limit.
func (m *markdown) raise(limit int) { m.limit, m.full = limit, false }

// opening returns what goes before the first item of a list, for the i-th.
func opening(i int, text string) string {
	if i > 0 {
		return ""
	}
	return text
}

func block(text string) string {
	if text == "" {
		return ""
	}
	return "\n" + text + "\n"
}

func header(titles ...string) string {
	return "\n" + row(titles...) + strings.Repeat("|---", len(titles)) + "|\n"
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func (m *markdown) findings(title string, list findingList) {
	for i, f := range list.items {
		text := opening(i, block("### "+title))
		if i == 0 || f.CRD != list.items[i-1].CRD {
			text += block("#### "+code(f.CRD)) + header("Severity", "Rule", "ID", "Finding", "Where")
		}
		severity, message := string(f.Severity), escape(f.fact)
		if f.blocks() {
			severity = "**" + severity + "**"
		}
		if f.advice != "" {
			message += "; " + escape(f.advice)
		}
		text += row(severity, escape(string(f.Rule)), code(f.ID), message, escape(strings.Join(f.where(), "; ")))
		m.add(text, amount{1, severityNoun(f.Severity)})
	}
	for _, omitted := range list.omitted {
		m.add(block(paragraph(omitted)), amount{1, "note"})
	}
}

func (m *markdown) entry(lead string, e entry) {
	title := strings.Join(strings.Fields(fmt.Sprint("#### ", code(e.name), ": ", e.action, " ", escape(e.scope()), " ", e.state)), " ")
	m.add(lead+block(title)+block(paragraph(e.message)), amount{1, "CRD"})
	for i, c := range e.changes {
		m.add(opening(i, header("Change", "Version", "Field", "Detail"))+row(string(c.Kind), code(c.Version), code(c.Path), escape(c.Detail)), amount{c.count, "change"})
	}
	for i, rule := range e.rules {
		m.add(opening(i, header("Conversion", "Changes"))+row(escape(rule.rule), escape(rule.counts())), amount{1, "rule"})
	}
	for i, step := range e.steps {
		m.add(opening(i, "\n")+fmt.Sprintf("%d. %s\n", i+1, paragraph(step)), amount{1, "step"})
	}
}
