package convert

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
	"github.com/crdfleet/crdfleet/pkg/internal/yamledit"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

type object = conversion.Object

// kind is one CRD of the source.
type kind struct {
	schema.GroupKind
	crd     *apiextensionsv1.CustomResourceDefinition
	storage string
	schema  shape.Schema
	given   []v1alpha1.ConversionRule
	rules   conversion.Rules
	// structural is lazy, as a large source has many kinds that no manifest uses.
	structural func() (*structuralschema.Structural, error)
}

func newKind(crd *manifest.CRD) (_ *kind, err error) {
	spec := &crd.Object().Spec
	k := &kind{GroupKind: schema.GroupKind{Group: spec.Group, Kind: spec.Names.Kind}, crd: crd.Object(), given: crd.Rules()}
	if k.storage, err = apihelpers.GetCRDStorageVersion(k.crd); err != nil {
		return nil, err
	}
	k.schema = shape.Of(spec, k.storage)
	k.structural = sync.OnceValues(func() (*structuralschema.Structural, error) {
		var props apiextensions.JSONSchemaProps
		if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&k.schema, &props, nil); err != nil {
			return nil, err
		}
		return structuralschema.NewStructural(&props)
	})
	k.rules, err = conversion.Parse(k.given)
	return k, err
}

func (k *kind) hasWebhook() bool {
	return k.crd.Spec.Conversion != nil && k.crd.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
}

var errWebhook = errors.New("only its conversion webhook knows how the versions differ, and the source has no rules for it")

// target returns the version that a manifest of this version is converted to.
func (k *kind) target(version string) (string, error) {
	switch {
	case len(validation.IsDNS1035Label(version)) > 0:
		return "", errors.New("its apiVersion names no version; write it out, as in " + k.Group + "/" + k.storage)
	case version == k.storage:
	case k.hasWebhook() && len(k.rules) == 0:
		return "", errWebhook
	case !apihelpers.HasServedCRDVersion(k.crd, k.storage):
		return "", fmt.Errorf("the storage version, %s, is not served, so a manifest of it could not be applied", k.storage)
	}
	return k.storage, nil
}

// lost returns the places of the fields that the storage version would prune.
func (k *kind) lost(obj object) ([]yamledit.Path, error) {
	structural, err := k.structural()
	if err != nil {
		return nil, fmt.Errorf("the schema of %s is not structural: %w", k.storage, err)
	}
	kept := runtime.DeepCopyJSON(obj)
	pruning.Prune(kept, structural, true)
	// SOPS and kustomize take their own keys out before a server sees them.
	return slices.DeleteFunc(absent(nil, obj, kept), func(path yamledit.Path) bool {
		return isDirective(path[len(path)-1].Key) || len(path) == 1 && path[0].Key == sopsKey
	}), nil
}

const sopsKey = "sops"

func absent(at yamledit.Path, before, after any) (paths []yamledit.Path) {
	at = slices.Clip(at)
	switch before := before.(type) {
	case object:
		kept, _ := after.(object)
		for _, key := range slices.Sorted(maps.Keys(before)) {
			if value, has := kept[key]; has {
				paths = append(paths, absent(append(at, yamledit.Step{Key: key}), before[key], value)...)
			} else {
				paths = append(paths, append(at, yamledit.Step{Key: key}))
			}
		}
	case []any:
		kept, _ := after.([]any)
		for i := range min(len(before), len(kept)) {
			paths = append(paths, absent(append(at, yamledit.Step{Index: i, Item: true}), before[i], kept[i])...)
		}
	}
	return paths
}

// pattern writes a place as a rule would.
func pattern(path yamledit.Path) fieldpath.Path {
	segments := make([]fieldpath.Segment, len(path))
	for i, step := range path {
		segments[i] = fieldpath.Segment{Key: step.Key, Each: step.Item}
	}
	return fieldpath.Join(segments)
}

// incomplete says why a value is only a part of an object, or else "".
func incomplete(path fieldpath.Path, value any, s *shape.Schema) string {
	items, _ := value.([]any)
	for _, item := range items {
		if why := incomplete(path.Each(), item, shape.Item(s)); why != "" {
			return why
		}
	}
	fields, isMap := value.(object)
	for _, key := range s.Required {
		if _, set := fields[key]; isMap && !set && s.Properties[key].Default == nil {
			return "it lacks the required " + string(path.Child(key))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if isDirective(key) {
			return "it has " + key
		}
		if at, field := shape.Field(path, s, key); !at.InStatus() {
			if why := incomplete(at, fields[key], field); why != "" {
				return why
			}
		}
	}
	return ""
}

// isDirective reports whether a key is an instruction of a strategic merge patch.
func isDirective(key string) bool {
	name, _, _ := strings.Cut(key, "/")
	return slices.Contains([]string{"$patch", "$retainKeys", "$setElementOrder", "$deleteFromPrimitiveList"}, name)
}
