package source

import (
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// define builds the CRDs that a spec itself holds. Another spec gets another
// Loader, so the outcome is final and there is nothing to poll.
func define(definitions []v1alpha1.Definition) outcome {
	crds := make([]*apiextensionsv1.CustomResourceDefinition, len(definitions))
	for i, definition := range definitions {
		var err error
		if crds[i], err = expandDefinition(definition); err != nil {
			return outcome{final: true, err: fault.Invalidf("definitions[%d] (%s): %w", i, definition.Kind, err)}
		}
	}
	bundle, err := manifest.New(crds...)
	if err != nil {
		return outcome{final: true, err: fault.Invalidf("definitions: %w", err)}
	}
	return outcome{final: true, content: &Content{Bundle: bundle, Origin: "definitions"}}
}

func expandDefinition(d v1alpha1.Definition) (*apiextensionsv1.CustomResourceDefinition, error) {
	versions := make([]manifest.DefinitionVersion, len(d.Versions))
	for i, v := range d.Versions {
		versions[i] = manifest.DefinitionVersion{Name: v.Name, Deprecated: v.Deprecated, Status: v.Status}
		if v.Schema == nil {
			continue
		}
		var err error
		if versions[i].Schema, err = manifest.ParseSchema(v.Schema.Raw); err != nil {
			return nil, fmt.Errorf("versions[%d].schema: %w", i, err)
		}
	}
	return manifest.Definition{
		Group: d.Group, Kind: d.Kind, Plural: d.Plural, Singular: d.Singular, ListKind: d.ListKind,
		ShortNames: d.ShortNames, Scope: apiextensionsv1.ResourceScope(d.Scope), Versions: versions,
	}.CRD()
}
