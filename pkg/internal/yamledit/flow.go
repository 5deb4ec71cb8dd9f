package yamledit

import (
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// inline writes a scalar, or a map or a list in brackets, for a line with this margin.
// If spread is set, new brackets get a line for each part.
func (e *editor) inline(s slot, margin string, inFlow, spread bool) string {
	was := s.was
	if was != nil && !was.isBlock() && (was.Kind == yaml.AliasNode || reflect.DeepEqual(was.value, s.want)) {
		switch text := e.text[was.start:was.end]; {
		case was.inFlow && text != "", !inFlow && !was.inFlow, was.Kind != yaml.ScalarNode:
			return e.moved(text, was, margin)
		case was.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0, was.Style == 0 && bareInFlow(text):
			return e.moved(text, was, margin)
		case was.Style == 0 && placeholder.MatchString(text):
			e.unquotable = was.node
		}
	}
	if was != nil && was.isFlow() && was.fits(s.want) {
		return e.moved(e.flow(was.node, s, e.margin(was), spread), was, margin)
	}
	if was == nil || was.isCollection() || size(s.want) > 0 {
		var part *child
		if s, part = e.reshaped(s); part != nil {
			s.was = part
			return e.inline(s, margin, inFlow, spread)
		}
	}
	if size(s.want) > 0 {
		return e.flow(nil, s, margin, spread)
	}
	return e.scalar(s.want, was, inFlow)
}

func (e *editor) moved(text string, was *child, margin string) string {
	lines := strings.Split(text, "\n")
	return strings.Join(append(lines[:1:1], reindent(lines[1:], e.margin(was), margin)...), "\n")
}

// spacing is what lies between the children in a pair of brackets, less the commas.
type spacing struct {
	// before has the text up to each old child, and remarks the comment that ends its line.
	before, remarks map[*child]string
	// opening is the comment beside the first bracket.
	opening string
	// first and next go before a child that brings no such text along.
	first, next, closing string
	lastComma            bool
}

func (e *editor) spacing(old *node, margin string, spread bool) spacing {
	s := spacing{before: map[*child]string{}, remarks: map[*child]string{}, next: e.space}
	if old == nil || len(old.children) == 0 {
		if spread {
			s.first, s.next, s.closing = "\n"+margin+e.step, "\n"+margin+e.step, "\n"+margin
		}
		return s
	}
	between := func(from, to int) (remark, rest string, comma bool) {
		lines := strings.Split(e.text[from:to], "\n")
		for i, line := range lines {
			if before, after, found := strings.Cut(line, ","); found && isEmpty(before) {
				lines[i], comma = before+after, true
			}
		}
		if len(lines) == 1 {
			return "", lines[0], comma
		}
		return lines[0], "\n" + strings.Join(lines[1:], "\n"), comma
	}
	blank := func(before string) string { return before[max(strings.LastIndexByte(before, '\n'), 0):] }
	last := old.children[0]
	s.opening, s.before[last], _ = between(old.start+1, last.from)
	if s.first = blank(s.before[last]); strings.HasPrefix(s.first, "\n") {
		s.next = s.first
	}
	for _, c := range old.children[1:] {
		s.remarks[last], s.before[c], _ = between(last.end, c.from)
		s.next, last = blank(s.before[c]), c
	}
	s.remarks[last], s.closing, s.lastComma = between(last.end, old.end-1)
	return s
}

// flow writes a map or a list in brackets, spaced as old is if there is an old one.
func (e *editor) flow(old *node, whole slot, margin string, spread bool) string {
	brackets := "{}"
	if _, isList := whole.want.([]any); isList {
		brackets = "[]"
	}
	if size(whole.want) == 0 {
		return brackets
	}
	spaced := e.spacing(old, margin, spread)
	var text strings.Builder
	text.WriteString(brackets[:1])
	remark, first := spaced.opening, true
	// A comment can be kept only where a line ends.
	separate := func(before string) {
		if strings.HasPrefix(before, "\n") {
			text.WriteString(remark)
		}
		text.WriteString(before)
	}
	for _, s := range e.arrange(old, whole) {
		if s.gone {
			continue
		}
		before := spaced.first
		if !first {
			before = spaced.next
			text.WriteString(",")
		}
		if own, has := spaced.before[s.place]; has && (strings.Contains(own, "#") || first == (s.place == old.children[0])) {
			before = own
		}
		separate(before)
		inner, breaks := margin, strings.LastIndexByte(before, '\n')
		if breaks >= 0 {
			inner = before[breaks+1:]
		}
		remark, first = e.takeRemark(s.was, spaced), false
		text.WriteString(e.flowEntry(s, inner, breaks >= 0))
	}
	if spaced.lastComma {
		text.WriteString(",")
	}
	separate(spaced.closing)
	return text.String() + brackets[1:]
}

// takeRemark returns the comment that ends a child's last line, to the first who asks.
func (e *editor) takeRemark(c *child, spaced spacing) string {
	if c == nil || !c.inFlow || e.quoted[c] {
		return ""
	}
	e.quoted[c] = true
	if remark, stays := spaced.remarks[c]; stays {
		return remark
	}
	if beside := e.commentsOf(c)[len(e.commentsIn(c.from, c.end)):]; len(beside) > 0 {
		return " " + beside[0]
	}
	return ""
}

func (e *editor) flowEntry(s slot, margin string, spread bool) string {
	was := s.was
	if s.untouched() {
		return e.text[was.from:was.end]
	}
	// What lies before the old value holds its anchor, and its tag.
	label, before := "", ""
	if !s.step().Item {
		label, before = e.label(s, true), e.space
	}
	if was != nil && was.inFlow && was.step.Item == s.step().Item && was.start < was.end && (was.Style&yaml.TaggedStyle == 0 || reflect.DeepEqual(was.value, s.want)) {
		before = e.text[was.after:was.start]
	}
	if before == "" && !s.step().Item && !strings.HasSuffix(label, `":`) {
		before = " "
	}
	return label + before + e.inline(s, margin, true, spread)
}
