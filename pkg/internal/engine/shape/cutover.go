package shape

import (
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// Undefault returns s without the defaults of the fields that leave, and without those
// that final changes. changed says that there are any of the latter.
func Undefault(s, final Schema, leaving []fieldpath.Path) (_ Schema, changed bool) {
	var visit func(path fieldpath.Path, s Schema, keys []string) Schema
	visit = func(path fieldpath.Path, s Schema, keys []string) Schema {
		own := s
		s = mapChildren(path, s, func(at fieldpath.Path, child Schema) Schema {
			child = visit(at, child, own.XListMapKeys)
			if child.Default == nil || slices.ContainsFunc(keys, func(key string) bool { return path.Child(key) == at }) {
				return child
			}
			next := At(final, at)
			differs := next != nil && !reflect.DeepEqual(child.Default, next.Default)
			if changed = changed || differs; differs || slices.Contains(leaving, at) {
				child.Default = nil
			}
			return child
		})
		s.Required = slices.DeleteFunc(slices.Clone(s.Required), func(name string) bool {
			return own.Properties[name].Default != nil && s.Properties[name].Default == nil
		})
		return s
	}
	return visit(fieldpath.Root, s, nil), changed
}

// Yield returns s without what would keep an object that is still in the old shape
// from being converted: a rule against changing a touched field, or its new type.
// live is the schema that the object was written under.
func Yield(s, live Schema, touched []fieldpath.Path) Schema {
	var visit func(path fieldpath.Path, s Schema) (_ Schema, untyped bool)
	visit = func(path fieldpath.Path, s Schema) (_ Schema, untyped bool) {
		var changes unrest
		for _, field := range touched {
			changes.note(path, field)
		}
		if !changes.any() {
			return s, false
		}
		if was := At(live, path); changes.here && was != nil && typeless(was) && (s.Type != "" || s.XIntOrString) {
			return *was, true
		}
		s = mapChildren(path, s, func(at fieldpath.Path, child Schema) Schema {
			child, beneath := visit(at, child)
			untyped = untyped || beneath
			return child
		})
		s.XValidations = slices.DeleteFunc(slices.Clone(s.XValidations), func(rule apiextensionsv1.ValidationRule) bool {
			return untyped || transitional(rule) && changes.trips(rule)
		})
		if untyped {
			s.OneOf, s.AnyOf, s.AllOf, s.Not = nil, nil, nil, nil
		}
		if untyped && items(&s) != nil && typeless(items(&s)) {
			s.XListType, s.XListMapKeys = nil, nil
		}
		return s, untyped
	}
	s, _ = visit(fieldpath.Root, s)
	return s
}

// Admit returns s with room for any value at a path that it prunes.
func Admit(s Schema, path fieldpath.Path) Schema {
	lacking := Lacking(s, path).Segments()
	if len(lacking) == 0 || lacking[len(lacking)-1].Each {
		return s
	}
	holder := fieldpath.Join(lacking[:len(lacking)-1])
	var visit func(fieldpath.Path, Schema) Schema
	visit = func(at fieldpath.Path, s Schema) Schema {
		if at == holder && s.Type == "object" {
			setProperty(&s, lacking[len(lacking)-1].Key, anything)
		} else if at.Contains(holder) {
			return mapChildren(at, s, visit)
		}
		return s
	}
	return visit(fieldpath.Root, s)
}

// RenamedKey returns a field among those that leave which is a key of a list that
// stays, or "". No schema can hold such a list in both shapes.
func RenamedKey(s, final Schema, leaving []fieldpath.Path) fieldpath.Path {
	for _, path := range leaving {
		if segments := path.Segments(); len(segments) > 2 {
			at := fieldpath.Join(segments[:len(segments)-2])
			if list := At(s, at); list != nil && At(final, at) != nil && slices.Contains(list.XListMapKeys, segments[len(segments)-1].Key) {
				return path
			}
		}
	}
	return ""
}
