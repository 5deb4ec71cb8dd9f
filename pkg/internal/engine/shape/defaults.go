package shape

import (
	"bytes"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// KeepDefaults returns next with those defaults of live that it would change or
// remove, and their places, leaving out the spare ones. The server fills defaults
// in as it reads, so an object may show such a value and never have stored it.
func KeepDefaults(next, live Schema, spare Spare) (Schema, []fieldpath.Path) {
	var kept []fieldpath.Path
	var visit func(path fieldpath.Path, next, live Schema) (Schema, bool)
	visit = func(path fieldpath.Path, next, live Schema) (Schema, bool) {
		if next.Type != live.Type || spare != nil && spare(path) {
			return next, false
		}
		if live.Default != nil && (next.Default == nil || !bytes.Equal(live.Default.Raw, next.Default.Raw)) {
			kept = append(kept, path)
			// The old default may not be valid under the new constraints, so the old ones stay with it.
			return (&widener{}).widen(path, live, next), true
		}
		before := len(kept)
		for name, property := range next.Properties {
			if was, ok := live.Properties[name]; ok {
				if property, changed := visit(path.Child(name), property, was); changed {
					setProperty(&next, name, property)
				}
			}
		}
		if values(&next) != nil && values(&live) != nil {
			if value, changed := visit(path.Each(), *values(&next), *values(&live)); changed {
				setValues(&next, value)
			}
		}
		if items(&next) != nil && items(&live) != nil {
			if item, changed := visit(path.Each(), *items(&next), *items(&live)); changed {
				setItems(&next, item)
			}
		}
		return next, len(kept) > before
	}
	next, _ = visit(fieldpath.Root, next, live)
	slices.Sort(kept)
	return next, kept
}
