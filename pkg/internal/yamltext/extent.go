package yamltext

import (
	"fmt"
	"sync/atomic"

	"go.yaml.in/yaml/v3"
)

const (
	// MaxDepth is how deep a document may nest.
	MaxDepth = 256

	// What aliases may add to one document and to all together. A node weighs
	// nodeWeight plus its text, since even an empty one takes memory.
	maxDocumentExpansion = 16 << 20
	maxSourceExpansion   = 64 << 20
	nodeWeight           = 64
)

// ErrTooDeep says that a document nests deeper than [MaxDepth].
var ErrTooDeep = fmt.Errorf("nesting is deeper than the limit of %d levels", MaxDepth)

// A Gauge measures the documents of one source without expanding their aliases.
// It is safe for concurrent use.
type Gauge struct{ expanded atomic.Int64 }

// Check refuses a document that is too large once expanded, and says at which
// line. If it does not, other code may follow the aliases and recurse freely.
func (g *Gauge) Check(root *yaml.Node) (line int, err error) {
	d := document{anchors: map[*yaml.Node]extent{}, source: g}
	_, err = d.measure(root, 0)
	return d.line, err
}

// extent is how large a node would be with its aliases expanded.
type extent struct{ weight, depth int }

// A document is one that is being measured.
type document struct {
	anchors  map[*yaml.Node]extent
	expanded int
	source   *Gauge
	// line is that of the last node reached.
	line int
}

func (d *document) measure(node *yaml.Node, depth int) (extent, error) {
	d.line = node.Line
	if node.Kind == yaml.AliasNode {
		return d.measureAlias(node, depth)
	}
	total := extent{weight: nodeWeight + len(node.Value)}
	if node.Kind != yaml.ScalarNode {
		if depth >= MaxDepth {
			return extent{}, ErrTooDeep
		}
		for _, child := range node.Content {
			part, err := d.measure(child, depth+1)
			if err != nil {
				return extent{}, err
			}
			total.weight += part.weight
			total.depth = max(total.depth, part.depth)
		}
		total.depth++
	}
	if node.Anchor != "" {
		d.anchors[node] = total
	}
	return total, nil
}

func (d *document) measureAlias(alias *yaml.Node, depth int) (extent, error) {
	target, complete := d.anchors[alias.Alias]
	d.expanded += target.weight
	switch {
	case !complete:
		return extent{}, fmt.Errorf("alias *%s is inside its own anchor, so its expansion has no limit", alias.Value)
	case depth+target.depth > MaxDepth:
		return extent{}, ErrTooDeep
	case d.expanded > maxDocumentExpansion:
		return extent{}, fmt.Errorf("YAML alias expansion is over the limit of %d MiB for a document", maxDocumentExpansion>>20)
	case d.source.expanded.Add(int64(target.weight)) > maxSourceExpansion:
		return extent{}, fmt.Errorf("YAML alias expansion is over the limit of %d MiB for a source", maxSourceExpansion>>20)
	}
	return target, nil
}
