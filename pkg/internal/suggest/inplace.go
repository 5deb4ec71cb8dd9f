package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// changes drafts the rules for a field that stays, with another type or other values.
func (t *Trace) changes(f *field) (all []draft) {
	now := shape.At(t.after, f.path)
	if f.path == "" || now == nil {
		return nil
	}
	inPlace := func(when, value string) v1alpha1.ConversionRule {
		return v1alpha1.ConversionRule{From: string(f.path), When: when, Value: value}
	}
	value, held := adapt("self", f.schema, now)
	if value != "self" && f.schema.Type != now.Type && f.schema.Type != "" && !f.computed {
		d := draft{inPlace("type(self) == "+celTypes[f.schema.Type], value), fmt.Sprintf("The type of %s changes from %s to %s.", f.path, f.schema.Type, now.Type), held == nil}
		if strings.HasSuffix(value, "[0]") {
			d.rule.When += " && size(self) == 1"
		}
		if d.open {
			d.rule.Value, d.why = "self", d.why+" Write the new value."+oneOf(choices(now))
		}
		return []draft{d}
	}
	before, after := choices(f.schema), choices(now)
	added := slices.DeleteFunc(slices.Clone(after), func(value string) bool { return slices.Contains(before, value) })
	gone := slices.DeleteFunc(before, func(value string) bool { return after == nil || !t.yields(f, value, after) })
	for _, value := range gone {
		next, found := successor(value, added)
		if len(gone) == 1 && len(added) == 1 {
			next, found = added[0], true
		}
		d := draft{inPlace("self == "+literal(value), literal(next)), fmt.Sprintf("%s no longer takes %s, and %s is new.", f.path, literal(value), literal(next)), !found}
		if d.open {
			d.rule.Value, d.why = "''", fmt.Sprintf("%s no longer takes %s. Write the new value.%s", f.path, literal(value), oneOf(after))
		}
		all = append(all, d)
	}
	return all
}

func oneOf(values []string) string {
	if values == nil {
		return ""
	}
	return " It is one of " + excerpt.List(values, 10) + "."
}

// yields tries the rules on an object that sets only this value, and reports whether
// the field then still has it although it is not allowed.
func (t *Trace) yields(f *field, value string, allowed []string) bool {
	var probe any = value
	for at := f; at != nil; at = at.parent {
		segments := at.origin.Segments()
		if last := segments[len(segments)-1]; last.Each && at.parent != nil && at.parent.schema.Type == "array" {
			probe = []any{probe}
		} else {
			probe = conversion.Object{last.Key: probe}
		}
	}
	rules, _ := conversion.Parse(t.rules)
	rules = slices.DeleteFunc(rules, func(r conversion.Rule) bool { return r.From == "" })
	converted, _, err := rules.Apply(probe.(conversion.Object), t.after)
	if err != nil {
		return !f.computed && !slices.Contains(allowed, value)
	}
	probe = converted
	for _, segment := range f.path.Segments() {
		if items, isList := probe.([]any); isList && len(items) > 0 {
			probe = items[0]
		} else {
			fields, _ := probe.(conversion.Object)
			probe = fields[segment.Key]
		}
	}
	return probe == value && !slices.Contains(allowed, value)
}

// requirements drafts a rule for each field that objects may lack and now need.
func (t *Trace) requirements(targets []*field) (all []draft) {
	for _, target := range targets {
		segments := target.path.Segments()
		name := segments[len(segments)-1].Key
		if target.parent == nil || !slices.Contains(target.parent.schema.Required, name) || target.schema.Default != nil {
			continue
		}
		parent := t.holder(target.parent.path)
		if parent == nil || parent.computed || slices.Contains(parent.schema.Required, name) {
			continue
		}
		written := false
		for path := range t.filled {
			written = written || target.path.Contains(path)
		}
		if held := t.holder(target.path); !written && (held == nil || held.schema.Default == nil) {
			// Where its parent is unset, there is nothing to complete.
			rule := v1alpha1.ConversionRule{To: string(target.path), When: "size(parent) > 0", Value: "''"}
			all = append(all, draft{rule, fmt.Sprintf("%s is now required. Write its value.%s", target.path, oneOf(choices(target.schema))), true})
		}
	}
	return all
}
