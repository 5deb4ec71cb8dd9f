package conversion

import (
	"encoding/json"
	"maps"
	"slices"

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

// item is known by the hash of a field that tells it from the others in its list. One
// that has no such field is known by its index, for as long as the list keeps its length.
type item struct {
	Index int    `json:"index"`
	Of    int    `json:"of"`
	By    string `json:"by,omitempty"`
	Is    string `json:"is,omitempty"`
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

// addressOf returns the address of a location in two forms of one object. Items are
// known by fields that are the same in both.
func addressOf(at Location, before, after Object) address {
	a := make(address, len(at))
	for i, step := range at {
		if a[i].key = step.Key; step.Item {
			was, _ := at[:i+1].get(before)
			list, _ := at[:i].get(after)
			items, _ := list.([]any)
			a[i].item = identify(items, step.Index, was)
		}
	}
	return a
}

func identify(items []any, index int, was any) *item {
	known := &item{Index: index, Of: len(items)}
	before, _ := was.(Object)
	for _, by := range append([]string{"name"}, slices.Sorted(maps.Keys(before))...) {
		switch value := before[by].(type) {
		case string, int64:
			if slices.Equal(having(items, by, func(other any) bool { return other == value }), []int{index}) {
				known.By, known.Is = by, hash(value, true)
				return known
			}
		}
	}
	return known
}

// having returns the indexes of the items in which a field matches.
func having(items []any, field string, matches func(any) bool) (indexes []int) {
	for i, candidate := range items {
		if fields, _ := candidate.(Object); fields[field] != nil && matches(fields[field]) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// resolve returns where an address leads in an object. ok is false if an item on
// the way is gone.
func (a address) resolve(obj Object) (at Location, ok bool) {
	for _, h := range a {
		step := Step{Key: h.key, Item: h.item != nil}
		if step.Item {
			list, _ := at.get(obj)
			items, _ := list.([]any)
			if step.Index, ok = h.item.find(items); !ok {
				return nil, false
			}
		}
		at = at.then(step)
	}
	return at, true
}

func (it *item) find(items []any) (index int, ok bool) {
	if it.By == "" {
		return it.Index, it.Of == len(items)
	}
	matches := func(value any) bool { return hash(value, true) == it.Is }
	if it.Index < len(items) && having(items[it.Index:it.Index+1], it.By, matches) != nil {
		return it.Index, true
	}
	if found := having(items, it.By, matches); len(found) == 1 {
		return found[0], true
	}
	return 0, false
}

// certain reports whether an address that resolves is sure to lead to the same item.
func (a address) certain() bool {
	return !slices.ContainsFunc(a, func(h hop) bool { return h.item != nil && h.item.By == "" })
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
