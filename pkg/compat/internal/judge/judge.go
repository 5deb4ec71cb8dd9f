// Package judge puts an object through one version of a CRD with the API server's
// own code, and reports the outcome without any of the object's values.
package judge

import (
	"fmt"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// Object is the content of a custom resource, as decoded from JSON.
type Object = map[string]any

// Version is one version of a CRD. It is safe for concurrent use, and changes no
// object that it is given.
type Version struct {
	apiVersion   string
	prunes       bool
	subresources apiextensionsv1.CustomResourceSubresources
	structural   *structuralschema.Structural
	// validators is lazy because compiling CEL costs far more than all the rest.
	validators func() (*validators, error)
	// mergeType is how the field manager reads objects, which few have to be asked.
	mergeType func() (typed.ParseableType, error)
	words     func() sets.Set[string]
}

// New prepares a version of crd. It fails on a schema that is not structural.
func New(crd *apiextensionsv1.CustomResourceDefinition, version *apiextensionsv1.CustomResourceDefinitionVersion) (*Version, error) {
	props := &apiextensions.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
	if version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
		props = &apiextensions.JSONSchemaProps{}
		err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(version.Schema.OpenAPIV3Schema, props, nil)
		if err != nil {
			return nil, fmt.Errorf("reading the schema of %s: %w", version.Name, err)
		}
	}
	structural, err := structuralschema.NewStructural(props)
	if err != nil {
		return nil, fmt.Errorf("the schema of %s is not structural: %w", version.Name, err)
	}
	if errs := structuralschema.ValidateStructural(nil, structural); len(errs) > 0 {
		return nil, fmt.Errorf("the schema of %s is not structural: %s: %s", version.Name, errs[0].Field, errs[0].Detail)
	}
	// Converting has decoded the defaults anew, so crd is not touched.
	if err := defaulting.PruneDefaults(structural); err != nil {
		return nil, fmt.Errorf("reading the defaults of %s: %w", version.Name, err)
	}
	rules := labelRules(structural)
	v := &Version{
		apiVersion: crd.Spec.Group + "/" + version.Name,
		prunes:     !crd.Spec.PreserveUnknownFields,
		structural: structural,
		words:      sync.OnceValue(func() sets.Set[string] { return noteWords(structural, sets.New[string]()) }),
		validators: sync.OnceValues(func() (*validators, error) { return newValidators(props, structural, rules) }),
		mergeType:  sync.OnceValues(func() (typed.ParseableType, error) { return newMergeType(structural, crd.Spec.PreserveUnknownFields) }),
	}
	if version.Subresources != nil {
		v.subresources = *version.Subresources
	}
	return v, nil
}

// Unknown stands for a version whose schema cannot be used: it keeps and accepts
// everything.
func Unknown(group, name string) *Version {
	return &Version{
		apiVersion: group + "/" + name,
		structural: &structuralschema.Structural{},
		validators: func() (*validators, error) { return &validators{}, nil },
		mergeType:  func() (typed.ParseableType, error) { return typed.DeducedParseableType, nil },
	}
}

// View returns a copy of obj as it reads through v when there is no conversion
// webhook: renamed and pruned.
func (v *Version) View(obj Object) Object {
	obj = runtime.DeepCopyJSON(obj)
	obj["apiVersion"] = v.apiVersion
	if v.prunes {
		pruning.Prune(obj, v.structural, true)
		defaulting.PruneNonNullableNullsWithoutDefaults(obj, v.structural)
	}
	return obj
}

// Decoded is an object after pruning and defaulting.
type Decoded struct {
	// Content is what the server would store.
	Content Object
	version *Version
	// malformed is the field of an embedded resource that the server cannot decode.
	malformed []Fault
}

// Decode does to a copy of obj what the server does to the body of a request.
func (v *Version) Decode(obj Object) Decoded {
	d := Decoded{version: v, Content: v.View(obj)}
	if err := objectmeta.Coerce(nil, d.Content, v.structural, false, false); err != nil {
		path, _ := locate(err.Field, v.structural, d.Content)
		d.malformed = []Fault{{Path: path, Reason: notAResource}}
	}
	defaulting.Default(d.Content, v.structural)
	return d
}
