package manifest

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// entry is a key of a mapping and its value.
type entry struct{ key, value *yaml.Node }

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

func isMergeKey(key *yaml.Node) bool { return key.Tag == "!!merge" }

// mergeSources returns the mappings that the value of a merge key names.
func mergeSources(value *yaml.Node) []*yaml.Node {
	if value.Kind == yaml.SequenceNode {
		return value.Content
	}
	return []*yaml.Node{value}
}

// entries reads a mapping strictly, expanding merge keys. A key is always the
// text that was written, so a property named on is never renamed to true.
func entries(node *yaml.Node) ([]entry, error) {
	if node.Kind != yaml.MappingNode {
		return nil, mismatch(node, "a mapping")
	}
	all := make([]entry, 0, len(node.Content)/2)
	lines := map[string]int{}
	var sources []*yaml.Node
	for i := 0; i < len(node.Content); i += 2 {
		key, value := resolve(node.Content[i]), resolve(node.Content[i+1])
		if key.Kind != yaml.ScalarNode {
			return nil, mismatch(key, "a key")
		}
		if isMergeKey(key) {
			sources = append(sources, mergeSources(value)...)
			continue
		}
		if first, seen := lines[key.Value]; seen {
			return nil, duplicateKey(key, first)
		}
		lines[key.Value] = key.Line
		all = append(all, entry{key, value})
	}
	for _, source := range sources {
		merged, err := entries(resolve(source))
		if err != nil {
			return nil, err
		}
		for _, e := range merged {
			if _, overridden := lines[e.key.Value]; !overridden {
				lines[e.key.Value] = e.key.Line
				all = append(all, e)
			}
		}
	}
	return all, nil
}

// lookup returns every value of key in node. It accepts anything, duplicate
// keys included, since it is used to find out whether a document is a CRD.
func lookup(node *yaml.Node, key string) []*yaml.Node {
	if node.Kind != yaml.MappingNode {
		return nil
	}
	var own, merged []*yaml.Node
	for i := 0; i < len(node.Content); i += 2 {
		k, value := resolve(node.Content[i]), resolve(node.Content[i+1])
		if isMergeKey(k) {
			for _, source := range mergeSources(value) {
				merged = append(merged, lookup(resolve(source), key)...)
			}
		} else if k.Value == key {
			own = append(own, value)
		}
	}
	if own == nil {
		return merged
	}
	return own
}

// keyAt returns the key at path below node, or the last one on the way to it.
func keyAt(node *yaml.Node, path ...string) *yaml.Node {
	found := node
	for _, key := range path {
		all, _ := entries(node)
		i := slices.IndexFunc(all, func(e entry) bool { return e.key.Value == key })
		if i < 0 {
			break
		}
		found, node = all[i].key, all[i].value
	}
	return found
}

// textAt returns the first scalar at path below node, or "".
func textAt(node *yaml.Node, path ...string) string {
	for _, key := range path {
		values := lookup(node, key)
		if values == nil {
			return ""
		}
		node = values[0]
	}
	return node.Value
}
