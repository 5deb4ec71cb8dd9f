package yamledit

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// node is a value and its place in the text. The parser tells where values begin,
// but not where they end.
type node struct {
	*yaml.Node
	value any
	// start and end leave out its anchor and its tag.
	start, end int
	children   []*child
}

// child is an entry of a map, or an item of a list.
type child struct {
	*node
	step  Step
	merge bool
	// Its key or its dash lies between from and keyEnd. after is past the colon, if it has one.
	from, keyEnd, after int
	inFlow              bool
	// top and bottom are its first and last lines, with the comments that belong to it.
	// They are set only in a block.
	top, bottom int
}

func (n *node) isCollection() bool { return n.Kind == yaml.MappingNode || n.Kind == yaml.SequenceNode }
func (n *node) isFlow() bool       { return n.Style&yaml.FlowStyle != 0 }
func (n *node) isBlock() bool      { return n.isCollection() && !n.isFlow() }
func (n *node) isBlockText() bool  { return n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

// scanner goes through a document's text in step with its parsed nodes.
type scanner struct {
	text   string
	values values
	at     int
	// comments has the offset of each #.
	comments []int
	// stuck is the first node whose text was not as expected.
	stuck *yaml.Node
}

var (
	property   = regexp.MustCompile(`^[&!][^\s,\]}]*`)
	textHeader = regexp.MustCompile(`^[|>][-+\d]*`)
	quoted     = regexp.MustCompile(`^(?s:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)
)

func isBlank(r rune) bool { return strings.ContainsRune(" \t\n\u0085\u2028\u2029", r) }

func (s *scanner) skipBlanks() {
	s.at = len(s.text) - len(strings.TrimLeftFunc(s.text[s.at:], isBlank))
}

func (s *scanner) skip() {
	for s.skipBlanks(); strings.HasPrefix(s.text[s.at:], "#"); s.skipBlanks() {
		s.comments, s.at = append(s.comments, s.at), lineEnd(s.text, s.at)
	}
}

func (s *scanner) take(token string) bool {
	found := strings.HasPrefix(s.text[s.at:], token)
	if found {
		s.at += len(token)
	}
	return found
}

func (s *scanner) expect(y *yaml.Node, token string) {
	if (token == "" || !s.take(token)) && s.stuck == nil {
		s.stuck = y
	}
}

func (s *scanner) document(root *yaml.Node) *node {
	s.take(marker.FindString(s.text))
	n := s.node(root, false)
	s.skip()
	return n
}

func (s *scanner) node(y *yaml.Node, inFlow bool) *node {
	n := &node{Node: y, value: s.values[y]}
	for _, has := range []bool{y.Anchor != "", y.Style&yaml.TaggedStyle != 0} {
		if has {
			s.skip()
			s.expect(y, property.FindString(s.text[s.at:]))
		}
	}
	if y.Kind != yaml.ScalarNode || y.Value != "" || y.Style&^yaml.TaggedStyle != 0 {
		s.skip()
	}
	n.start = s.at
	switch {
	case n.isCollection():
		s.collection(n, inFlow || n.isFlow())
	case y.Kind == yaml.AliasNode:
		s.expect(y, "*"+y.Value)
	case y.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		s.expect(y, quoted.FindString(s.text[s.at:]))
	case n.isBlockText():
		s.blockText(y)
	default:
		s.words(y)
	}
	n.end = s.at
	return n
}

// words passes a scalar that has no escapes, however it is folded.
func (s *scanner) words(y *yaml.Node) {
	for word := range strings.FieldsFuncSeq(y.Value, isBlank) {
		s.skipBlanks()
		s.expect(y, word)
	}
}

func (s *scanner) blockText(y *yaml.Node) {
	s.expect(y, textHeader.FindString(s.text[s.at:]))
	end := lineEnd(s.text, s.at)
	if i := strings.IndexByte(s.text[s.at:end], '#'); i >= 0 {
		s.comments = append(s.comments, s.at+i)
	}
	s.at = end
	s.words(y)
	s.at = lineEnd(s.text, s.at)
	// Under |+ the empty lines at its end are part of it.
	for range strings.Count(y.Value[len(strings.TrimRightFunc(y.Value, isBlank)):], "\n") - 1 {
		s.at = lineEnd(s.text, min(s.at+1, len(s.text)))
	}
}

func (s *scanner) collection(n *node, flow bool) {
	isMap, brackets := n.Kind == yaml.MappingNode, "[]"
	if isMap {
		brackets = "{}"
	}
	// In [a: b] a map has no braces.
	bracketed := flow && s.take(brackets[:1])
	for i := 0; i < len(n.Content); i++ {
		s.skip()
		c := &child{step: Step{Index: i, Item: true}, from: s.at, inFlow: flow}
		if isMap {
			key := n.Content[i]
			c.step, c.merge, i = Step{Key: key.Value}, isMerge(key), i+1
			s.take("? ")
			c.keyEnd = s.node(key, flow).end
			s.skip()
			s.take(":")
		} else {
			if !flow {
				s.expect(n.Node, "-")
			}
			c.keyEnd = s.at
		}
		c.after = s.at
		c.node = s.node(n.Content[i], flow)
		if n.children = append(n.children, c); bracketed {
			s.skip()
			s.take(",")
		}
	}
	if bracketed {
		s.skip()
		s.expect(n.Node, brackets[1:])
	}
}

func lineEnd(text string, at int) int {
	if i := strings.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i
	}
	return len(text)
}
