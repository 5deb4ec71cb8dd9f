package judge

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/crdfleet/crdfleet/pkg/compat/internal/fieldpath"
)

// Fault is one reason for which the server would refuse an object.
type Fault struct {
	Path fieldpath.Path
	// Reason is made of fixed words and the schema's, never the object's.
	Reason string
	// Overflow is set if a number or its limit does not fit the field's type and
	// format. Only recent servers refuse that.
	Overflow bool
}

type validators struct {
	schema validation.SchemaValidator
	rules  *cel.Validator
	// messages holds the text of each rule's failure, to tell it from the errors of
	// evaluation, which may quote the object.
	messages map[string]bool
}

func newValidators(props *apiextensions.JSONSchemaProps, structural *structuralschema.Structural, messages map[string]bool) (*validators, error) {
	schema, _, err := validation.NewSchemaValidator(props)
	if err != nil {
		return nil, fmt.Errorf("building a validator: %w", err)
	}
	return &validators{schema: schema, rules: cel.NewValidator(structural, true, celconfig.PerCallLimit), messages: messages}, nil
}

// fixMessages gives every CEL rule a message that no object can change, and returns them all.
func fixMessages(structural *structuralschema.Structural) map[string]bool {
	messages := map[string]bool{}
	visitor := structuralschema.Visitor{Structural: func(s *structuralschema.Structural) bool {
		s.XValidations = slices.Clone(s.XValidations) // They may still be the CRD's own.
		for i := range s.XValidations {
			rule := &s.XValidations[i]
			rule.Message = strings.Join(strings.Fields(cmp.Or(rule.Message, rule.Rule)), " ")
			rule.MessageExpression = "" // It exists to quote the object.
			messages[rule.Message] = true
		}
		return len(s.XValidations) > 0
	}}
	visitor.Visit(structural)
	return messages
}

// Faults returns the reasons for which the server would refuse to create d. It
// takes the server's steps in the server's order, but for the checks of the
// object's own metadata, which no CRD can change.
func (d Decoded) Faults() ([]Fault, error) {
	if d.malformed != nil {
		return d.malformed, nil
	}
	v, obj := d.version, d.Content
	validators, err := v.validators()
	if err != nil {
		return nil, err
	}
	if v.subresources.Status != nil {
		obj = maps.Clone(obj)
		delete(obj, "status")
	}

	faults := scaleFaults(v.subresources.Scale, obj)
	blocked := false
	add := func(errs field.ErrorList, word func(*field.Error, *structuralschema.Structural) string) {
		for _, err := range errs {
			path, s := locate(placeOf(err), v.structural, obj)
			faults = append(faults, Fault{Path: path, Reason: word(err, s), Overflow: overflow.MatchString(err.Detail)})
			blocked = blocked || blocksRules(err)
		}
	}
	// Nothing here waits, and CEL is bounded by its budget.
	ctx := context.Background()
	add(validation.ValidateCustomResource(nil, obj, validators.schema), schemaReason)
	add(objectmeta.Validate(ctx, nil, obj, v.structural, false), fixedReason(notAResource))
	add(listtype.ValidateListSetsAndMaps(nil, v.structural, obj), fixedReason("the list's items must be unique"))
	if validators.rules != nil && !blocked {
		errs, _ := validators.rules.Validate(ctx, nil, v.structural, obj, nil, celconfig.RuntimeCELCostBudget)
		add(errs, validators.ruleReason)
	}
	return faults, nil
}

// blocksRules reports whether the server skips CEL after an error such as this.
func blocksRules(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong,
		field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, err.Type)
}

// scaleFaults checks the fields that the scale subresource reads. The server's
// code for this is not exported.
func scaleFaults(scale *apiextensionsv1.CustomResourceSubresourceScale, obj Object) []Fault {
	if scale == nil {
		return nil
	}
	fields := func(path string) []string { return strings.Split(strings.TrimPrefix(path, "."), ".") }
	var faults []Fault
	for _, path := range []string{scale.SpecReplicasPath, scale.StatusReplicasPath} {
		if n, _, err := unstructured.NestedInt64(obj, fields(path)...); err != nil || n < 0 || n > math.MaxInt32 {
			faults = append(faults, Fault{Path: fieldpath.Path(path), Reason: "the scale subresource needs a non-negative 32-bit integer"})
		}
	}
	if path := scale.LabelSelectorPath; path != nil {
		if _, _, err := unstructured.NestedString(obj, fields(*path)...); err != nil {
			faults = append(faults, Fault{Path: fieldpath.Path(*path), Reason: "the scale subresource needs a string"})
		}
	}
	return faults
}
