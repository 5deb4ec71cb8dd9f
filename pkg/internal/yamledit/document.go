package yamledit

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
)

// maxNodes bounds the parser's memory, which the size of a file does not.
const maxNodes = 4_000_000

// Document is one YAML document, or one JSON value.
type Document struct {
	// saved is its part of the file, and text the same with plain line breaks.
	saved, text string
	line        int
	// root is nil until the document is parsed, and if it is empty.
	root   *yaml.Node
	values values
}

// Path leads to a value in a document.
type Path []Step

// Step leads to a map's entry, or to a list's item.
type Step struct {
	Key   string
	Index int
	Item  bool
}

// Text returns the document's text.
func (d *Document) Text() string { return d.text }

// Value returns what kubectl would send for the document, as decoded from JSON. The
// caller must not change it. The error is an [*Error].
func (d *Document) Value() (any, error) {
	if d.root == nil {
		if err := d.parse(); err != nil {
			d.root = nil
			return nil, err
		}
	}
	return d.values[d.root], nil
}

// Line returns the line of the file that has the value at path, or as much of the
// way to it as the document has.
func (d *Document) Line(path Path) int {
	if d.root == nil {
		return d.line
	}
	node, line := d.root, d.root.Line
	for _, step := range path {
		key, value := lookup(node, step)
		if key == nil {
			break
		}
		node, line = value, key.Line
	}
	return d.line + line - 1
}

// lookup returns an entry's key and value, or an item twice.
func lookup(node *yaml.Node, step Step) (key, value *yaml.Node) {
	if node.Kind == yaml.SequenceNode && step.Item && step.Index < len(node.Content) {
		return node.Content[step.Index], node.Content[step.Index]
	}
	for i := 0; node.Kind == yaml.MappingNode && !step.Item && i < len(node.Content); i += 2 {
		if node.Content[i].Value == step.Key {
			return node.Content[i], node.Content[i+1]
		}
	}
	return nil, nil
}

var (
	jsonString  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	placeholder = regexp.MustCompile(`\$\{[^{}\n]*\}`)
	directive   = regexp.MustCompile(`(?m)^(?:%YAML .*|\.\.\.(?:\s|$))`)
	errorLine   = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

	// Inside brackets a ${placeholder} is not YAML until it is substituted, so the
	// parser gets private characters in place of its punctuation.
	mask   = strings.NewReplacer("{", "\uE000", "}", "\uE001", ",", "\uE002")
	unmask = strings.NewReplacer("\uE000", "{", "\uE001", "}", "\uE002", ",")
)

func (d *Document) parse() error {
	if !utf8.ValidString(d.text) {
		valid, _ := yamltext.Decode([]byte(d.text))
		return &Error{d.line + strings.Count(valid, "\n"), "not valid UTF-8; save the file as UTF-8 text"}
	}
	if yamltext.EstimateNodes(d.text) > maxNodes {
		return &Error{d.line, fmt.Sprintf("more keys and values than the limit of %d million for a document; split it", maxNodes/1_000_000)}
	}
	text := directive.ReplaceAllStringFunc(d.text, func(found string) string { return strings.Repeat("\n", strings.Count(found, "\n")) })
	if json.Valid([]byte(text)) {
		// The YAML parser refuses some JSON, such as the surrogate pairs that Python writes.
		text = jsonString.ReplaceAllStringFunc(strings.ReplaceAll(text, "\t", " "), func(quoted string) (s string) {
			_ = json.Unmarshal([]byte(quoted), &s) // All of the text is valid.
			return strconv.QuoteToASCII(s)
		})
	}
	root, err := decode(text)
	masked := err != nil && unmask.Replace(text) == text
	if masked {
		root, err = decode(placeholder.ReplaceAllStringFunc(text, mask.Replace))
	}
	if err != nil {
		return d.syntaxError(err)
	}
	if d.root, d.values = root, (values{}); root == nil {
		return nil
	}
	if line, err := new(yamltext.Gauge).Check(root); err != nil {
		return &Error{d.line + line - 1, err.Error()}
	}
	if masked {
		unmaskAll(root)
	}
	if fault := d.values.read(root); fault != nil {
		return &Error{d.line + fault.Line - 1, fault.Reason}
	}
	return nil
}

func decode(text string) (*yaml.Node, error) {
	var document, more yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&more); err == nil {
		return nil, errors.New("a second value follows with no --- before it")
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return document.Content[0], nil
}

func unmaskAll(node *yaml.Node) {
	node.Value = unmask.Replace(node.Value)
	for _, child := range node.Content {
		unmaskAll(child)
	}
}

// syntaxError takes the line out of the error's text, which is the only place that has it.
func (d *Document) syntaxError(err error) error {
	line, cause := 1, err.Error()
	if match := errorLine.FindStringSubmatch(cause); match != nil {
		cause = cause[len(match[0]):]
		line, _ = strconv.Atoi(match[1])
	}
	return &Error{d.line + max(line, 1) - 1, "not valid YAML or JSON: " + cause + yamltext.PasteHint(d.text)}
}
