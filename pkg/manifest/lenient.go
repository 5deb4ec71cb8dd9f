package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// A slip is a flaw that kubectl and Helm pass over without a word, so that
// publishers' CRDs have it. It may be at many lines of one CRD.
type slip struct {
	message string
	lines   int
	first   int
}

// slips are those of one CRD, by message.
type slips map[string]slip

func (s slips) add(key *yaml.Node, format string) {
	message := fmt.Sprintf(format, key.Value)
	known, seen := s[message]
	if !seen {
		known = slip{message: message, first: key.Line}
	}
	known.lines++
	s[message] = known
}

// warnings words the slips, in the order of the file.
func (s slips) warnings(file string) []string {
	all := slices.SortedFunc(maps.Values(s), func(a, b slip) int {
		return cmp.Or(cmp.Compare(a.first, b.first), cmp.Compare(a.message, b.message))
	})
	var warnings []string
	for _, one := range all {
		place := fmt.Sprintf("%s:%d", excerpt.Escape(file), one.first)
		if one.lines > 1 {
			place += " and " + excerpt.Count(one.lines-1, "other place")
		}
		warnings = append(warnings, place+": "+one.message)
	}
	return warnings
}

// decodeLeniently reads a CRD as kubectl would apply it, but for what seems a mistake.
func decodeLeniently(node *yaml.Node) (*apiextensionsv1.CustomResourceDefinition, slips, error) {
	found := slips{}
	dropRepeats(node, false, found)
	object := &apiextensionsv1.CustomResourceDefinition{}
	return object, found, decoder{slips: found}.decode(node, reflect.ValueOf(object).Elem())
}

// itemKeys tell the items of a CRD's lists apart. One of them twice in an item means
// that a dash is missing, and that a version, a column or a rule would be lost.
var itemKeys = []string{"name", "jsonPath", "rule"}

// dropRepeats leaves only the last value of each key, in node and beneath it.
func dropRepeats(node *yaml.Node, isItem bool, found slips) {
	for _, child := range node.Content {
		dropRepeats(child, node.Kind == yaml.SequenceNode, found)
	}
	if node.Kind != yaml.MappingNode {
		return
	}
	places := map[string]int{}
	var kept []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		key := resolve(pair[0])
		if key.Kind == yaml.ScalarNode && !isMergeKey(key) && (!isItem || !slices.Contains(itemKeys, key.Value)) {
			if i, seen := places[key.Value]; seen {
				found.add(key, "%.60q is given twice, and the last counts, as with kubectl")
				copy(kept[i:], pair)
				continue
			}
			places[key.Value] = len(kept)
		}
		kept = append(kept, pair...)
	}
	node.Content = kept
}

// foreignKeywords are those of OpenAPI, JSON Schema and Kubernetes' built-in types
// that a CRD has no place for.
var foreignKeywords = []string{
	"x-kubernetes-patch-strategy", "x-kubernetes-patch-merge-key", "x-kubernetes-group-version-kind", "x-kubernetes-unions",
	"readOnly", "writeOnly", "deprecated", "discriminator", "xml",
	"$id", "$comment", "$defs", "const", "examples", "contentEncoding", "contentMediaType", "contentSchema",
	"if", "then", "else", "contains", "minContains", "maxContains", "propertyNames", "prefixItems",
	"dependentRequired", "dependentSchemas", "unevaluatedItems", "unevaluatedProperties",
}

// isForeign reports whether an unknown key of a schema is somebody else's keyword. Any
// other is misspelt or wrongly indented, and the CRD would not do what its author meant.
func isForeign(e entry) bool {
	key := e.key.Value
	switch key {
	case "readOnly", "writeOnly", "deprecated", "const", "examples":
		// These are also common names of properties, whose values are schemas.
		return lookup(e.value, "type") == nil
	}
	if !strings.HasPrefix(key, "x-") {
		return slices.Contains(foreignKeywords, key)
	}
	for known := range fieldsOf(reflect.TypeFor[apiextensionsv1.JSONSchemaProps]()) {
		if end, ok := strings.CutPrefix(known, "x-kubernetes"); ok && strings.HasSuffix(key, end) {
			return false
		}
	}
	return slices.Contains(foreignKeywords, key) || !strings.HasPrefix(strings.ToLower(key), "x-ku")
}

// Warnings says what reading the files passed over, each as "file:line: what": a key
// that was given twice or left out, or a document that is not YAML. A CRD that
// [Bundle.Select] has left out takes its warnings with it.
func (b *Bundle) Warnings() []string {
	warnings := slices.Clone(b.warnings)
	for _, crd := range b.crds {
		warnings = append(warnings, crd.warnings...)
	}
	return warnings
}
