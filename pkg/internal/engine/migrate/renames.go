package migrate

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
)

// leaf is the smallest part of an object that a manager can own.
type leaf struct {
	path  fieldpath.Path
	value any
}

// followRenames gives an entry the fields that a webhook makes of those that it
// owns. The server converts objects and never sets of fields, so the two forms of
// the object are compared.
func (r *run) followRenames(ctx context.Context, views *views, entry *metav1.ManagedFieldsEntry) error {
	var forms [2][]leaf
	for i, version := range []string{VersionOf(*entry), r.Storage} {
		view, err := views.through(ctx, version)
		if err != nil {
			return nil //nolint:nilerr // The dry runs that follow meet the same error, and know which matter.
		}
		forms[i] = leavesOf(view, shape.Of(&r.CRD.Spec, version))
	}
	gone, fresh := lacking(forms[0], forms[1]), lacking(forms[1], forms[0])
	if len(gone) == 0 || entry.FieldsV1 == nil {
		return nil
	}
	var owned fieldpath.Set
	if owned.FromJSON(entry.FieldsV1.GetRawReader()) != nil {
		return objectError{fmt.Errorf("the managedFields of %s cannot be read", entry.Manager)}
	}
	encoded, err := inherit(&owned, gone, fresh).ToJSON()
	if err != nil {
		return objectError{fmt.Errorf("the managedFields of %s cannot be written", entry.Manager)}
	}
	entry.FieldsV1 = metav1.NewFieldsV1(string(encoded))
	return nil
}

// inherit returns owned without the fields that are gone, and with those of the
// fresh ones that can only have come from fields of its own.
func inherit(owned *fieldpath.Set, gone, fresh []leaf) *fieldpath.Set {
	lost, gained := fieldpath.NewSet(), fieldpath.NewSet()
	for _, old := range gone {
		lost.Insert(old.path)
	}
	for _, heir := range fresh {
		if slices.ContainsFunc(origins(heir, gone), func(old leaf) bool { return !owned.Has(old.path) }) {
			continue
		}
		gained.Insert(heir.path)
		// An item leaves its list only with the manager that is listed for the item itself.
		for i, element := range heir.path {
			if element.Key != nil {
				gained.Insert(heir.path[:i+1])
			}
		}
	}
	return owned.Difference(lost).Union(gained)
}

// origins returns the likeliest sources of a field: those with its value if there
// are any, and of them the nearest.
func origins(heir leaf, gone []leaf) []leaf {
	var best []leaf
	highest := -1
	for _, old := range gone {
		score := 0
		for score < min(len(old.path), len(heir.path)) && old.path[score].Equals(heir.path[score]) {
			score++
		}
		if shape.Equivalent(old.value, heir.value) {
			score += 2 * len(heir.path)
		}
		// A field that has only moved keeps its name.
		if old.path[len(old.path)-1].Equals(heir.path[len(heir.path)-1]) {
			score += len(heir.path)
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

// lacking returns those of some that others have no place for.
func lacking(some, others []leaf) []leaf {
	places := fieldpath.NewSet()
	for _, other := range others {
		places.Insert(other.path)
	}
	return slices.DeleteFunc(slices.Clone(some), func(l leaf) bool { return places.Has(l.path) })
}

func leavesOf(obj *unstructured.Unstructured, s shape.Schema) []leaf {
	var leaves []leaf
	var walk func(fieldpath.Path, any, *shape.Schema)
	walk = func(path fieldpath.Path, content any, s *shape.Schema) {
		fields, isMap := content.(map[string]any)
		items, isList := content.([]any)
		switch listType := ptr.Deref(s.XListType, "atomic"); {
		case isMap && len(fields) > 0 && ptr.Deref(s.XMapType, "") != "atomic":
			for name, field := range fields {
				if _, child := shape.Field("", s, name); len(path) > 0 || name != "metadata" && name != "apiVersion" {
					walk(append(slices.Clip(path), fieldpath.PathElement{FieldName: &name}), field, child)
				}
			}
		case isList && len(items) > 0 && listType == "map":
			for _, item := range items {
				walk(append(slices.Clip(path), fieldpath.PathElement{Key: keyOf(item, s.XListMapKeys)}), item, shape.Item(s))
			}
		case isList && len(items) > 0 && listType == "set":
			for _, item := range items {
				leaves = append(leaves, leaf{append(slices.Clip(path), fieldpath.PathElement{Value: new(value.NewValueInterface(item))}), item})
			}
		default:
			leaves = append(leaves, leaf{path, content})
		}
	}
	walk(nil, obj.Object, &s)
	return leaves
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
