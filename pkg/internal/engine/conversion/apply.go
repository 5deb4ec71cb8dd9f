package conversion

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// Firing is one change that a rule made to an object.
type Firing struct {
	// Rule is the rule's Number.
	Rule int
	// From is nil where a value was filled in, and To where one was dropped.
	From, To Location
	// was is the value that From had.
	was any
}

// Failure says why an object cannot be converted. It holds none of its values.
type Failure struct {
	// Path is the field that the rule at fault reads or fills in, if a rule is at fault.
	Path   fieldpath.Path
	Reason string
}

func (f *Failure) Error() string { return f.Reason }

func (r Rule) fails(err error) *Failure {
	path := r.From
	if path == "" {
		path = r.To
	}
	return &Failure{path, fmt.Sprintf("%s fails: %v", r, err)}
}

// Apply returns a converted copy of obj, and what each rule did to it, in order.
// storage is the schema that it is converted to. The error is a [*Failure].
func (rules Rules) Apply(obj Object, storage shape.Schema) (Object, []Firing, error) {
	return rules.apply(obj, storage, func(Firing, any) ruling { return conflict })
}

// arbiter rules on a move into a field that holds another value.
type arbiter func(move Firing, held any) ruling

type ruling int

const (
	conflict ruling = iota
	replace
	keep
)

func (rules Rules) apply(obj Object, storage shape.Schema, arbitrate arbiter) (Object, []Firing, error) {
	converted := runtime.DeepCopyJSON(obj)
	fired, err := rules.run(converted, storage, arbitrate)
	if err != nil || len(fired) == 0 {
		return converted, nil, err
	}
	// Rules stay in a source for good, so they will meet this result again.
	again := runtime.DeepCopyJSON(converted)
	refired, err := rules.run(again, storage, arbitrate)
	if failure, failed := errors.AsType[*Failure](err); failed {
		failure.Reason = "on an object that is converted already, " + failure.Reason + "; give it a when that only the old value meets"
		return nil, nil, failure
	}
	if !equal(converted, again) {
		culprit := rules[slices.IndexFunc(rules, func(r Rule) bool { return r.Number == refired[0].Rule })]
		return nil, nil, culprit.fails(errors.New("it would change the converted object again; give it a when that only the old value meets"))
	}
	return converted, fired, nil
}

func (rules Rules) run(obj Object, storage shape.Schema, arbitrate arbiter) (all []Firing, _ error) {
	left := budget(objectBudget)
	for _, rule := range rules {
		fired, err := rule.run(obj, arbitrate, &left)
		if err != nil {
			return nil, rule.fails(err)
		}
		all = append(all, fired...)
	}
	for _, rule := range rules {
		all = append(all, rule.tidy(obj, storage)...)
	}
	if len(all) > 0 {
		trimMetadata(obj)
	}
	return all, nil
}

// run works out every value before it changes any, so no item sees another's result.
func (r Rule) run(obj Object, arbitrate arbiter, left *budget) ([]Firing, error) {
	var fired []Firing
	var values []any
	for _, firing := range r.candidates(obj) {
		value, fires, err := r.evaluate(obj, firing, left)
		if err != nil {
			return nil, err
		}
		if fires {
			if firing.From != nil {
				firing.was, _ = firing.From.get(obj)
			}
			fired, values = append(fired, firing), append(values, value)
		}
	}
	for _, firing := range slices.Backward(fired) {
		if r.From != "" && r.From != r.To {
			firing.From.remove(obj)
		}
	}
	for i, firing := range fired {
		if r.To == "" {
			break
		}
		if held, set := firing.To.get(obj); set && r.moves() && !r.Overwrite && !equal(held, values[i]) {
			if verdict := arbitrate(firing, held); verdict == keep {
				continue
			} else if verdict == conflict {
				return nil, fmt.Errorf("%s is set to something else; remove one of the two, or add overwrite: true", r.To)
			}
		}
		if err := validMetadata(firing.To, values[i]); err != nil {
			return nil, err
		}
		if !firing.To.set(obj, values[i]) {
			return nil, fmt.Errorf("a value of another type is in the way of %s", r.To)
		}
	}
	return fired, nil
}

