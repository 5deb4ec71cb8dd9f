package yamledit

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Move says where a value of the document lies in the edited one, so that its text
// and its comments can follow it. To is nil if it is dropped, and they with it.
type Move struct{ From, To Path }

// editor writes a new value in the text of an old one.
type editor struct {
	*layout
	// arriving has the children that move to each path, and beneath the first that
	// moves to anywhere under it.
	arriving map[string][]*child
	beneath  map[string]*child
	// leaving is true for a child that moves, and false for one that is dropped.
	leaving map[*child]bool
	// reused has the children whose value has been written, quoted those whose own
	// comments have, and wrapped those whose value goes inside a new map or list.
	reused, quoted, wrapped map[*child]bool
	// homeless counts the comments that a first attempt has left out.
	homeless map[string]int
	// unquotable is a bare placeholder that would have to go inside brackets.
	unquotable *node
}

// Edit makes want the document's value, which has to be a map or a list, and changes
// as few lines as it can. On an error, which is an [*Error], nothing has changed.
func (d *Document) Edit(want any, moves []Move) error {
	if _, err := d.Value(); err != nil {
		return err
	}
	old, err := d.layout()
	if err != nil {
		return err
	}
	e := newEditor(old, moves)
	edited, err := d.attempt(e, want)
	if err != nil {
		return err
	}
	// A comment has no place of its own left if its value changed shape.
	if homeless := e.missingFrom(edited); len(homeless) > 0 {
		e = newEditor(old, moves)
		e.homeless = homeless
		if edited, err = d.attempt(e, want); err != nil {
			return err
		}
	}
	edited.saved = savedLike(d.saved, edited.text)
	*d = *edited
	return nil
}

func (p Path) id() string { return fmt.Sprintf("%#v", []Step(p)) }

func (p Path) then(step Step) Path { return append(slices.Clip(p), step) }

func newEditor(l *layout, moves []Move) *editor {
	e := &editor{
		layout: l, arriving: map[string][]*child{}, beneath: map[string]*child{},
		leaving: map[*child]bool{}, reused: map[*child]bool{}, quoted: map[*child]bool{}, wrapped: map[*child]bool{},
	}
	for _, move := range moves {
		c := l.root.find(move.From)
		if c == nil {
			continue
		}
		if e.leaving[c] = move.To != nil; move.To == nil || slices.Contains(e.arriving[move.To.id()], c) {
			continue
		}
		e.arriving[move.To.id()] = append(e.arriving[move.To.id()], c)
		for i := range move.To {
			if above := move.To[:i].id(); e.beneath[above] == nil {
				e.beneath[above] = c
			}
		}
	}
	return e
}

// find returns nil for a value that is not written out at path.
func (n *node) find(path Path) (c *child) {
	for _, step := range path {
		i := step.Index
		if !step.Item {
			i = slices.IndexFunc(n.children, func(c *child) bool { return c.step == step })
		}
		if i < 0 || i >= len(n.children) {
			return nil
		}
		c, n = n.children[i], n.children[i].node
	}
	return c
}

// attempt writes the document, and reads it back.
func (d *Document) attempt(e *editor, want any) (*Document, error) {
	root, lines := e.root, []string(nil)
	first, last := e.line(root.start), e.line(root.end)
	if root.isBlock() {
		last = root.children[len(root.children)-1].bottom
		lines = e.block(root, slot{want: want}, e.margin(root.children[0]))
	} else {
		text := e.flow(root, slot{want: want}, indentOf(e.lines[first]), false)
		lines = []string{e.text[e.starts[first]:root.start] + text + e.text[root.end:lineEnd(e.text, root.end)]}
	}
	if rest := e.rescue(e.commentsIn(0, len(e.text)), ""); rest != nil {
		lines = append(lines, rest...)
	}
	if e.unquotable != nil {
		return nil, &Error{d.line + e.unquotable.Line - 1,
			"this placeholder would move inside brackets, where it needs quotes that may change its type; quote it, or write its new place without brackets"}
	}
	edited := &Document{text: strings.Join(slices.Concat(e.lines[:first], lines, e.lines[last+1:]), "\n"), line: d.line}
	if got, err := edited.Value(); err == nil && reflect.DeepEqual(got, want) {
		return edited, nil
	}
	if alias := firstAlias(d.root); alias != nil {
		return nil, &Error{d.line + alias.Line - 1, fmt.Sprintf(
			"the text cannot be edited safely, as an alias such as *%s shares a value that has to change; write that value out in place of the alias", alias.Value)}
	}
	return nil, &Error{d.Line(nil), "the text cannot be edited safely, as it would not read back the same; make this change in an editor"}
}

func firstAlias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n
	}
	for _, child := range n.Content {
		if alias := firstAlias(child); alias != nil {
			return alias
		}
	}
	return nil
}

// missingFrom counts the comments that edited lacks, other than those of dropped values.
func (e *editor) missingFrom(edited *Document) map[string]int {
	missing := map[string]int{}
	for _, comment := range e.commentsIn(0, len(e.text)) {
		missing[comment]++
	}
	var accounted []string
	if l, err := edited.layout(); err == nil {
		accounted = l.commentsIn(0, len(l.text))
	}
	for c, moves := range e.leaving {
		if !moves {
			accounted = append(accounted, e.commentsOf(c)...)
		}
	}
	for _, comment := range accounted {
		if missing[comment]--; missing[comment] <= 0 {
			delete(missing, comment)
		}
	}
	return missing
}

// rescue returns a line for each of these comments that has found no place yet.
func (e *editor) rescue(comments []string, margin string) (lines []string) {
	for _, comment := range comments {
		if e.homeless[comment] > 0 {
			e.homeless[comment]--
			lines = append(lines, margin+comment)
		}
	}
	return lines
}
