package manifest

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// Line returns where data, the content of [CRD.File], describes a field of a version,
// with both written as in a finding. For a field that is not there it gives the nearest
// one above, then the version, then the CRD's name. It returns 0 if data does not hold
// the CRD where it was read, as a chart's template does not.
func (c *CRD) Line(data []byte, version, path string) int {
	root := c.nodeIn(data)
	if root == nil {
		return 0
	}
	line := keyAt(root, "metadata", "name").Line
	versions := valueAt(root, "spec", "versions").Content
	i := slices.IndexFunc(versions, func(v *yaml.Node) bool { return textAt(resolve(v), "name") == version })
	if i < 0 {
		return line
	}
	line = keyAt(resolve(versions[i]), "name").Line
	parsed, err := fieldpath.Parse(path)
	if err != nil {
		return line
	}
	schema := valueAt(resolve(versions[i]), "schema", "openAPIV3Schema")
	for _, segment := range parsed.Segments() {
		keys := []string{"properties", segment.Key}
		if segment.Each {
			if keys = []string{"items"}; lookup(schema, "items") == nil {
				keys = []string{"additionalProperties"}
			}
		}
		next := valueAt(schema, keys...)
		if next.IsZero() {
			break
		}
		line, schema = keyAt(schema, keys...).Line, next
	}
	return line
}

// nodeIn parses only the document that the CRD was read from.
func (c *CRD) nodeIn(data []byte) *yaml.Node {
	text, err := textOf(data)
	if err != nil {
		return nil
	}
	var holder document
	for doc := range documents(text) {
		if doc.line > c.line {
			break
		}
		holder = doc
	}
	nodes, _ := holder.parse() // Then there are none.
	for _, root := range nodes {
		dropRepeats(root, false, slips{})
	}
	for len(nodes) > 0 {
		node := nodes[0]
		if node.Line == c.line && textAt(node, "metadata", "name") == c.Name() {
			return node
		}
		// Aliases are not followed, since data may have changed and hold a cycle.
		nodes = append(nodes[1:], node.Content...)
	}
	return nil
}

// valueAt returns the value at path below node, or a zero node.
func valueAt(node *yaml.Node, path ...string) *yaml.Node {
	for _, key := range path {
		values := lookup(node, key)
		if values == nil {
			return &yaml.Node{}
		}
		node = values[0]
	}
	return node
}
