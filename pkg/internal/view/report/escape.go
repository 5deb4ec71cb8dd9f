package report

import (
	"regexp"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// textLimit, in characters, keeps one long message from using up a comment.
const textLimit = 1000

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
