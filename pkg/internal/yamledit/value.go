package yamledit

import (
	"fmt"
	"math"

	"go.yaml.in/yaml/v3"
)

// values has what each node of a document means. Aliases share their anchor's value.
type values map[*yaml.Node]any

func (v values) read(node *yaml.Node) *Error {
	for _, child := range node.Content {
		if fault := v.read(child); fault != nil {
			return fault
		}
	}
	switch node.Kind {
	case yaml.AliasNode:
		v[node] = v[node.Alias]
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			list[i] = v[item]
		}
		v[node] = list
	case yaml.MappingNode:
		return v.readMap(node)
	default:
		value, ok := scalarValue(node)
		if !ok {
			return &Error{node.Line, "this is not a value that JSON can hold; if it is text, put it in quotes"}
		}
		v[node] = value
	}
	return nil
}

func isMerge(key *yaml.Node) bool { return key.Tag == "!!merge" }

func (v values) readMap(node *yaml.Node) *Error {
	fields := map[string]any{}
	var merged []any
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], v[node.Content[i+1]]
		list, isList := value.([]any)
		switch _, seen := fields[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			return &Error{key.Line, "a key has to be plain text"}
		case seen:
			return &Error{key.Line, fmt.Sprintf("duplicate key %.60q; remove one, or add the --- between two documents", key.Value)}
		case !isMerge(key):
			fields[key.Value] = value
		case isList:
			merged = append(merged, list...)
		default:
			merged = append(merged, value)
		}
	}
	for _, source := range merged {
		inherited, isMap := source.(map[string]any)
		if !isMap {
			return &Error{node.Line, "<< can merge only maps"}
		}
		for key, value := range inherited {
			if _, overridden := fields[key]; !overridden {
				fields[key] = value
			}
		}
	}
	v[node] = fields
	return nil
}

// scalarValue follows YAML 1.1, as kubectl does: a bare yes is true, and a date is text.
func scalarValue(node *yaml.Node) (any, bool) {
	var (
		flag  bool
		whole int64
		float float64
	)
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		return nil, true
	case (tag == "!!bool" || node.Style == 0) && node.Decode(&flag) == nil:
		return flag, true
	case tag == "!!int" && node.Decode(&whole) == nil:
		return whole, true
	case tag != "!!int" && tag != "!!float":
		return node.Value, true
	case node.Decode(&float) != nil || math.IsNaN(float) || math.IsInf(float, 0):
		return nil, false
	case float == math.Trunc(float) && math.Abs(float) < 1<<53:
		return int64(float), true
	}
	return float, true
}
