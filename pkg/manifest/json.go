package manifest

import (
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
)

// parseJSON reads a document that is a run of JSON values, and reports whether
// it was one. The YAML parser refuses some valid JSON, such as the surrogate
// pairs that Python writes for characters outside the basic plane.
func parseJSON(doc document) ([]*yaml.Node, bool) {
	text := strings.TrimSpace(doc.text)
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") || !utf8.ValidString(text) {
		return nil, false
	}
	decoder := json.NewDecoder(strings.NewReader(doc.text))
	decoder.UseNumber()
	var top yaml.Node
	open := []*yaml.Node{&top}
	line, offset := doc.line, int64(0)
	// Past MaxDepth the rest is not needed: what was read is enough to be refused.
	for len(open) <= yamltext.MaxDepth+1 {
		token, err := decoder.Token()
		if err != nil {
			return top.Content, errors.Is(err, io.EOF) && len(open) == 1
		}
		line += strings.Count(doc.text[offset:decoder.InputOffset()], "\n")
		offset = decoder.InputOffset()
		// Bare values need no punctuation between them, so the estimate missed them.
		if _, bracket := token.(json.Delim); !bracket && len(open) == 1 {
			return nil, false
		}
		if token == json.Delim('}') || token == json.Delim(']') {
			open = open[:len(open)-1]
			continue
		}
		node := jsonNode(token)
		node.Line = line
		parent := open[len(open)-1]
		parent.Content = append(parent.Content, node)
		if node.Kind != yaml.ScalarNode {
			open = append(open, node)
		}
	}
	return top.Content, true
}

func jsonNode(token json.Token) *yaml.Node {
	switch token := token.(type) {
	case json.Delim:
		if token == '{' {
			return &yaml.Node{Kind: yaml.MappingNode}
		}
		return &yaml.Node{Kind: yaml.SequenceNode}
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: token}
	case json.Number:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: token.String()}
	case bool:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: strconv.FormatBool(token)}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "null"}
	}
}
