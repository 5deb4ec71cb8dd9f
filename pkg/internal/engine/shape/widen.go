package shape

import (
	"slices"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// Spare picks the fields that may be lost. A nil Spare picks none.
type Spare func(fieldpath.Path) bool

// Widen returns own with room for all that donor can hold, but for the spare fields.
func Widen(own, donor Schema, spare Spare) Schema {
	w := widener{spare: spare}
	return w.widen(fieldpath.Root, own, donor)
}

// Dropped returns the places at which to prunes something that from can hold, but
// for the spare ones. They are written as a DataLoss finding has them.
func Dropped(from, to Schema, spare Spare) []fieldpath.Path {
	w := widener{spare: spare}
	w.widen(fieldpath.Root, to, from)
	slices.Sort(w.lent)
	return slices.Compact(w.lent)
}

// widener follows the server's rules of pruning.
type widener struct {
	spare Spare
	// lent has the places at which room was made.
	lent []fieldpath.Path
	// keys are those of the list whose item is being widened, and may not be null.
	keys []string
}

// anything is what a node that preserves unknown fields allows of each.
var anything = Schema{XPreserveUnknownFields: new(true)}

func (w *widener) lend(path fieldpath.Path) bool {
	if w.spare != nil && w.spare(path) {
		return false
	}
	w.lent = append(w.lent, path)
	return true
}

func (w *widener) widen(path fieldpath.Path, own, donor Schema) Schema {
	keys := w.keys
	w.keys = nil
	untyped := donor.Type == "" && preserves(&donor)
	switch {
	case own.Type == "object" && (donor.Type == "object" || untyped):
		return w.object(path, own, donor, keys)
	case items(&own) != nil && (items(&donor) != nil || untyped):
		return w.list(path, own, donor)
	case own.Type == "" && preserves(&own) && len(own.Properties) > 0:
		return w.object(path, own, donor, keys)
	case own.Type != donor.Type && !own.XIntOrString && holdsFields(&donor):
		// The value is invalid under its new type, but need not be emptied as well.
		w.preserve(path, &own)
	}
	return own
}

func holdsFields(s *Schema) bool {
	return s.Type == "object" || items(s) != nil && holdsFields(items(s))
}

func (w *widener) preserve(path fieldpath.Path, own *Schema) {
	if !preserves(own) && w.lend(path) {
		own.XPreserveUnknownFields = new(true)
	}
}

// child widens a schema beneath another, and reports whether that changed it.
func (w *widener) child(path fieldpath.Path, own, donor Schema, mayBeNull bool) (Schema, bool) {
	before := len(w.lent)
	if mayBeNull && donor.Nullable && !own.Nullable && w.lend(path) {
		own.Nullable = true
	}
	own = w.widen(path, own, donor)
	return own, len(w.lent) > before
}

func (w *widener) list(path fieldpath.Path, own, donor Schema) Schema {
	item, given := *items(&own), anything
	if items(&donor) != nil {
		given = *items(&donor)
	}
	// A list that preserves unknown fields does so in its items.
	if preserves(&donor) {
		if donor.Type == "array" && !preserves(&item) {
			w.preserve(path, &own)
		}
		given.XPreserveUnknownFields = new(true)
	}
	if preserves(&own) {
		item.XPreserveUnknownFields = new(true)
	}
	w.keys = own.XListMapKeys
	if wider, changed := w.child(path.Each(), item, given, false); changed {
		setItems(&own, wider)
	}
	return own
}

func (w *widener) object(path fieldpath.Path, own, donor Schema, keys []string) Schema {
	// rest is what the donor allows of a field that it does not name.
	rest := values(&donor)
	if preserves(&donor) || donor.AdditionalProperties != nil && rest == nil && donor.AdditionalProperties.Allows {
		rest = &anything
	}
	intoValues := func(path fieldpath.Path, given Schema) {
		if wider, changed := w.child(path, *values(&own), given, true); changed {
			setValues(&own, wider)
		}
	}

	for name, property := range own.Properties {
		given, named := donor.Properties[name]
		if !named && rest != nil {
			given, named = *rest, true
		}
		if named && !implicit(path, &own, name) {
			if wider, changed := w.child(path.Child(name), property, given, !slices.Contains(keys, name)); changed {
				setProperty(&own, name, wider)
			}
		}
	}
	for name, given := range donor.Properties {
		switch _, named := own.Properties[name]; {
		case named, implicit(path, &own, name):
		case values(&own) != nil:
			intoValues(path.Child(name), given)
		case own.AdditionalProperties != nil, preserves(&own):
		case w.lend(path.Child(name)):
			setProperty(&own, name, bare(path, given))
		}
	}
	switch {
	case rest != nil && values(&own) != nil:
		intoValues(path.Each(), *rest)
	case rest != nil && own.AdditionalProperties == nil, donor.XEmbeddedResource && !own.XEmbeddedResource:
		w.preserve(path.Each(), &own)
	}
	return own
}

// bare strips a borrowed field of what only takes room, or CEL's budget. Its
// default stays, so that a value which the server filled in is still known for one.
func bare(path fieldpath.Path, s Schema) Schema {
	s.Description, s.Example, s.XValidations = "", nil, nil
	return mapChildren(path, s, bare)
}
