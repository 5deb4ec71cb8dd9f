package conversion

import (
	"encoding/json"
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// form is a schema, ready for the API server's own code.
type form struct {
	shape.Schema
	structural *structuralschema.Structural
	// former has defaults that it has lost.
	former map[fieldpath.Path]json.RawMessage
}

func newForm(s shape.Schema) (form, error) {
	var internal apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&s, &internal, nil); err != nil {
		return form{}, fmt.Errorf("reading the schema: %w", err)
	}
	structural, err := structuralschema.NewStructural(&internal)
	if err == nil {
		err = defaulting.PruneDefaults(structural)
	}
	if err != nil {
		return form{}, fmt.Errorf("the schema is not structural: %w", err)
	}
	return form{Schema: s, structural: structural}, nil
}

// defaulted returns a copy of obj as a server would read it back.
func (f form) defaulted(obj Object) Object {
	obj = runtime.DeepCopyJSON(obj)
	defaulting.Default(obj, f.structural)
	return obj
}

// pruned returns the locations that a server would take out of obj.
func (f form) pruned(obj Object) (lost []Location) {
	kept := runtime.DeepCopyJSON(obj)
	pruning.Prune(kept, f.structural, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(kept, f.structural)
	for _, d := range diff(obj, kept, func(Location) bool { return true }) {
		lost = append(lost, d.at)
	}
	return lost
}

func (f form) holds(at Location) bool { return shape.At(f.Schema, at.path()) != nil }

// isDefault reports whether a value is what the server fills in at a location.
func (f form) isDefault(at Location, value any) bool {
	if raw, had := f.former[at.path()]; had && equal(value, decode(raw)) {
		return true
	}
	s := f.structural
	for _, step := range at {
		property, named := s.Properties[step.Key]
		switch {
		case step.Item:
			s = s.Items
		case named:
			s = &property
		case s.AdditionalProperties != nil:
			s = s.AdditionalProperties.Structural
		default:
			return false
		}
		if s == nil {
			return false
		}
	}
	if s.Default.Object == nil {
		return false
	}
	filled := runtime.DeepCopyJSONValue(s.Default.Object)
	defaulting.Default(filled, s)
	return equal(value, filled)
}
