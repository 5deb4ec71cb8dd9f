package yamledit

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// block writes the lines of a map or a list that is laid out by indentation. They
// replace those of old's children, if there is an old one.
func (e *editor) block(old *node, whole slot, margin string) (lines []string) {
	slots := e.arrange(old, whole)
	afterRemoval := false
	for _, s := range slots {
		gap := e.gap(old, s.place)
		// What has gone leaves no second empty line behind.
		for afterRemoval && len(gap) > 0 && isEmpty(gap[0]) && (len(lines) == 0 || isEmpty(lines[len(lines)-1])) {
			gap = gap[1:]
		}
		lines, afterRemoval = append(lines, gap...), s.gone
		switch {
		case s.gone:
		case s.untouched():
			lines = append(lines, e.lines[s.was.top:s.was.bottom+1]...)
			// The first child may share its line with its parent's dash.
			first := len(lines) - 1 - (s.was.bottom - e.line(s.was.from))
			lines[first] = margin + lines[first][len(margin):]
			continue
		default:
			lines = append(lines, e.entry(s, margin)...)
		}
		if s.place != nil && !e.leaving[s.place] {
			lines = append(lines, e.rescue(e.commentsOf(s.place), margin)...)
		}
	}
	for afterRemoval && len(lines) > 0 && isEmpty(lines[len(lines)-1]) {
		lines = lines[:len(lines)-1]
	}
	return lines
}

func isEmpty(line string) bool { return strings.TrimSpace(line) == "" }

// gap returns the lines between a child and the one before it, which belong to neither.
func (e *editor) gap(parent *node, c *child) []string {
	if c == nil {
		return nil
	}
	i, _ := slices.BinarySearchFunc(parent.children, c, func(a, b *child) int { return a.from - b.from })
	if i == 0 {
		return nil
	}
	return e.lines[parent.children[i-1].bottom+1 : c.top]
}

// written is a value as it follows its key or its dash: head on the same line, and
// body beneath. The first line of a compact one moves up beside the dash.
type written struct {
	head    string
	body    []string
	compact bool
}

// entry writes a key or a dash with its value, and the comments above it.
func (e *editor) entry(s slot, margin string) (lines []string) {
	if was := s.was; was != nil && !was.inFlow && !e.quoted[was] {
		e.quoted[was] = true
		lines = reindent(e.lines[was.top:e.line(was.from)], e.margin(was), margin)
	}
	label, value := e.label(s, false), e.blockValue(s, margin)
	for _, c := range append(slices.Clone(e.arriving[s.at.id()]), s.was) {
		if c != nil {
			lines = append(lines, e.rescue(e.commentsOf(c), margin)...)
		}
	}
	if !value.compact {
		return slices.Concat(lines, []string{margin + label + value.head}, value.body)
	}
	for i, line := range value.body {
		if text := strings.TrimSpace(line); text != "" && text[0] != '#' {
			return slices.Concat(lines, []string{margin + label + line[len(margin+label):]}, value.body[i+1:])
		}
		lines = append(lines, reindent([]string{line}, indentOf(line), margin)...)
	}
	return lines
}

// blockValue writes a value in the text of the one that it was, if that can hold it.
func (e *editor) blockValue(s slot, margin string) written {
	was := s.was
	switch {
	case was == nil:
		return e.freshBlock(s, margin)
	case was.isBlock() && was.fits(s.want):
		return e.keptBlock(s, margin)
	case was.Kind == yaml.AliasNode, was.fits(s.want), reflect.DeepEqual(was.value, s.want), was.canBecome(s.want):
		text := e.inline(s, e.margin(was), false, false)
		if was.inFlow {
			text = " " + text
		} else if before := e.text[was.after:was.start]; before == "" && text != "" {
			text = " " + text + e.text[was.end:lineEnd(e.text, e.starts[was.bottom])]
		} else {
			text = before + text + e.text[was.end:lineEnd(e.text, e.starts[was.bottom])]
		}
		lines := strings.Split(text, "\n")
		return written{head: lines[0], body: reindent(lines[1:], e.margin(was), margin)}
	}
	s, part := e.reshaped(s)
	if part != nil {
		s.was = part
		return e.blockValue(s, margin)
	}
	e.wrapped[was] = true
	value := e.freshBlock(s, margin)
	// The comment beside a scalar has gone with it, if it has gone anywhere.
	if remark := e.remark(was); remark != "" && (was.isBlock() || !e.reused[was]) {
		if value.compact {
			value.body = append([]string{margin + strings.TrimSpace(remark)}, value.body...)
		} else {
			value.head += remark
		}
	}
	return value
}

// remark returns the comment on the line of a child's key, with the space before it.
func (e *editor) remark(c *child) string {
	line := e.text[c.after:lineEnd(e.text, c.after)]
	comments := e.commentsIn(c.after, c.after+len(line))
	if c.inFlow || comments == nil || c.isBlock() && e.line(c.start) == e.line(c.after) {
		return ""
	}
	return line[len(strings.TrimRight(line[:strings.LastIndex(line, comments[0])], " \t")):]
}

// inner is the margin of a new map or list beneath a key or a dash.
func (e *editor) inner(s slot, margin string) string {
	if s.step().Item {
		return margin + "  "
	}
	if _, isList := s.want.([]any); isList {
		return margin + e.listStep
	}
	return margin + e.step
}

func (e *editor) keptBlock(s slot, margin string) (value written) {
	was := s.was
	first, last := was.children[0], was.children[len(was.children)-1]
	compact := e.line(was.start) == e.line(was.after)
	if !compact {
		value.head = e.text[was.after:lineEnd(e.text, was.after)]
		value.body = e.lines[e.line(was.after)+1 : first.top]
	}
	if e.wrapped[was] { // The comment beside the old key stays with the outer one.
		value.head = strings.TrimSuffix(value.head, e.remark(was))
	}
	value.body = slices.Concat(value.body, e.block(was.node, s, e.margin(first)), e.lines[last.bottom+1:was.bottom+1])
	if s.step().Item == was.step.Item {
		value.body, value.compact = reindent(value.body, e.margin(was), margin), compact
		return value
	}
	value.body = reindent(value.body, e.margin(first), e.inner(s, margin))
	value.compact = s.step().Item && isEmpty(value.head)
	return value
}

func (e *editor) freshBlock(s slot, margin string) written {
	if size(s.want) > 0 {
		return written{body: e.block(nil, s, e.inner(s, margin)), compact: s.step().Item}
	}
	if text, isText := s.want.(string); isText && suitsLiteral(text) {
		text, ended := strings.CutSuffix(text, "\n")
		value := written{head: " |-", body: reindent(strings.Split(text, "\n"), "", e.inner(s, margin))}
		if ended {
			value.head = " |"
		}
		return value
	}
	return written{head: " " + e.scalar(s.want, s.was, false)}
}
