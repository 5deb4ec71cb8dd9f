package fieldpath

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Segment is one step of a path: a key, or every item or map entry.
type Segment struct {
	Key  string
	Each bool
}

// Parse reads a path that a person wrote, and returns it as a finding would have it.
func Parse(text string) (Path, error) {
	segments, err := split(text)
	return Join(segments), err
}

// Segments returns the steps of p.
func (p Path) Segments() []Segment {
	segments, _ := split(string(p)) // Only Parse makes a path of text.
	return segments
}

// Join is the reverse of [Path.Segments].
func Join(segments []Segment) Path {
	path := Root
	for _, segment := range segments {
		if segment.Each {
			path = path.Each()
		} else {
			path = path.Child(segment.Key)
		}
	}
	return path
}

// Covers is like [Path.Contains], where [*] also stands for any key.
func (p Path) Covers(other Path) bool {
	own, theirs := p.Segments(), other.Segments()
	if len(own) > len(theirs) {
		return false
	}
	for i, segment := range own {
		if !segment.Each && !theirs[i].Each && segment.Key != theirs[i].Key {
			return false
		}
	}
	return true
}

// Overlaps reports whether either path covers the other.
func (p Path) Overlaps(other Path) bool { return p.Covers(other) || other.Covers(p) }

func split(text string) (segments []Segment, err error) {
	if !strings.HasPrefix(text, ".") {
		return nil, errors.New("a path begins with a dot, as in .spec.size")
	}
	if text == "." || text[1] == '[' {
		text = text[1:]
	}
	for text != "" {
		var segment Segment
		switch {
		case strings.HasPrefix(text, "[*]"):
			segment.Each, text = true, text[len("[*]"):]
		case strings.HasPrefix(text, `["`):
			quoted, err := strconv.QuotedPrefix(text[1:])
			rest, closed := strings.CutPrefix(text[1+len(quoted):], "]")
			if err != nil || !closed {
				return nil, fmt.Errorf(`%.40q is not a quoted key such as ["a.b"]`, text)
			}
			segment.Key, _ = strconv.Unquote(quoted)
			text = rest
		case text[0] == '.':
			end := strings.IndexAny(text[1:]+".", special) + 1
			if segment.Key, text = text[1:end], text[end:]; segment.Key == "" {
				return nil, errors.New("a dot has to be followed by a field's name")
			}
		default:
			return nil, fmt.Errorf(`cannot read %.40q; write .name for a field, [*] for every item, or ["a.b"] for any other key`, text)
		}
		segments = append(segments, segment)
	}
	return segments, nil
}
