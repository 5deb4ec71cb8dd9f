package setfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/manifests"
	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// admit does to the set what an API server does to one that is created, with the
// server's code and the CRD that this binary installs.
func (s *Set) admit() error {
	data, err := s.file.toJSON(s.node)
	if err != nil {
		return err
	}
	var object map[string]any
	if err := json.Unmarshal(data, &object); err != nil {
		return s.Fault("", err)
	}
	for _, want := range [][2]string{{"apiVersion", v1alpha1.GroupVersion.String()}, {"kind", kindSet}} {
		if have := textAt(s.node, want[0]); have != want[1] {
			return s.Fault(want[0], fmt.Errorf("a CRDSet's %s is %s, not %q", want[0], want[1], have))
		}
	}
	delete(object, "status")

	props, structural, err := ownSchema()
	if err != nil {
		return fmt.Errorf("reading the schema of CRDSets: %w", err)
	}
	meta, _, unknown, err := objectmeta.GetObjectMetaWithOptions(object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return s.Fault("metadata", fmt.Errorf("metadata: %w", err))
	}
	unknown = append(unknown, pruning.PruneWithOptions(object, structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	if len(unknown) > 0 {
		return s.Fault(unknown[0], fmt.Errorf("unknown field %s; check its spelling and indentation", unknown[0]))
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object, structural)
	defaulting.Default(object, structural)
	if err := s.validate(object, cmp.Or(meta, &metav1.ObjectMeta{}), props, structural); err != nil {
		return err
	}

	if data, err = json.Marshal(object); err == nil {
		err = json.Unmarshal(data, &s.CRDSet)
	}
	if err != nil {
		return s.Fault("spec", err)
	}
	// The API takes a malformed selector, and the hub then stalls.
	if _, err := metav1.LabelSelectorAsSelector(&s.Spec.ClusterSelector); err != nil {
		return s.Fault("spec.clusterSelector", fmt.Errorf("spec.clusterSelector: %w", err))
	}
	return nil
}

func (s *Set) validate(object map[string]any, meta *metav1.ObjectMeta, props *apiextensions.JSONSchemaProps, structural *structuralschema.Structural) error {
	validator, _, err := validation.NewSchemaValidator(props)
	if err != nil {
		return err
	}
	meta.Namespace = "" // kustomize gives one to kinds that it does not know, and clients drop it.
	faults := slices.Concat(
		apivalidation.ValidateObjectMeta(meta, false, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")),
		validation.ValidateCustomResource(nil, object, validator),
		listtype.ValidateListSetsAndMaps(nil, structural, object))
	if len(faults) == 0 {
		faults, _ = cel.NewValidator(structural, true, celconfig.PerCallLimit).Validate(context.Background(), nil, structural, object, nil, celconfig.RuntimeCELCostBudget)
	}
	slices.SortFunc(faults, func(a, b *field.Error) int {
		return cmp.Or(lineOf(s.node, a.Field)-lineOf(s.node, b.Field), strings.Compare(a.Error(), b.Error()))
	})
	errs := make([]error, len(faults))
	for i, fault := range faults {
		errs[i] = s.Fault(fault.Field, errors.New(strings.TrimPrefix(fault.Error(), "<nil>: ")))
	}
	return errors.Join(errs...)
}

func ownSchema() (*apiextensions.JSONSchemaProps, *structuralschema.Structural, error) {
	data, err := manifests.CRDs.ReadFile("crds/crdfleet.io_crdsets.yaml")
	if err != nil {
		return nil, nil, err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(data, &crd); err != nil {
		return nil, nil, err
	}
	props := &apiextensions.JSONSchemaProps{}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, props, nil); err != nil {
		return nil, nil, err
	}
	structural, err := structuralschema.NewStructural(props)
	return props, structural, err
}
