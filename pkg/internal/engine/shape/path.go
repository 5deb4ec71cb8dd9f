package shape

import (
	"reflect"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// At returns the schema of the field at path, which is empty where that is
// free-form, or nil if s prunes the field.
func At(s Schema, path fieldpath.Path) *Schema {
	node, _ := follow(s, path)
	return node
}

// Lacking returns the topmost field on the way to path that s prunes, or "" if s
// holds all of them.
func Lacking(s Schema, path fieldpath.Path) fieldpath.Path {
	if node, depth := follow(s, path); node == nil {
		return fieldpath.Join(path.Segments()[:depth+1])
	}
	return ""
}

// follow returns the schema at path, or else how many segments lead somewhere.
func follow(s Schema, path fieldpath.Path) (node *Schema, depth int) {
	node = &s
	for depth, segment := range path.Segments() {
		property, named := node.Properties[segment.Key]
		switch {
		case !segment.Each && segment.Key == "metadata" && (depth == 0 || node.XEmbeddedResource):
			return &Schema{}, 0
		case named && !segment.Each:
			node = &property
		case values(node) != nil:
			node = values(node)
		case items(node) != nil && segment.Each:
			item := *items(node)
			if preserves(node) {
				item.XPreserveUnknownFields = new(true)
			}
			node = &item
		case preserves(node), node.AdditionalProperties != nil && node.AdditionalProperties.Allows:
			return &Schema{}, 0
		default:
			return nil, depth
		}
	}
	return node, 0
}

// Differ reports whether two schemas disagree on any of these fields.
func Differ(a, b Schema, paths []fieldpath.Path) bool {
	for _, path := range paths {
		if x, y := At(a, path), At(b, path); (x == nil) != (y == nil) || x != nil && !reflect.DeepEqual(Unworded(*x), Unworded(*y)) {
			return true
		}
	}
	return false
}

// Unworded returns s without the parts that are only for people to read.
func Unworded(s Schema) Schema {
	var visit func(fieldpath.Path, Schema) Schema
	visit = func(path fieldpath.Path, s Schema) Schema {
		s.Description, s.Title, s.Example, s.ExternalDocs = "", "", nil, nil
		return mapChildren(path, s, visit)
	}
	return visit(fieldpath.Root, s)
}
