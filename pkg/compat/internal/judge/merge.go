package judge

import (
	"errors"
	"fmt"
	"slices"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/utils/ptr"
	mergepath "sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	mergeschema "sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

const unmergeable = "server-side apply cannot read the value"

// newMergeType returns the type by which the field manager reads objects.
func newMergeType(structural *structuralschema.Structural, preserveUnknownFields bool) (typed.ParseableType, error) {
	const name = "object"
	s := structural.DeepCopy()
	s.XEmbeddedResource = true
	// The server names these fields in every resource. No CRD changes how metadata is read.
	anything := structuralschema.Structural{Extensions: structuralschema.Extensions{XPreserveUnknownFields: true}}
	visitor := structuralschema.Visitor{Structural: func(s *structuralschema.Structural) bool {
		if !s.XEmbeddedResource {
			return false
		}
		if s.Properties == nil {
			s.Properties = map[string]structuralschema.Structural{}
		}
		s.Properties["apiVersion"], s.Properties["kind"], s.Properties["metadata"] = anything, anything, anything
		return true
	}}
	visitor.Visit(s)
	converted, err := schemaconv.ToSchemaFromOpenAPI(map[string]*spec.Schema{name: s.ToKubeOpenAPI()}, preserveUnknownFields)
	if err != nil {
		return typed.ParseableType{}, fmt.Errorf("building the field manager's schema: %w", err)
	}
	parser := &typed.Parser{Schema: mergeschema.Schema{Types: converted.Types}}
	return parser.Type(name), nil
}

func (d Decoded) mergeFaults(server Server) ([]Fault, error) {
	mergeType, err := d.version.mergeType()
	if err != nil {
		return nil, err
	}
	_, err = mergeType.FromUnstructured(d.Content, typed.AllowDuplicates)
	errs, ok := errors.AsType[typed.ValidationErrors](err)
	if err != nil && !ok {
		return nil, errors.New("the field manager fails on an object") // Its words may quote it.
	}
	var faults []Fault
	for _, err := range errs {
		path, _ := locate(err.Path, d.version.structural, d.Content)
		// The place would change with the keys of the lists above it.
		faults = append(faults, Fault{Path: path, Reason: unmergeable, place: string(path)})
	}
	if !server.mergesPartialKeys {
		faults = append(faults, missingKeys(fieldpath.Root, d.Content, d.version.structural)...)
	}
	return faults, nil
}

// missingKeys finds the items of map lists that lack one of their keys, which the
// library has come to accept and older servers do not.
func missingKeys(path fieldpath.Path, node any, s *structuralschema.Structural) (faults []Fault) {
	if s == nil {
		return nil
	}
	switch node := node.(type) {
	case map[string]any:
		for key, child := range node {
			field, at := step(path, s, key)
			faults = append(faults, missingKeys(at, child, field)...)
		}
	case []any:
		for _, item := range node {
			fields, isMap := item.(map[string]any)
			for _, key := range s.XListMapKeys {
				if _, has := fields[key]; isMap && !has {
					at := path.Each().Child(key)
					faults = append(faults, Fault{Path: at, Reason: unmergeable, place: string(at)})
				}
			}
			faults = append(faults, missingKeys(path.Each(), item, s.Items)...)
		}
	}
	return faults
}

// step returns the schema and the path of a field or a map entry.
func step(path fieldpath.Path, s *structuralschema.Structural, key string) (*structuralschema.Structural, fieldpath.Path) {
	field, named := fieldOf(s, key)
	if named {
		return field, path.Child(key)
	}
	return field, path.Each()
}

// itemName is the field manager's name for an item of a set or a map list.
func itemName(item any, list *structuralschema.Structural) string {
	fields, isMap := item.(map[string]any)
	if !isMap {
		return mergepath.PathElement{Value: new(value.NewValueInterface(item))}.String()
	}
	var keys value.FieldList
	for _, key := range list.XListMapKeys {
		if v, has := fields[key]; has {
			keys = append(keys, value.Field{Name: key, Value: value.NewValueInterface(v)})
		}
	}
	keys.Sort()
	return mergepath.PathElement{Key: &keys}.String()
}

// hasSetOfNonScalars reports whether a schema has the one kind of field that can be
// valid and still be unreadable to the field manager.
func hasSetOfNonScalars(structural *structuralschema.Structural) (found bool) {
	visitor := structuralschema.Visitor{Structural: func(s *structuralschema.Structural) bool {
		if ptr.Deref(s.XListType, "") == "set" && s.Items != nil {
			found = found || s.Items.Nullable || !slices.Contains([]string{"string", "integer", "number", "boolean"}, s.Items.Type)
		}
		return false
	}}
	visitor.Visit(structural)
	return found
}
