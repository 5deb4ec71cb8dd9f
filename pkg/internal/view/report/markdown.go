package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

const (
	// markdownLimit, in bytes, leaves room for a bot's own words in the 65,536
	// characters that GitHub takes in a comment.
	markdownLimit = 60_000
	// textLimit, in characters, keeps one long message from using up that room.
	textLimit = 1000

	markdownCut = "\n**Cut short to fit a comment.** `-o json` has the rest.\n"
)

// Markdown returns the outline as a comment for a pull request.
func (o Outline) Markdown() string {
	var m markdown
	m.block("## " + o.title)
	m.block(escape(o.verdict))
	for _, s := range o.sections {
		m.section(s)
	}
	text := strings.TrimPrefix(m.String(), "\n")
	if len(text) <= markdownLimit {
		return text
	}
	// No construct needs closing, so the text can end after any line.
	return text[:strings.LastIndexByte(text[:markdownLimit-len(markdownCut)], '\n')+1] + markdownCut
}

type markdown struct{ strings.Builder }

// block starts a new block with text, unless that is empty.
func (m *markdown) block(text string) {
	if text != "" {
		m.WriteString("\n" + text + "\n")
	}
}

func (m *markdown) header(titles ...string) {
	m.WriteString("\n")
	m.row(titles...)
	m.WriteString(strings.Repeat("|---", len(titles)) + "|\n")
}

func (m *markdown) row(cells ...string) {
	m.WriteString("| " + strings.Join(cells, " | ") + " |\n")
}

func (m *markdown) section(s section) {
	m.block(fmt.Sprintf("### %s: %s", escape(s.subject), escape(string(s.state))))
	m.block(paragraph(s.summary))
	var names []string
	for _, name := range s.clusters {
		names = append(names, code(name))
	}
	if len(names) > 0 {
		m.block("Clusters: " + strings.Join(names, ", "))
	}
	for _, note := range s.notes {
		m.block(paragraph(note))
	}
	for _, e := range s.entries {
		m.entry(e)
	}
	m.block(paragraph(s.omitted))
}

func (m *markdown) entry(e entry) {
	title := "#### " + code(e.name)
	if e.action != "" {
		title += ": " + string(e.action)
	}
	m.block(title)
	m.block(paragraph(e.message))

	if len(e.findings) > 0 {
		m.header("Severity", "Rule", "ID", "Finding", "Objects")
	}
	for _, f := range e.findings {
		severity := string(f.Severity)
		if f.blocks() {
			severity = "**" + severity + "**"
		}
		m.row(severity, string(f.Rule), code(f.ID), escape(f.Message), escape(f.affected()))
	}
	m.block(paragraph(e.omittedFindings))

	if len(e.changes) > 0 {
		m.header("Change", "Version", "Field", "Detail")
	}
	for _, change := range e.changes {
		m.row(string(change.Kind), code(change.Version), code(change.Path), escape(change.Detail))
	}
	m.block(paragraph(e.omittedChanges))

	if len(e.rules) > 0 {
		m.header("Conversion", "Changes")
	}
	for _, rule := range e.rules {
		m.row(escape(rule.rule), escape(rule.counts()))
	}

	var steps []string
	for i, step := range e.steps {
		steps = append(steps, fmt.Sprintf("%d. %s", i+1, paragraph(step)))
	}
	m.block(strings.Join(steps, "\n"))
}

// GitHub looks for mentions, references and addresses after it has resolved
// escapes, so those take a zero-width space to break.
var markup = strings.NewReplacer(
	"&", "&amp;", "<", "&lt;", ">", "&gt;", "|", "&#124;", "`", "&#96;",
	`\`, `\\`, "*", `\*`, "_", `\_`, "~", `\~`, "[", `\[`, "]", `\]`, "$", `\$`,
	"@", "@&#8203;", "#", `\#&#8203;`, "://", ":&#8203;//", "www.", "www&#8203;.",
)

var issueReference = regexp.MustCompile(`(?i)(gh)(-\d)`)

// escape makes text inert within a line.
func escape(text string) string {
	if runes := []rune(text); len(runes) > textLimit {
		text = string(runes[:textLimit]) + "…"
	}
	return issueReference.ReplaceAllString(markup.Replace(terminal.Escape(text)), "$1&#8203;$2")
}

var listMarker = regexp.MustCompile(`^(\d*)([-+=.)])`)

// paragraph makes text inert at the start of a line too.
func paragraph(text string) string {
	return listMarker.ReplaceAllString(escape(strings.TrimSpace(text)), `$1\$2`)
}

var identifier = regexp.MustCompile(`^[\w./:*\[\]-]{1,1000}$`)

// code sets a name or a path as code, if nothing in it could end the span or a table's cell.
func code(text string) string {
	if identifier.MatchString(text) {
		return "`" + text + "`"
	}
	return escape(text)
}
