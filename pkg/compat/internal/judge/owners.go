package judge

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// owner is an entry of managedFields, or the part of one that lies under some field.
type owner struct {
	manager string
	applies bool
	// fields is in the format FieldsV1: "f:name" is a field, "." is what holds the
	// others, and any other key is an item.
	fields map[string]any
}

func ownersOf(obj Object) []owner {
	found, _, _ := unstructured.NestedFieldNoCopy(obj, "metadata", "managedFields")
	entries, _ := found.([]any)
	var owners []owner
	for _, e := range entries {
		entry, _ := e.(map[string]any)
		o := owner{applies: entry["operation"] == string(metav1.ManagedFieldsOperationApply)}
		o.manager, _ = entry["manager"].(string)
		o.fields, _ = entry["fieldsV1"].(map[string]any)
		owners = append(owners, o)
	}
	return owners
}

// declared reports whether a manifest that was applied to obj sets the field at
// target. Other writes prove nothing, since they come to own the defaults too.
func declared(obj Object, s *structuralschema.Structural, target fieldpath.Path) bool {
	if slices.ContainsFunc(ownersOf(obj), func(o owner) bool { return o.applies && owns(o.fields, s, fieldpath.Root, target) }) {
		return true
	}
	text, _, _ := unstructured.NestedString(obj, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	var manifest any
	return json.Unmarshal([]byte(text), &manifest) == nil && holds(manifest, s, fieldpath.Root, target)
}

// owns reports whether fields, which are those owned at path, include target.
// Whoever owns an atomic value owns all that is in it.
func owns(fields map[string]any, s *structuralschema.Structural, path, target fieldpath.Path) bool {
	if !path.Contains(target) {
		return false
	}
	if path == target || isAtomic(s) {
		return true
	}
	for key, below := range fields {
		below, _ := below.(map[string]any)
		if child, at := ownedStep(path, s, key); key != "." && owns(below, child, at, target) {
			return true
		}
	}
	return false
}

// holds reports whether node, which is the part of a manifest at path, sets target.
func holds(node any, s *structuralschema.Structural, path, target fieldpath.Path) bool {
	if node == nil || !path.Contains(target) {
		return false
	}
	if path == target {
		return true
	}
	switch node := node.(type) {
	case map[string]any:
		for key, value := range node {
			if child, at := step(path, s, key); holds(value, child, at, target) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(node, func(item any) bool { return holds(item, itemsOf(s), path.Each(), target) })
	}
	return false
}

// Contested returns the lists and maps of d that turn atomic while several managers
// own different parts. Each then owns the whole, and an apply replaces all of it.
func (d Decoded) Contested(old func() *Version) []Fault {
	owners := ownersOf(d.Content)
	if !divided(owners) {
		return nil
	}
	return contested(fieldpath.Root, owners, old().structural, d.version.structural)
}

func contested(path fieldpath.Path, owners []owner, was, is *structuralschema.Structural) (faults []Fault) {
	if is == nil || isAtomic(was) || !divided(owners) {
		return nil
	}
	if isAtomic(is) {
		// Any edit of one field of a struct divides it, so that alone does not count.
		if is.Type == "array" || slices.ContainsFunc(owners, func(o owner) bool { return o.applies && o.hasParts() }) {
			faults = append(faults, Fault{Path: path, Reason: "it turns atomic while several field managers own parts of it, so that one's apply would erase the others'"})
		}
		return faults
	}
	below := map[string][]owner{}
	for _, o := range owners {
		for key, fields := range o.fields {
			fields, _ := fields.(map[string]any)
			below[key] = append(below[key], owner{o.manager, o.applies, fields})
		}
	}
	for key, owners := range below {
		wasChild, _ := ownedStep(path, was, key)
		isChild, at := ownedStep(path, is, key)
		faults = append(faults, contested(at, owners, wasChild, isChild)...)
	}
	return faults
}

// divided reports whether two managers own different parts of a value.
func divided(owners []owner) bool {
	return slices.ContainsFunc(owners, func(a owner) bool {
		return a.hasParts() && slices.ContainsFunc(owners, func(b owner) bool {
			return b.hasParts() && a.manager != b.manager && !reflect.DeepEqual(a.fields, b.fields)
		})
	})
}

func (o owner) hasParts() bool {
	_, whole := o.fields["."]
	return len(o.fields) > 1 || len(o.fields) == 1 && !whole
}

// ownedStep is like step, for a key of FieldsV1.
func ownedStep(path fieldpath.Path, s *structuralschema.Structural, key string) (*structuralschema.Structural, fieldpath.Path) {
	if name, isField := strings.CutPrefix(key, "f:"); isField {
		return step(path, s, name)
	}
	return itemsOf(s), path.Each()
}

func isAtomic(s *structuralschema.Structural) bool {
	return s != nil && (s.Type == "array" && ptr.Deref(s.XListType, "atomic") == "atomic" || ptr.Deref(s.XMapType, "") == "atomic")
}
