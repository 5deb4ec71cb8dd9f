package terminal

import (
	"io"
	"os"
	"strings"
)

const columnGap = 3

// Page collects lines and tables. All that goes into it is escaped.
type Page struct {
	colour bool
	text   strings.Builder
}

// NewPage returns an empty page for w, in colour if w is a terminal and
// NO_COLOR is not set.
func NewPage(w io.Writer) *Page {
	_, _, isTerminal := size(w)
	return &Page{colour: isTerminal && os.Getenv("NO_COLOR") == ""}
}

// Line adds one line, made of parts with a space between them. Empty parts are left out.
func (p *Page) Line(parts ...Text) {
	var words []string
	for _, part := range parts {
		if part.content != "" {
			words = append(words, p.render(part))
		}
	}
	p.text.WriteString(strings.Join(words, " ") + "\n")
}

// Table adds rows with their columns aligned, under a header unless that is nil.
func (p *Page) Table(header []string, rows [][]Text) {
	if header != nil {
		var titles []Text
		for _, title := range header {
			titles = append(titles, Bold.Text(title))
		}
		rows = append([][]Text{titles}, rows...)
	}
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], width(cell.content))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(p.render(cell) + strings.Repeat(" ", widths[i]-width(cell.content)+columnGap))
		}
		p.text.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
}

// String returns the page, ready to be written.
func (p *Page) String() string {
	return p.text.String()
}

func (p *Page) render(t Text) string {
	if !p.colour || t.style == Plain || t.content == "" {
		return t.content
	}
	return "\x1b[" + string(t.style) + "m" + t.content + "\x1b[0m"
}
