package manifest

import (
	"errors"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
)

// textOf decodes a file into UTF-8 with Unix line endings.
func textOf(data []byte) (string, error) {
	text, err := yamltext.Decode(data)
	if err != nil {
		return "", &lineError{1 + strings.Count(text, "\n"), errors.New("not valid UTF-8; save the file as UTF-8 text")}
	}
	return text, recognizeNonManifest(text)
}

// document is the text between two YAML document markers.
type document struct {
	text string
	line int // of the file, where text starts
}

// documents splits text, leaving out documents that have no content. YAML
// forbids a marker at the start of a line inside any value, so no parser is
// needed to find them, and each document can then succeed or fail by itself.
func documents(text string) iter.Seq[document] {
	return func(yield func(document) bool) {
		start, startLine, hasContent := 0, 1, false
		offset, number := 0, 1
		for line := range strings.Lines(text) {
			switch {
			case isMarker(line):
				if hasContent && !yield(document{text[start:offset], startLine}) {
					return
				}
				start, startLine, hasContent = offset+len("---"), number, isContent(line[len("---"):])
			case !hasContent && !strings.HasPrefix(line, "%YAML"):
				hasContent = isContent(line)
			}
			offset += len(line)
			number++
		}
		if hasContent {
			yield(document{text[start:], startLine})
		}
	}
}

func isMarker(line string) bool {
	return (strings.HasPrefix(line, "---") || strings.HasPrefix(line, "...")) &&
		(len(line) == 3 || line[3] == '\n' || line[3] == ' ' || line[3] == '\t')
}

func isContent(line string) bool {
	line = strings.TrimSpace(line)
	return line != "" && line[0] != '#'
}

// parse returns the document's values, numbered with the lines of its file.
// There is one, unless JSON values follow each other as jq prints them.
func (d document) parse() ([]*yaml.Node, error) {
	if roots, ok := parseJSON(d); ok {
		return roots, nil
	}
	var roots []*yaml.Node
	stream := yaml.NewDecoder(strings.NewReader(strings.TrimLeft(d.text, "\t")))
	for {
		var node yaml.Node
		if err := stream.Decode(&node); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, d.syntaxError(err)
		}
		shiftLines(&node, d.line-1)
		roots = append(roots, node.Content...)
	}
}

// isTagged reports whether a scalar was written with a tag of one exclamation mark.
// The parser keeps no trace of a bare one, as in "when: ! has(self.a)".
func (d document) isTagged(node *yaml.Node) bool {
	if node.Column == 0 {
		return false // It is from JSON.
	}
	number := d.line
	for line := range strings.Lines(d.text) {
		if number == node.Line {
			runes := []rune(line)
			written := string(runes[min(node.Column-1, len(runes)):])
			return strings.HasPrefix(written, "!") && !strings.HasPrefix(written, "!!")
		}
		number++
	}
	return false
}

func shiftLines(node *yaml.Node, by int) {
	node.Line += by
	for _, child := range node.Content {
		shiftLines(child, by)
	}
}

// The YAML library reports a syntax error's line only as part of its text.
var yamlErrorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func (d document) syntaxError(err error) error {
	line, cause := d.line, err.Error()
	if match := yamlErrorPrefix.FindStringSubmatch(cause); match != nil {
		cause = cause[len(match[0]):]
		if n, err := strconv.Atoi(match[1]); err == nil {
			line += n - 1
		}
	}
	if strings.Contains(cause, "exceeded max depth") {
		return &lineError{line, yamltext.ErrTooDeep}
	}
	return &lineError{line, errors.New("not valid YAML or JSON: " + cause + yamltext.PasteHint(d.text))}
}
