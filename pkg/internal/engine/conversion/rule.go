// Package conversion changes the shape of objects by rules, and records in each
// object how to change it back. It is pure.
//
// [Rules] convert a plain object, as in a file. A [Converter] takes a live one
// through the stages of a conversion, while other writers go on changing it.
package conversion

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// MaxRules is the number of rules that one CRD may have.
const MaxRules = 500

// Rule is a rule that is known to be well formed.
type Rule struct {
	// Number is its place among its CRD's rules, from 1.
	Number int
	// ID tells it from its CRD's other rules, in any revision.
	ID string
	// From is empty in a rule that fills in, and To in one that drops. They are the
	// same in one that changes a value in place.
	From, To  fieldpath.Path
	Overwrite bool

	when, value *expression
}

// Rules are those of one CRD, in order. They are safe for concurrent use.
type Rules []Rule

// RuleError is a mistake in a rule.
type RuleError struct {
	// Index is the rule's place in its list, and Key that of the value at fault, if one is.
	Index int
	Key   string
	Err   error
}

func (e *RuleError) Error() string {
	if e.Key == "" {
		return fmt.Sprintf("rule %d: %v", e.Index+1, e.Err)
	}
	return fmt.Sprintf("rule %d: %s: %v", e.Index+1, e.Key, e.Err)
}

func (e *RuleError) Unwrap() error { return e.Err }

// Parse reads rules, and leaves their expressions to be compiled when they are
// first needed. Its error is a [*RuleError].
func Parse(given []v1alpha1.ConversionRule) (Rules, error) {
	if len(given) > MaxRules {
		return nil, &RuleError{Index: MaxRules, Err: fmt.Errorf("a CRD may have %d rules at most", MaxRules)}
	}
	rules := make(Rules, len(given))
	repeats := map[v1alpha1.ConversionRule]int{}
	for i, text := range given {
		rule, key, err := parseRule(text)
		if err != nil {
			return nil, &RuleError{i, key, err}
		}
		// A later release may well do again what an earlier one did, and another undid.
		encoded, _ := json.Marshal(text)
		rule.Number, rule.ID = i+1, fmt.Sprintf("%.5x", sha256.Sum256(fmt.Appendf(encoded, "%d", repeats[text])))
		repeats[text]++
		rules[i] = rule
	}
	return rules, nil
}

func parseRule(given v1alpha1.ConversionRule) (rule Rule, key string, err error) {
	if rule.From, err = parsePath(given.From); err != nil {
		return rule, "from", err
	}
	if rule.To, err = parsePath(given.To); err != nil {
		return rule, "to", err
	}
	if rule.To == "" && !given.Drop {
		rule.To = rule.From
	}
	switch {
	case rule.From == "" && rule.To == "":
		return rule, "", errors.New("it needs from, to or both")
	case given.Drop && (rule.From == "" || given.To != "" || given.Value != ""):
		return rule, "drop", errors.New("it goes with from, and with neither to nor value")
	case rule.From == "" && given.Value == "":
		return rule, "to", errors.New("without from, it needs the value to fill in")
	case rule.From == rule.To && given.Value == "":
		return rule, "from", errors.New("nothing happens to it; add to, value or drop")
	case given.Overwrite && !rule.moves():
		return rule, "overwrite", errors.New("only a move, with from and to, can overwrite")
	case rule.moves() && wildcards(rule.To) > wildcards(rule.From):
		return rule, "to", errors.New("it has a [*] that none in from pairs with")
	}
	rule.Overwrite = given.Overwrite
	rule.when, rule.value = newExpression(given.When, rule.From != ""), newExpression(given.Value, rule.From != "")
	return rule, "", nil
}

func parsePath(text string) (fieldpath.Path, error) {
	if text == "" {
		return "", nil
	}
	path, err := fieldpath.Parse(text)
	if err != nil {
		return "", err
	}
	switch segments := path.Segments(); {
	case len(segments) == 0 || segments[0].Each || segments[0].Key == "apiVersion" || segments[0].Key == "kind":
		return "", errors.New("a rule works on a field such as .spec.size, and not on the whole object or its type")
	case segments[0].Key != "metadata":
	case len(segments) != 3 || segments[1].Key != "labels" && segments[1].Key != "annotations" || segments[2].Each:
		return "", errors.New(`of the metadata, a rule can name only one label or annotation, as in .metadata.labels["example.com/tier"]`)
	case segments[2].Key == v1alpha1.AnnotationSaved:
		return "", errors.New("that annotation is crdfleet's own")
	case len(validation.IsQualifiedName(segments[2].Key)) > 0:
		return "", fmt.Errorf("%q is not a valid key", segments[2].Key)
	}
	return path, nil
}

func wildcards(path fieldpath.Path) (n int) {
	for _, segment := range path.Segments() {
		if segment.Each {
			n++
		}
	}
	return n
}

// Check finds the remaining mistakes that need no object: in an expression, or a
// field that the storage version's schema could not hold. Its error is a [*RuleError].
func (rules Rules) Check(storage shape.Schema) error {
	for i, rule := range rules {
		if err := rule.when.check(true); err != nil {
			return &RuleError{i, "when", err}
		}
		if err := rule.value.check(false); err != nil {
			return &RuleError{i, "value", err}
		}
		movedOn := slices.ContainsFunc(rules[i+1:], func(later Rule) bool {
			return later.From != "" && later.From != later.To && later.From.Overlaps(rule.To)
		})
		if rule.To != "" && !movedOn && shape.At(storage, rule.To) == nil {
			key := "to"
			if rule.From == rule.To {
				key = "from"
			}
			return &RuleError{i, key, fmt.Errorf("the storage version has no %s, and no later rule moves it on", shape.Lacking(storage, rule.To))}
		}
	}
	return nil
}

func (r Rule) moves() bool { return r.From != "" && r.To != "" && r.From != r.To }

// InPlace reports whether the rule may replace a value, so that an object cannot
// have its old shape and its new one at once.
func (r Rule) InPlace() bool {
	return r.Overwrite || r.From != "" && r.To != "" && r.From.Overlaps(r.To)
}

// String names the rule in a few words.
func (r Rule) String() string {
	var what string
	switch {
	case r.From == "":
		what = "fill in " + string(r.To)
	case r.To == "":
		what = "drop " + string(r.From)
	case r.From == r.To:
		what = "change " + string(r.From) + " in place"
	default:
		what = "move " + string(r.From) + " to " + string(r.To)
	}
	return fmt.Sprintf("rule %d (%s)", r.Number, what)
}

// Paths returns the fields that the rules read, and those that they write.
func (rules Rules) Paths() (sources, targets []fieldpath.Path) {
	for _, rule := range rules {
		if rule.From != "" {
			sources = append(sources, rule.From)
		}
		if rule.To != "" {
			targets = append(targets, rule.To)
		}
	}
	return sources, targets
}

// IDs returns the ID of each rule.
func (rules Rules) IDs() (ids []string) {
	for _, rule := range rules {
		ids = append(ids, rule.ID)
	}
	return ids
}

// Destination says where the rules leave the value of a field, or "" if they drop it
// or do not move it.
func (rules Rules) Destination(path fieldpath.Path) fieldpath.Path {
	at := path
	for _, rule := range rules {
		switch {
		case rule.From == "" || rule.From == rule.To:
		case rule.From.Contains(at) && rule.To == "":
			return ""
		case rule.From.Contains(at):
			at = rule.To + fieldpath.Path(strings.TrimPrefix(string(at), string(rule.From)))
		case rule.From == at.Each() && rule.To != "":
			at = rule.To
		}
	}
	if at == path {
		return ""
	}
	return at
}
