package yamledit

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// layout is how a document is written.
type layout struct {
	text     string
	lines    []string
	starts   []int
	comments []int
	root     *node
	habits
}

// habits are what new text copies from the old.
type habits struct {
	// step indents a map beneath its key, and listStep a list.
	step, listStep string
	// quotesKeys and quotesText are set if all are in double quotes, as in JSON.
	quotesKeys, quotesText bool
	// space follows a colon or a comma inside brackets.
	space string
}

func (d *Document) layout() (*layout, error) {
	s := scanner{text: d.text, values: d.values}
	l := &layout{text: d.text, lines: strings.Split(d.text, "\n"), root: s.document(d.root)}
	if s.stuck != nil {
		return nil, &Error{d.line + s.stuck.Line - 1, "this form of YAML cannot be edited safely; write it as plain keys and values"}
	}
	start := 0
	for _, line := range l.lines {
		l.starts, start = append(l.starts, start), start+len(line)+1
	}
	l.comments, l.habits = s.comments, habits{quotesKeys: true, quotesText: true, space: " "}
	// The comments above a document's first key are the document's own.
	l.measure(l.root, l.line(l.root.start))
	l.learn()
	return l, nil
}

func (l *layout) line(offset int) int {
	i, found := slices.BinarySearch(l.starts, offset)
	if !found {
		i--
	}
	return i
}

func (l *layout) column(offset int) int { return offset - l.starts[l.line(offset)] }

// margin is the indentation of a child in a block, and else that of its line.
func (l *layout) margin(c *child) string {
	if c.inFlow {
		return indentOf(l.lines[l.line(c.from)])
	}
	return strings.Repeat(" ", l.column(c.from))
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// commentAt returns the column of the comment that is alone on a line, or else -1.
func (l *layout) commentAt(line int) int {
	column := len(indentOf(l.lines[line]))
	if _, found := slices.BinarySearch(l.comments, l.starts[line]+column); !found {
		return -1
	}
	return column
}

// commentsIn returns the text of the comments that begin between two offsets.
func (l *layout) commentsIn(from, to int) (all []string) {
	i, _ := slices.BinarySearch(l.comments, from)
	for ; i < len(l.comments) && l.comments[i] < to; i++ {
		all = append(all, strings.TrimSpace(l.text[l.comments[i]:lineEnd(l.text, l.comments[i])]))
	}
	return all
}

// commentsOf returns the comments above, beside and inside a child.
func (l *layout) commentsOf(c *child) []string {
	if !c.inFlow {
		return l.commentsIn(l.starts[c.top], lineEnd(l.text, l.starts[c.bottom]))
	}
	if end := lineEnd(l.text, c.end); strings.HasPrefix(strings.TrimLeft(l.text[c.end:end], ", \t"), "#") {
		return l.commentsIn(c.from, end)
	}
	return l.commentsIn(c.from, c.end)
}

// measure gives each child of a block the comments right above it, from the line
// first on, and those right below it that are indented more.
func (l *layout) measure(n *node, first int) {
	if !n.isBlock() {
		return
	}
	for _, c := range n.children {
		c.top, c.bottom = l.line(c.from), l.line(c.end)
		for c.top > first && l.commentAt(c.top-1) >= 0 {
			c.top--
		}
		for c.bottom+1 < len(l.lines) && l.commentAt(c.bottom+1) > l.column(c.from) {
			c.bottom++
		}
		l.measure(c.node, l.line(c.after)+1)
		first = c.bottom + 1
	}
}

func (l *layout) learn() {
	var listStep *string
	var visit func(n *node)
	visit = func(n *node) {
		for _, c := range n.children {
			if _, isText := c.value.(string); isText && c.Style != yaml.DoubleQuotedStyle {
				l.quotesText = false
			}
			if !c.step.Item {
				l.quotesKeys = l.quotesKeys && l.text[c.from] == '"'
				if c.inFlow && c.after == c.start && c.start < c.end {
					l.space = ""
				}
			}
			if len(c.children) > 0 && !c.step.Item && l.line(c.children[0].from) > l.line(c.from) {
				step := strings.TrimPrefix(l.margin(c.children[0]), l.margin(c))
				if c.Kind == yaml.MappingNode {
					l.step = cmp.Or(l.step, step)
				} else if listStep == nil {
					listStep = &step
				}
			}
			visit(c.node)
		}
	}
	visit(l.root)
	l.step = cmp.Or(l.step, "  ")
	l.listStep = *cmp.Or(listStep, &l.step)
}

// reindent moves lines from one margin to another.
func reindent(lines []string, from, to string) []string {
	moved := slices.Clone(lines)
	for i, line := range lines {
		if rest, within := strings.CutPrefix(line, from); within && line != "" {
			moved[i] = to + rest
		} else if from != to && strings.TrimSpace(line) != "" {
			moved[i] = to + strings.TrimLeft(line, " \t")
		}
	}
	return moved
}
