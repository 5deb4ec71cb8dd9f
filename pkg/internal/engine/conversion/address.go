package conversion

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// address is a location as it is stored. It still finds an item once its list has
// been reordered, or has grown.
type address []hop

// hop is a key, which is stored as a string, or an item.
type hop struct {
	key  string
	item *item
}

// item is known by the hash of some of its fields: the list's keys, or else its name,
// or else all that the conversion leaves alone.
type item struct {
	Index int      `json:"index"`
	Of    int      `json:"of"`
	By    []string `json:"by,omitempty"`
	Is    string   `json:"is"`
}

func (h hop) MarshalJSON() ([]byte, error) {
	if h.item != nil {
		return json.Marshal(h.item)
	}
	return json.Marshal(h.key)
}

func (h *hop) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		return json.Unmarshal(data, &h.item)
	}
	return json.Unmarshal(data, &h.key)
}

// addressOf returns the address of a location that holds in two forms of one object.
func addressOf(at Location, before, after Object, s shape.Schema) address {
	a := make(address, len(at))
	for i, step := range at {
		if a[i].key = step.Key; step.Item {
			var keys []string
			if list := shape.At(s, at[:i].path()); list != nil {
				keys = list.XListMapKeys
			}
			a[i].item = identify(at[:i].items(before), at[:i].items(after), step.Index, keys)
		}
	}
	return a
}

func identify(before, after []any, index int, keys []string) *item {
	if index >= len(before) {
		// The item is itself a win, and has been taken out: only its place is known.
		return &item{Index: index, Of: index + 1, Is: fingerprint(nil, nil)}
	}
	was, _ := before[index].(Object)
	for _, by := range [][]string{keys, {"name"}} {
		known := &item{index, len(before), by, fingerprint(was, by)}
		if len(by) > 0 && was[by[0]] != nil && len(known.matches(before)) == 1 && len(known.matches(after)) == 1 {
			return known
		}
	}
	var by []string
	if len(after) == len(before) {
		is, _ := after[index].(Object)
		by = slices.DeleteFunc(slices.Sorted(maps.Keys(was)), func(field string) bool { return !equal(was[field], is[field]) })
	}
	return &item{index, len(before), by, fingerprint(was, by)}
}

func fingerprint(candidate any, by []string) string {
	fields, _ := candidate.(Object)
	values := make([]any, len(by))
	for i, field := range by {
		values[i] = fields[field]
	}
	return hash(values, true)
}

func (it *item) matches(items []any) (indexes []int) {
	for i, candidate := range items {
		if fingerprint(candidate, it.By) == it.Is {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// confidence is how sure it is that an address has led to the same item.
type confidence int

const (
	// gone says that it leads nowhere.
	gone confidence = iota
	// guessed items are at their old index in a list of the old length, and have changed.
	guessed
	// alike items are there too, and others look the same.
	alike
	certain
)

// resolve returns where an address leads in an object, or nil.
func (a address) resolve(obj Object) (at Location, sure confidence) {
	sure = certain
	for _, h := range a {
		step := Step{Key: h.key, Item: h.item != nil}
		if step.Item {
			index, found := h.item.find(at.items(obj))
			if found == gone {
				return nil, gone
			}
			step.Index, sure = index, min(sure, found)
		}
		at = at.then(step)
	}
	return at, sure
}

func (it *item) find(items []any) (index int, sure confidence) {
	switch found := it.matches(items); {
	case len(found) == 1 && (len(it.By) > 0 || it.Of == 1):
		return found[0], certain
	case it.Of != len(items):
		return 0, gone
	case slices.Contains(found, it.Index):
		return it.Index, alike
	}
	return it.Index, guessed
}

func (a address) path() fieldpath.Path {
	at := make(Location, len(a))
	for i, h := range a {
		at[i] = Step{Key: h.key, Item: h.item != nil}
	}
	return at.path()
}

// valid reports whether a is one that could have been written. Anyone who may edit
// an object may edit its annotation.
func (a address) valid() bool {
	if len(a) == 0 || a[0].item != nil || slices.ContainsFunc(a, func(h hop) bool { return h.item != nil && (h.item.Index < 0 || h.item.Index >= h.item.Of) }) {
		return false
	}
	_, err := parsePath(string(a.path()))
	return err == nil
}

// takes reports whether the field at a valid address could hold a saved value, if there
// is one. Labels and annotations hold only strings.
func (a address) takes(value json.RawMessage) bool {
	return a[0].key != "metadata" || len(value) == 0 || value[0] == '"'
}
