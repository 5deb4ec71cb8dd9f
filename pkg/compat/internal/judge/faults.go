package judge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// Fault is one way in which an object does not fit a version.
type Fault struct {
	Path fieldpath.Path
	// Reason is made of fixed words and the schema's, never the object's.
	Reason string
	// Tolerated is set if the server still takes the object: it can be restored,
	// updated and applied, as long as the value at fault is left alone.
	Tolerated bool

	// place is the server's own path, which tells one item or map entry from another.
	place string
	// rule is the text of the CEL rule concerned.
	rule string
	kind faultKind
}

type faultKind uint8

const (
	plain faultKind = iota
	// fundamental faults keep the server from running CEL.
	fundamental
	// overflowing is a number or a limit that does not fit the field's type and format.
	overflowing
	ruleFails
	ruleCannotRun
)

// repeats reports whether f is an earlier fault of the same place over again. A CEL
// rule stays the same one if either its text or its message does.
func (f Fault) repeats(earlier Fault) bool {
	return f.kind == earlier.kind && (f.Reason == earlier.Reason || f.rule != "" && f.rule == earlier.rule)
}

// write is a way of putting an unchanged object to the server.
type write uint8

const (
	// create is a restore from backup.
	create write = iota
	// update is any write that leaves the content alone, such as removing a finalizer.
	update
	// ratchetedUpdate is an update on a server that lets most unchanged values pass.
	ratchetedUpdate
	// audit is an update that excuses nothing, and so shows every fault of any update.
	audit
)

type validators struct {
	schema validation.SchemaValidator
	cel    *cel.Validator
	rules  rules
	// createDiffers is set if an object that passes an audit may yet fail a create.
	createDiffers bool
	// mergeDiffers is set if it may yet be unreadable to the field manager.
	mergeDiffers bool
}

// ErrCompilerFails stands for a panic of cel-go.
var ErrCompilerFails = errors.New("CEL cannot compile one of x-kubernetes-validations; a ? before an item or a key needs an optional value")

func newValidators(props *apiextensions.JSONSchemaProps, structural *structuralschema.Structural, rules rules) (_ *validators, err error) {
	defer func() {
		if recover() != nil {
			err = ErrCompilerFails
		}
	}()
	schema, _, err := validation.NewSchemaValidator(props)
	if err != nil {
		return nil, fmt.Errorf("building a validator: %w", err)
	}
	// A create may lack the status, which only the root can miss, and has no oldSelf.
	rootMayNeedStatus := slices.Contains(props.Required, "status") || props.MinProperties != nil || props.Not != nil ||
		len(props.XValidations)+len(props.AllOf)+len(props.AnyOf)+len(props.OneOf)+len(props.Enum) > 0
	return &validators{
		schema: schema, cel: cel.NewValidator(structural, true, celconfig.PerCallLimit), rules: rules,
		createDiffers: rootMayNeedStatus || slices.ContainsFunc(rules, func(r rule) bool { return r.optionalOldSelf }),
		mergeDiffers:  hasSetOfNonScalars(structural),
	}, nil
}

// Faults returns the reasons for which a server would refuse to create d.
func (d Decoded) Faults() ([]Fault, error) { return d.faults(create) }

// faults takes the server's steps in the server's order, but for the checks of the
// object's own metadata, which no CRD can change. Unlike the server it always runs
// CEL, or one old fault would hide what the rules find.
func (d Decoded) faults(w write) ([]Fault, error) {
	if d.malformed != nil {
		return slices.Clone(d.malformed), nil
	}
	v, obj := d.version, d.Content
	validators, err := v.validators()
	if err != nil {
		return nil, err
	}
	var old any
	var schemaOptions []validation.ValidationOption
	var celOptions []cel.Option
	switch {
	case w != create:
		old = obj
	case v.subresources.Status != nil:
		obj = maps.Clone(obj)
		delete(obj, "status")
	}
	if w == ratchetedUpdate {
		unchanged := common.NewCorrelatedObject(obj, obj, &model.Structural{Structural: v.structural})
		schemaOptions = append(schemaOptions, validation.WithRatcheting(unchanged))
		celOptions = append(celOptions, cel.WithRatcheting(unchanged))
	}

	faults := scaleFaults(v.subresources.Scale, obj)
	add := func(errs field.ErrorList, word func(*field.Error, *structuralschema.Structural) string) {
		for _, err := range errs {
			place := placeOf(err)
			path, s := locate(place, v.structural, obj)
			faults = append(faults, Fault{Path: path, Reason: word(err, s), place: place, kind: kindOf(err)})
		}
	}
	// Nothing here waits, and CEL is bounded by its budget.
	ctx := context.Background()
	add(validation.ValidateCustomResourceUpdate(nil, obj, obj, validators.schema, schemaOptions...), schemaReason)
	add(objectmeta.Validate(ctx, nil, obj, v.structural, false), fixedReason(notAResource))
	if w == create || w == audit { // Every server lets an update keep its duplicates.
		add(listtype.ValidateListSetsAndMaps(nil, v.structural, obj), fixedReason("the list's items must be unique"))
	}
	if validators.cel != nil {
		errs, _ := validators.cel.Validate(ctx, nil, v.structural, obj, old, celconfig.RuntimeCELCostBudget, celOptions...)
		for _, err := range errs {
			fault := validators.rules.fault(err)
			fault.place = placeOf(err)
			fault.Path, _ = locate(fault.place, v.structural, obj)
			faults = append(faults, fault)
		}
	}
	return faults, nil
}

func kindOf(err *field.Error) faultKind {
	switch err.Type {
	case field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid:
		return fundamental
	}
	if overflow.MatchString(err.Detail) {
		return overflowing
	}
	return plain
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
			faults = append(faults, Fault{Path: fieldpath.Path(path), Reason: "the scale subresource needs a non-negative 32-bit integer", place: path})
		}
	}
	if path := scale.LabelSelectorPath; path != nil {
		if _, _, err := unstructured.NestedString(obj, fields(*path)...); err != nil {
			faults = append(faults, Fault{Path: fieldpath.Path(*path), Reason: "the scale subresource needs a string", place: *path})
		}
	}
	return faults
}
