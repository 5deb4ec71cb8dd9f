package manifest

import (
	"fmt"
	"sync/atomic"

	"go.yaml.in/yaml/v3"
)

// Limits on what a bundle is made from. Input past one of them is refused.
const (
	// MaxFileSize is the most bytes that one file may have.
	MaxFileSize = 64 << 20
	// MaxSourceSize is the most bytes that all files together may have.
	MaxSourceSize = 512 << 20
	// MaxCRDs is the most CRDs that a bundle may hold.
	MaxCRDs = 5000
)

const (
	maxDepth = 256

	// What YAML aliases may add to one document and to all files together. A
	// node weighs nodeWeight plus its text, since even an empty one takes memory.
	maxDocumentExpansion = 16 << 20
	maxSourceExpansion   = 64 << 20
	nodeWeight           = 64
)

var (
	errTooManyCRDs = fmt.Errorf("more CRDs than the limit of %d; split them into several sets", MaxCRDs)
	errTooDeep     = fmt.Errorf("nesting is deeper than the limit of %d levels", maxDepth)
)

func checkSizes(files []File) error {
	total := 0
	for _, file := range files {
		if len(file.Data) > MaxFileSize {
			return fmt.Errorf("%s: larger than the limit of %d MiB for a file; split it", file.Name, MaxFileSize>>20)
		}
		if total += len(file.Data); total > MaxSourceSize {
			return fmt.Errorf("%s: the files so far are larger than the limit of %d MiB for a source", file.Name, MaxSourceSize>>20)
		}
	}
	return nil
}

// extent is how large a node would be with its aliases expanded.
type extent struct{ weight, depth int }

// gauge measures a document without expanding it. Once a document has passed,
// other code may follow its aliases and recurse freely.
type gauge struct {
	anchors  map[*yaml.Node]extent
	expanded int
	source   *atomic.Int64
}

func checkExtent(root *yaml.Node, sourceExpansion *atomic.Int64) error {
	g := gauge{anchors: map[*yaml.Node]extent{}, source: sourceExpansion}
	_, err := g.measure(root, 0)
	return err
}

func (g *gauge) measure(node *yaml.Node, depth int) (extent, error) {
	if node.Kind == yaml.AliasNode {
		return g.measureAlias(node, depth)
	}
	total := extent{weight: nodeWeight + len(node.Value)}
	if node.Kind != yaml.ScalarNode {
		if depth >= maxDepth {
			return extent{}, &lineError{node.Line, errTooDeep}
		}
		for _, child := range node.Content {
			part, err := g.measure(child, depth+1)
			if err != nil {
				return extent{}, err
			}
			total.weight += part.weight
			total.depth = max(total.depth, part.depth)
		}
		total.depth++
	}
	if node.Anchor != "" {
		g.anchors[node] = total
	}
	return total, nil
}

func (g *gauge) measureAlias(alias *yaml.Node, depth int) (extent, error) {
	target, complete := g.anchors[alias.Alias]
	g.expanded += target.weight
	switch {
	case !complete:
		return extent{}, errorAt(alias, "alias *%s is inside its own anchor, so its expansion has no limit", alias.Value)
	case depth+target.depth > maxDepth:
		return extent{}, &lineError{alias.Line, errTooDeep}
	case g.expanded > maxDocumentExpansion:
		return extent{}, errorAt(alias, "YAML alias expansion is over the limit of %d MiB for a document", maxDocumentExpansion>>20)
	case g.source.Add(int64(target.weight)) > maxSourceExpansion:
		return extent{}, errorAt(alias, "YAML alias expansion is over the limit of %d MiB for a source", maxSourceExpansion>>20)
	}
	return target, nil
}

// A parser needs about a hundred times the two bytes that a key or value can be
// written in, so a limit on bytes alone bounds neither memory nor time.
const (
	maxDocumentNodes = 2_000_000
	maxFileNodes     = 4_000_000
	maxSourceNodes   = 16_000_000
	maxDocuments     = 100_000
)

var (
	errDocumentNodes    = tooManyNodes(maxDocumentNodes, "document")
	errFileNodes        = tooManyNodes(maxFileNodes, "file")
	errSourceNodes      = tooManyNodes(maxSourceNodes, "source")
	errTooManyDocuments = fmt.Errorf("more documents than the limit of %d for a source", maxDocuments)
)

func tooManyNodes(limit int, scope string) error {
	return fmt.Errorf("more keys and values than the limit of %d million for a %s; split it", limit/1_000_000, scope)
}
