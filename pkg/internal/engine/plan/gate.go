package plan

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
)

// gated returns the existing versions on which the revision would enable the
// status subresource, if the set has a gate for that.
func gated(in Input) []string {
	if in.Set.StatusGate == nil || in.Live == nil {
		return nil
	}
	if last := stamp.Read(&in.Live.ObjectMeta); last.Digest == in.Desired.Digest() && last.Finished() {
		return nil // The gate has been passed, and this is drift.
	}
	var versions []string
	for _, want := range in.Desired.Object().Spec.Versions {
		if live := findVersion(&in.Live.Spec, want.Name); live != nil && hasStatus(&want) && !hasStatus(live) {
			versions = append(versions, want.Name)
		}
	}
	return versions
}

func hasStatus(version *apiextensionsv1.CustomResourceDefinitionVersion) bool {
	return version.Subresources != nil && version.Subresources.Status != nil
}

func withoutStatus(spec apiextensionsv1.CustomResourceDefinitionSpec, versions []string) apiextensionsv1.CustomResourceDefinitionSpec {
	spec.Versions = slices.Clone(spec.Versions)
	for _, name := range versions {
		version := findVersion(&spec, name)
		if scale := version.Subresources.Scale; scale != nil {
			version.Subresources = &apiextensionsv1.CustomResourceSubresources{Scale: scale}
		} else {
			version.Subresources = nil
		}
	}
	return spec
}
