package conversion

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// Object is the content of a custom resource, as decoded from JSON.
type Object = map[string]any

// Location is the place of one value in one object. It may hold users' map keys,
// so no message shows it.
type Location []Step

// Step leads to a map's entry, or to a list's item.
type Step struct {
	Key   string
	Index int
	Item  bool
}

func (l Location) then(step Step) Location { return append(slices.Clip(l), step) }

func (l Location) parent() Location { return l[:len(l)-1] }

func (l Location) contains(other Location) bool {
	return len(l) <= len(other) && slices.Equal(l, other[:len(l)])
}

func (l Location) overlaps(other Location) bool { return l.contains(other) || other.contains(l) }

func (l Location) inStatus() bool { return l[0].Key == "status" }

// path is the pattern that l is an instance of.
func (l Location) path() fieldpath.Path {
	segments := make([]fieldpath.Segment, len(l))
	for i, step := range l {
		segments[i] = fieldpath.Segment{Key: step.Key, Each: step.Item}
	}
	return fieldpath.Join(segments)
}

func (l Location) get(node any) (any, bool) {
	for _, step := range l {
		list, _ := node.([]any)
		fields, _ := node.(Object)
		found := step.Index < len(list)
		if !step.Item {
			node, found = fields[step.Key]
		} else if found {
			node = list[step.Index]
		}
		if !found {
			return nil, false
		}
	}
	return node, true
}

// items returns the list at l, or nil.
func (l Location) items(obj Object) []any {
	value, _ := l.get(obj)
	list, _ := value.([]any)
	return list
}

// standing reports whether the map that would hold the value at l is there.
func (l Location) standing(obj Object) bool {
	_, held := l.parent().get(obj)
	return held || l[0].Key == "metadata"
}

// set puts a copy of value at l, making the maps and lists on the way. It changes
// nothing, and returns false, if something else is in their place.
func (l Location) set(obj Object, value any) bool {
	_, ok := l.put(obj, runtime.DeepCopyJSONValue(value))
	return ok
}

func (l Location) put(node, value any) (_ any, ok bool) {
	if len(l) == 0 {
		return value, true
	}
	step, rest := l[0], l[1:]
	if !step.Item {
		fields, isMap := node.(Object)
		if node == nil {
			fields, isMap = Object{}, true
		}
		if value, ok = rest.put(fields[step.Key], value); !ok || !isMap {
			return nil, false
		}
		fields[step.Key] = value
		return fields, true
	}
	list, isList := node.([]any)
	if !isList && node != nil {
		return nil, false
	}
	// Items keep their places, so that a second rule can add to the same ones.
	for len(rest) > 0 && len(list) < step.Index {
		list = append(list, Object{})
	}
	if step.Index >= len(list) {
		step.Index, list = len(list), append(list, nil)
	}
	if value, ok = rest.put(list[step.Index], value); ok {
		list[step.Index] = value
	}
	return list, ok
}

// remove takes out the value at l, if there is one. Later items of a list move up.
func (l Location) remove(obj Object) {
	if _, found := l.get(obj); !found {
		return
	}
	holder, _ := l.parent().get(obj)
	if last := l[len(l)-1]; last.Item {
		l.parent().put(obj, slices.Delete(holder.([]any), last.Index, last.Index+1))
	} else {
		delete(holder.(Object), last.Key)
	}
}

// find returns the locations at which a path is set, in order.
func find(obj Object, segments []fieldpath.Segment) []Location {
	found := []Location{nil}
	for _, segment := range segments {
		var next []Location
		for _, at := range found {
			node, _ := at.get(obj)
			for _, step := range steps(node, segment) {
				next = append(next, at.then(step))
			}
		}
		found = next
	}
	return found
}

func steps(node any, segment fieldpath.Segment) (all []Step) {
	fields, _ := node.(Object)
	if !segment.Each {
		if _, set := fields[segment.Key]; set {
			return []Step{{Key: segment.Key}}
		}
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		all = append(all, Step{Key: key})
	}
	list, _ := node.([]any)
	for i := range list {
		all = append(all, Step{Index: i, Item: true})
	}
	return all
}

// leaves returns the locations beneath l that hold anything but a map with entries.
func (l Location) leaves(value any) (all []Location) {
	fields, _ := value.(Object)
	if len(fields) == 0 {
		return []Location{l}
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		all = append(all, l.then(Step{Key: key}).leaves(fields[key])...)
	}
	return all
}

// encode writes a value as JSON, with no character made longer than it has to be.
func encode(value any) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Whatever came from JSON goes back to it.
	return bytes.TrimSuffix(encoded.Bytes(), []byte("\n"))
}

// equal compares as JSON does, in which 1 and 1.0 are the same.
func equal(a, b any) bool {
	switch a := a.(type) {
	case Object:
		b, ok := b.(Object)
		return ok && maps.EqualFunc(a, b, equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, equal)
	}
	_, floatA := a.(float64)
	_, floatB := b.(float64)
	return a == b || floatA != floatB && bytes.Equal(encode(a), encode(b))
}
