// Package managed reads and edits managedFields: who owns which part of an object.
package managed

import (
	"fmt"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
)

// Leaf is the smallest part of an object that a field manager can own.
type Leaf struct {
	// Path is as managedFields have it, and Keys has the keys and indexes that lead there.
	Path  fieldpath.Path
	Keys  []string
	Value any
}

// Fields returns what an entry of managedFields owns.
func Fields(entry metav1.ManagedFieldsEntry) (*fieldpath.Set, error) {
	owned := fieldpath.NewSet()
	// The parser's words are left out: paths hold the keys of lists and maps.
	if entry.FieldsV1 != nil && owned.FromJSON(entry.FieldsV1.GetRawReader()) != nil {
		return nil, fmt.Errorf("the managedFields of %s cannot be read", entry.Manager)
	}
	return owned, nil
}

// Encode is the reverse of Fields.
func Encode(owned *fieldpath.Set) *metav1.FieldsV1 {
	encoded, _ := owned.ToJSON() // Its paths all came from JSON.
	return metav1.NewFieldsV1(string(encoded))
}

// SameManager reports whether the server takes two entries for one manager's.
func SameManager(a, b metav1.ManagedFieldsEntry) bool {
	return a.Manager == b.Manager && a.Operation == b.Operation && a.Subresource == b.Subresource
}

// Inherit returns owned without the fields that are gone, and with those of the
// fresh ones that can only have come from fields of its own.
func Inherit(owned *fieldpath.Set, gone, fresh []Leaf) *fieldpath.Set {
	lost, gained := fieldpath.NewSet(), fieldpath.NewSet()
	for _, old := range gone {
		lost.Insert(old.Path)
	}
	for _, heir := range fresh {
		if slices.ContainsFunc(origins(heir, gone), func(old Leaf) bool { return !owned.Has(old.Path) }) {
			continue
		}
		gained.Insert(heir.Path)
		// An item leaves its list only with the manager that is listed for the item itself.
		for i, element := range heir.Path {
			if element.Key != nil {
				gained.Insert(heir.Path[:i+1])
			}
		}
	}
	return owned.Difference(lost).Union(gained)
}

// origins returns the likeliest sources of a field: those with its value if there
// are any, and of them the nearest.
func origins(heir Leaf, gone []Leaf) []Leaf {
	var best []Leaf
	highest := -1
	for _, old := range gone {
		score := 0
		for score < min(len(old.Path), len(heir.Path)) && old.Path[score].Equals(heir.Path[score]) {
			score++
		}
		if shape.Equivalent(old.Value, heir.Value) {
			score += 2 * len(heir.Path)
		}
		// A field that has only moved keeps its name.
		if old.Path[len(old.Path)-1].Equals(heir.Path[len(heir.Path)-1]) {
			score += len(heir.Path)
		}
		if score > highest {
			best, highest = nil, score
		}
		if score == highest {
			best = append(best, old)
		}
	}
	return best
}

// Leaves returns those of an object's content, labels and annotations.
func Leaves(obj map[string]any, s shape.Schema) []Leaf {
	var leaves []Leaf
	var walk func(Leaf, *shape.Schema)
	walk = func(at Leaf, s *shape.Schema) {
		below := func(element fieldpath.PathElement, key string, content any) Leaf {
			return Leaf{append(slices.Clip(at.Path), element), append(slices.Clip(at.Keys), key), content}
		}
		fields, isMap := at.Value.(map[string]any)
		items, isList := at.Value.([]any)
		switch listType := ptr.Deref(s.XListType, "atomic"); {
		case isMap && len(fields) > 0 && ptr.Deref(s.XMapType, "") != "atomic":
			for name, field := range fields {
				if _, child := shape.Field("", s, name); ownable(at.Keys, name) {
					walk(below(fieldpath.PathElement{FieldName: &name}, name, field), child)
				}
			}
		case isList && len(items) > 0 && listType == "map":
			for i, item := range items {
				walk(below(fieldpath.PathElement{Key: keyOf(item, s.XListMapKeys)}, strconv.Itoa(i), item), shape.Item(s))
			}
		case isList && len(items) > 0 && listType == "set":
			for i, item := range items {
				leaves = append(leaves, below(fieldpath.PathElement{Value: new(value.NewValueInterface(item))}, strconv.Itoa(i), item))
			}
		default:
			leaves = append(leaves, at)
		}
	}
	walk(Leaf{Value: obj}, &s)
	return leaves
}

func ownable(parent []string, name string) bool {
	if len(parent) == 1 && parent[0] == "metadata" {
		return name == "labels" || name == "annotations"
	}
	return len(parent) > 0 || name != "apiVersion"
}

func keyOf(item any, names []string) *value.FieldList {
	fields, _ := item.(map[string]any)
	var key value.FieldList
	for _, name := range names {
		key = append(key, value.Field{Name: name, Value: value.NewValueInterface(fields[name])})
	}
	key.Sort()
	return &key
}
