package setfile

import (
	"encoding/json"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// values returns every value of a key, of which a damaged mapping has several.
func values(node *yaml.Node, key string) (found []*yaml.Node) {
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			found = append(found, resolve(node.Content[i+1]))
		}
	}
	return found
}

func textAt(node *yaml.Node, path ...string) string {
	for _, key := range path {
		found := values(node, key)
		if found == nil {
			return ""
		}
		node = found[0]
	}
	return node.Value
}

// lineOf returns the line of a field such as spec.patches[1].crd, or of as much of it as there is.
func lineOf(node *yaml.Node, field string) int {
	line := node.Line
	for step := range strings.FieldsFuncSeq(field, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		parent := node
		if i, err := strconv.Atoi(step); err == nil && node.Kind == yaml.SequenceNode && i >= 0 && i < len(node.Content) {
			line, node = node.Content[i].Line, resolve(node.Content[i])
		}
		for i := 0; parent.Kind == yaml.MappingNode && i < len(parent.Content); i += 2 {
			if parent.Content[i].Value == step {
				line, node = parent.Content[i].Line, resolve(parent.Content[i+1])
			}
		}
		if node == parent {
			break
		}
	}
	return line
}

// toJSON returns what kubectl would send for a node.
func (f *File) toJSON(node *yaml.Node) ([]byte, error) {
	asKubectlReads(node, false)
	var value any
	if err := node.Decode(&value); err != nil {
		return nil, f.yamlError(err, "")
	}
	data, err := json.Marshal(value)
	if err != nil {
		return nil, f.errorAt(node.Line, "it holds a value that JSON cannot: %v", err)
	}
	return data, nil
}

// asKubectlReads retags scalars for YAML 1.1, in which yes and off are booleans. A
// chart's values would otherwise render other CRDs here than on the hub.
func asKubectlReads(node *yaml.Node, isKey bool) {
	node = resolve(node)
	for i, child := range node.Content {
		asKubectlReads(child, node.Kind == yaml.MappingNode && i%2 == 0)
	}
	if node.Kind != yaml.ScalarNode || node.Style != 0 || node.Tag == "!!merge" {
		return
	}
	var truth bool
	if node.ShortTag() != "!!null" && node.Decode(&truth) == nil {
		node.Tag, node.Value = "!!bool", strconv.FormatBool(truth)
	}
	if isKey || node.ShortTag() == "!!timestamp" {
		node.Tag = "!!str"
	}
}
