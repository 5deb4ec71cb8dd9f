// Package shape works out what a schema can hold, and makes the schemas that stand
// in for a revision's own while objects are on their way to it. It is pure, and
// changes no schema that it is given.
package shape

import (
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// Schema describes an object, or one of its fields.
type Schema = apiextensionsv1.JSONSchemaProps

// Of returns the schema by which a version of a CRD prunes its objects.
func Of(spec *apiextensionsv1.CustomResourceDefinitionSpec, version string) Schema {
	i := slices.IndexFunc(spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == version })
	if i < 0 || spec.PreserveUnknownFields || spec.Versions[i].Schema == nil || spec.Versions[i].Schema.OpenAPIV3Schema == nil {
		return Schema{Type: "object", XPreserveUnknownFields: new(true)}
	}
	return *spec.Versions[i].Schema.OpenAPIV3Schema
}

// Map returns spec with the schema of each version passed through change.
func Map(spec apiextensionsv1.CustomResourceDefinitionSpec, change func(version string, s Schema) Schema) apiextensionsv1.CustomResourceDefinitionSpec {
	spec.Versions = slices.Clone(spec.Versions)
	for i, v := range spec.Versions {
		if v.Schema != nil && v.Schema.OpenAPIV3Schema != nil {
			spec.Versions[i].Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: new(change(v.Name, *v.Schema.OpenAPIV3Schema))}
		}
	}
	return spec
}

func preserves(s *Schema) bool { return s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields }

// values returns the schema of a map's values, or nil if s is no such map.
func values(s *Schema) *Schema {
	if s.AdditionalProperties == nil {
		return nil
	}
	return s.AdditionalProperties.Schema
}

// items returns the schema of a list's items, or nil if s is no list.
func items(s *Schema) *Schema {
	if s.Items == nil {
		return nil
	}
	return s.Items.Schema
}

// implicit reports whether the server keeps a field whatever the schema says.
func implicit(path fieldpath.Path, parent *Schema, name string) bool {
	return (path == fieldpath.Root || parent.XEmbeddedResource) && (name == "apiVersion" || name == "kind" || name == "metadata")
}

// The setters replace what they would otherwise write through, since schemas are shared.

func setProperty(s *Schema, name string, property Schema) {
	properties := make(map[string]Schema, len(s.Properties)+1)
	maps.Copy(properties, s.Properties)
	properties[name] = property
	s.Properties = properties
}

func setValues(s *Schema, value Schema) {
	s.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: &value}
}

func setItems(s *Schema, item Schema) {
	s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &item}
}

// mapChildren returns s with each schema directly beneath it passed through change.
func mapChildren(path fieldpath.Path, s Schema, change func(fieldpath.Path, Schema) Schema) Schema {
	s.Properties = maps.Clone(s.Properties)
	for name, property := range s.Properties {
		s.Properties[name] = change(path.Child(name), property)
	}
	if value := values(&s); value != nil {
		setValues(&s, change(path.Each(), *value))
	}
	if item := items(&s); item != nil {
		setItems(&s, change(path.Each(), *item))
	}
	return s
}

// Field returns the schema and the path of an object's field. The schema is empty
// where the field is free-form.
func Field(path fieldpath.Path, s *Schema, key string) (fieldpath.Path, *Schema) {
	if property, named := s.Properties[key]; named {
		return path.Child(key), &property
	}
	if value := values(s); value != nil {
		return path.Each(), value
	}
	return path.Each(), &Schema{}
}

// Item is like Field, for the items of a list.
func Item(s *Schema) *Schema {
	if item := items(s); item != nil {
		return item
	}
	return &Schema{}
}