// candidates returns the places at which the rule fires if its condition holds.
func (r Rule) candidates(obj Object) (all []Firing) {
	from, to := r.From.Segments(), r.To.Segments()
	if r.From != "" {
		for _, at := range find(obj, from) {
			all = append(all, Firing{Rule: r.Number, From: at, To: pair(to, from, at)})
		}
		return all
	}
	// A rule that fills in makes maps on its way, but no item or entry.
	fixed := len(to)
	for fixed > 0 && !to[fixed-1].Each {
		fixed--
	}
	for _, holder := range find(obj, to[:fixed]) {
		at := pair(to, to[:fixed], holder)
		if _, set := at.get(obj); !set {
			all = append(all, Firing{Rule: r.Number, To: at})
		}
	}
	return all
}

// pair returns the location of to whose [*] stand for what those of from do in at.
func pair(to, from []fieldpath.Segment, at Location) (paired Location) {
	var bound []Step
	for i, segment := range from {
		if segment.Each {
			bound = append(bound, at[i])
		}
	}
	for _, segment := range to {
		step := Step{Key: segment.Key}
		if segment.Each {
			step, bound = bound[0], bound[1:]
		}
		paired = append(paired, step)
	}
	return paired
}

func (r Rule) evaluate(obj Object, firing Firing, left *budget) (value any, fires bool, err error) {
	subject := firing.From
	if subject == nil {
		subject = firing.To
	}
	self, _ := subject.get(obj)
	parent, held := subject.parent().get(obj)
	if !held {
		parent = Object{}
	}
	variables := map[string]any{"self": self, "parent": parent, "object": obj}
	if r.when != nil {
		result, err := r.when.evaluate(variables, left)
		holds, isBool := result.(bool)
		if err == nil && !isBool {
			err = errors.New("it yields neither true nor false")
		}
		if err != nil {
			return nil, false, fmt.Errorf("when: %w", err)
		}
		if !holds {
			return nil, false, nil
		}
	}
	if r.value == nil {
		return self, true, nil
	}
	if value, err = r.value.evaluate(variables, left); err != nil {
		return nil, false, fmt.Errorf("value: %w", err)
	}
	return value, r.From != r.To || !equal(self, value), nil
}

func validMetadata(at Location, value any) error {
	text, isText := value.(string)
	switch {
	case at[0].Key != "metadata":
	case !isText:
		return errors.New("a label or an annotation has to be a string; set value to string(self)")
	case at[1].Key == "labels" && len(validation.IsValidLabelValue(text)) > 0:
		return errors.New("the value is not one that a label can have")
	}
	return nil
}

// trimMetadata removes what a server would not give back.
func trimMetadata(obj Object) {
	for _, key := range []string{"labels", "annotations"} {
		removeEmpty(obj, Location{{Key: "metadata"}, {Key: key}}, 1)
	}
}

// tidy removes the maps and lists that held the rule's field, if nothing is left in
// them and the schema has no place for them.
func (r Rule) tidy(obj Object, storage shape.Schema) (fired []Firing) {
	if r.From == "" || r.From == r.To {
		return nil
	}
	holder := shape.Lacking(storage, r.From)
	if holder == "" || holder == r.From {
		return nil
	}
	for _, at := range slices.Backward(find(obj, holder.Segments())) {
		if value, _ := at.get(obj); hollow(value) {
			at.remove(obj)
			fired = append(fired, Firing{Rule: r.Number, From: at})
		}
	}
	return fired
}

func hollow(value any) bool {
	switch value := value.(type) {
	case Object:
		for _, field := range value {
			if !hollow(field) {
				return false
			}
		}
		return true
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool { return !hollow(item) })
	}
	return false
}
