package manifest

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
)

// conversionDocument is a Conversion as it is written in a file.
type conversionDocument struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            conversionSpec    `json:"spec"`
}

type conversionSpec struct {
	Rules []v1alpha1.ConversionRule `json:"rules"`
}

// conversion reads node as a Conversion.
func (r *reading) conversion(node *yaml.Node) error {
	// A missing separator comes first: it would explain a wrong type too.
	if _, err := entries(node); err != nil {
		return err
	}
	for _, want := range [][2]string{{"apiVersion", v1alpha1.GroupVersion.String()}, {"kind", v1alpha1.KindConversion}} {
		if got := textAt(node, want[0]); got != want[1] {
			return errorAt(keyAt(node, want[0]), "this looks like a Conversion, but its %s is %q, not %s", want[0], got, want[1])
		}
	}
	lines, err := r.ruleLines(node)
	if err != nil {
		return err
	}
	var read conversionDocument
	switch err := (decoder{}).decode(node, reflect.ValueOf(&read).Elem()); {
	case err != nil:
		return err
	case read.Metadata.Name == "":
		return errorAt(keyAt(node, "metadata", "name"), "the Conversion has no metadata.name, which names its CRD; is the file cut short?")
	case len(read.Spec.Rules) == 0:
		return errorAt(keyAt(node, "spec", "rules"), "the Conversion has no spec.rules; is the file cut short?")
	}
	rules := &ruleList{
		crd: read.Metadata.Name, rules: read.Spec.Rules, lines: lines,
		file: r.file, position: fmt.Sprintf("%s:%d", r.file, keyAt(node, "metadata", "name").Line),
	}
	if _, err := conversion.Parse(rules.rules); err != nil {
		line, cause := rules.locate(err)
		return &lineError{line, cause}
	}
	r.conversions = append(r.conversions, rules)
	return nil
}

// ruleLines finds the line of each key of each rule. It refuses the values that YAML
// has not read as they were written, since a rule without one of them is another rule.
func (r *reading) ruleLines(document *yaml.Node) (lines []map[string]int, err error) {
	for i, item := range rulesOf(document) {
		if i == conversion.MaxRules {
			return nil, errorAt(item, "more rules than the limit of %d for a CRD", i)
		}
		all, err := entries(resolve(item))
		if err != nil {
			return nil, err
		}
		ofRule := map[string]int{"": item.Line}
		for _, e := range all {
			switch ofRule[e.key.Value] = e.key.Line; {
			case fieldsOf(reflect.TypeFor[v1alpha1.ConversionRule]())[e.key.Value] == nil:
				return nil, unknownField(e.key, reflect.TypeFor[v1alpha1.ConversionRule]())
			case e.value.Kind != yaml.ScalarNode:
				return nil, errorAt(e.key, "%s has to be one string; put it in double quotes", e.key.Value)
			case r.doc.isTagged(e.value):
				return nil, errorAt(e.key, "%s begins with !, which YAML takes for a tag; put it in double quotes", e.key.Value)
			case isNull(e.value) || e.value.Value == "":
				return nil, errorAt(e.key, `%s is empty or null; fill it in, or leave the key out`, e.key.Value)
			}
		}
		lines = append(lines, ofRule)
	}
	return lines, nil
}

func rulesOf(document *yaml.Node) []*yaml.Node {
	for _, spec := range lookup(document, "spec") {
		for _, rules := range lookup(spec, "rules") {
			if rules.Kind == yaml.SequenceNode {
				return rules.Content
			}
		}
	}
	return nil
}

// meantAsConversion reports whether node is a Conversion or a damaged one, which
// must be refused and not skipped. Another project's kind of that name is neither.
func meantAsConversion(node *yaml.Node) bool {
	kinds, apiVersions := lookup(node, "kind"), lookup(node, "apiVersion")
	some := func(nodes []*yaml.Node, holds func(lower string) bool) bool {
		return slices.ContainsFunc(nodes, func(n *yaml.Node) bool { return holds(strings.ToLower(n.Value)) })
	}
	// Either may be misspelt towards its end, or cut short anywhere.
	begins := func(stem string) func(string) bool {
		return func(text string) bool { return strings.HasPrefix(text, stem) || strings.HasPrefix(stem, text) }
	}
	hasRules := slices.ContainsFunc(rulesOf(node), func(rule *yaml.Node) bool {
		return strings.HasPrefix(textAt(resolve(rule), "from"), ".") || strings.HasPrefix(textAt(resolve(rule), "to"), ".")
	})
	switch {
	case some(apiVersions, func(text string) bool { return text != "" && begins("crdfl")(text) }):
		return kinds == nil || some(kinds, begins("conv")) || rulesOf(node) != nil
	case some(apiVersions, func(text string) bool { return strings.Contains(text, "/") }):
		return false
	}
	return hasRules || some(kinds, func(text string) bool { return text == "conversion" })
}
