// Package terminal writes for people: aligned tables, and colour and redrawing
// where the output is a terminal.
package terminal

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// Escape spells out the characters of s that are not printable, newlines
// included, so that text from a cluster can neither command the terminal nor
// pose as a line of crdfleet's.
func Escape(s string) string { return excerpt.Escape(s) }

// Style is a way to show text. Its value is an SGR parameter.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// Text is untrusted text and the style to show it in.
type Text struct {
	content string
	style   Style
}

// Text returns content in this style.
func (s Style) Text(content string) Text {
	return Text{content: Escape(content), style: s}
}

// Plainf formats text that has no style.
func Plainf(format string, args ...any) Text {
	return Plain.Text(fmt.Sprintf(format, args...))
}

var sgr = regexp.MustCompile("\x1b\\[[0-9]*m")

// width is the number of columns that a rendered line takes.
func width(line string) int {
	return utf8.RuneCountInString(sgr.ReplaceAllString(line, ""))
}

// size returns the size of the terminal behind w, if it is one that can move its cursor.
func size(w io.Writer) (columns, rows int, ok bool) {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(file.Fd())) {
		return 0, 0, false
	}
	columns, rows, err := term.GetSize(int(file.Fd()))
	if err != nil || columns <= 0 || rows <= 0 {
		return 80, 24, true
	}
	return columns, rows, true
}
