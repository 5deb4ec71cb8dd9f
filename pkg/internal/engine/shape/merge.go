package shape

import (
	"maps"
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// Merge returns a schema that takes an object of either shape, or of both at once,
// and lets the touched fields change. Old's defaults stay, and next's wait.
func Merge(old, next Schema, touched []fieldpath.Path) Schema {
	merged, _ := merger(touched).merge(fieldpath.Root, old, next, nil)
	return Widen(Widen(merged, old, nil), waiting(next, nil), nil)
}

type merger []fieldpath.Path

// merge also returns what has changed at or beneath path. keys are those of the
// list that path is an item of.
func (m merger) merge(path fieldpath.Path, old, next Schema, keys []string) (Schema, unrest) {
	if old.Type != next.Type || old.XIntOrString != next.XIntOrString || (values(&old) == nil) != (values(&next) == nil) && len(old.Properties)+len(next.Properties) > 0 {
		if path != fieldpath.Root {
			return Schema{XPreserveUnknownFields: new(true), Nullable: old.Nullable || next.Nullable, Default: old.Default, Description: old.Description}, unrest{here: true}
		}
		return old, unrest{here: true}
	}
	s := old
	changes := unrest{here: old.Default != nil && !reflect.DeepEqual(old.Default, next.Default)}
	for _, touched := range m {
		changes.note(path, touched)
	}
	s.Properties = maps.Clone(old.Properties)
	for name, property := range next.Properties {
		var beneath unrest
		if was, held := old.Properties[name]; held {
			property, beneath = m.merge(path.Child(name), was, property, nil)
		} else {
			property = waiting(property, nil)
		}
		if s.Properties == nil {
			s.Properties = map[string]Schema{}
		}
		s.Properties[name] = property
		changes.add(name, beneath)
	}
	if values(&old) != nil && values(&next) != nil {
		value, beneath := m.merge(path.Each(), *values(&old), *values(&next), nil)
		setValues(&s, value)
		changes.add("", beneath)
	}
	if items(&old) != nil && items(&next) != nil {
		item, beneath := m.merge(path.Each(), *items(&old), *items(&next), old.XListMapKeys)
		setItems(&s, item)
		changes.add("", beneath)
		s.XListType, s.XListMapKeys = topology(s, next, m.covers(path))
	}

	loosen(&s, next)
	s.Required = slices.DeleteFunc(slices.Clone(old.Required), func(name string) bool {
		return !slices.Contains(keys, name) && (!slices.Contains(next.Required, name) || slices.Contains(changes.fields, name) && !reflect.DeepEqual(old.Properties[name].Default, next.Properties[name].Default))
	})
	s.XValidations = slices.DeleteFunc(slices.Clone(old.XValidations), func(rule apiextensionsv1.ValidationRule) bool {
		return changes.trips(rule) || !slices.ContainsFunc(next.XValidations, func(other apiextensionsv1.ValidationRule) bool { return other.Rule == rule.Rule })
	})
	if len(changes.fields) > 0 {
		s.OneOf, s.AnyOf, s.AllOf, s.Not, s.MinProperties, s.MaxProperties = nil, nil, nil, nil, nil, nil
	}
	return s, changes
}

func (m merger) covers(path fieldpath.Path) bool {
	return slices.ContainsFunc(m, func(touched fieldpath.Path) bool { return touched.Covers(path) })
}

// topology returns how a merged list is shared out among field managers.
func topology(s, next Schema, touched bool) (listType *string, keys []string) {
	item, whole := items(&s), s.XListType == nil || *s.XListType == "atomic"
	switch {
	case typeless(item):
		return nil, nil // Neither a set nor a map can hold both scalars and objects.
	case touched && whole && len(next.XListMapKeys) > 0 && !slices.ContainsFunc(next.XListMapKeys, func(key string) bool {
		return !slices.Contains(item.Required, key) || item.Properties[key].Type == ""
	}):
		// Whoever is handed a list as a whole owns none of its items once it is a map.
		return next.XListType, next.XListMapKeys
	}
	return s.XListType, s.XListMapKeys
}

func typeless(s *Schema) bool { return s.Type == "" && preserves(s) }

// loosen leaves each of a node's own constraints only as tight as both schemas have it.
func loosen(s *Schema, next Schema) {
	s.Nullable = s.Nullable || next.Nullable
	if len(next.Enum) == 0 {
		s.Enum = nil
	}
	for _, value := range next.Enum {
		if len(s.Enum) > 0 && !slices.ContainsFunc(s.Enum, func(own apiextensionsv1.JSON) bool { return string(own.Raw) == string(value.Raw) }) {
			s.Enum = append(slices.Clip(s.Enum), value)
		}
	}
	s.ExclusiveMinimum, s.ExclusiveMaximum = s.ExclusiveMinimum && next.ExclusiveMinimum, s.ExclusiveMaximum && next.ExclusiveMaximum
	s.Minimum, s.Maximum = looser(s.Minimum, next.Minimum, false), looser(s.Maximum, next.Maximum, true)
	s.MinLength, s.MaxLength = looser(s.MinLength, next.MinLength, false), looser(s.MaxLength, next.MaxLength, true)
	s.MinItems, s.MaxItems = looser(s.MinItems, next.MinItems, false), looser(s.MaxItems, next.MaxItems, true)
	s.MinProperties, s.MaxProperties = looser(s.MinProperties, next.MinProperties, false), looser(s.MaxProperties, next.MaxProperties, true)
	s.Format, s.Pattern, s.MultipleOf = shared(s.Format, next.Format), shared(s.Pattern, next.Pattern), shared(s.MultipleOf, next.MultipleOf)
	s.OneOf, s.AnyOf, s.AllOf, s.Not = shared(s.OneOf, next.OneOf), shared(s.AnyOf, next.AnyOf), shared(s.AllOf, next.AllOf), shared(s.Not, next.Not)
}

func looser[T int64 | float64](a, b *T, upper bool) *T {
	switch {
	case a == nil || b == nil:
		return nil
	case upper:
		return new(max(*a, *b))
	}
	return new(min(*a, *b))
}

func shared[T any](a, b T) (none T) {
	if reflect.DeepEqual(a, b) {
		return a
	}
	return none
}

// waiting returns a new field without its defaults, whatever relies on them, and the
// rules that would keep a copy from following its original. A list's keys need theirs.
func waiting(s Schema, keys []string) Schema {
	relies := defaultsIn(s)
	s.Default = nil
	s.Required = slices.DeleteFunc(slices.Clone(s.Required), func(name string) bool {
		return s.Properties[name].Default != nil && !slices.Contains(keys, name)
	})
	s.XValidations = slices.DeleteFunc(slices.Clone(s.XValidations), func(rule apiextensionsv1.ValidationRule) bool { return relies || transitional(rule) })
	own := s
	return mapChildren(fieldpath.Root, s, func(path fieldpath.Path, child Schema) Schema {
		if slices.ContainsFunc(keys, func(key string) bool { return fieldpath.Root.Child(key) == path }) {
			return child
		}
		return waiting(child, own.XListMapKeys)
	})
}

// defaultsIn reports whether any field beneath s has a default.
func defaultsIn(s Schema) (found bool) {
	mapChildren(fieldpath.Root, s, func(_ fieldpath.Path, child Schema) Schema {
		found = found || child.Default != nil || defaultsIn(child)
		return child
	})
	return found
}
