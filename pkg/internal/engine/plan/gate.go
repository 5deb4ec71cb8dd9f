package plan

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// gated returns the existing versions on which the revision would enable the
// status subresource, if the set has a gate for that.
func gated(o Observation) []string {
	if o.Set.StatusGate == nil || o.Live == nil {
		return nil
	}
	if last := o.stamp(); last.Digest == o.Desired.Digest() && last.Finished() {
		return nil // The gate has been passed, and this is drift.
	}
	var versions []string
	for _, want := range o.Desired.Object().Spec.Versions {
		if live := findVersion(&o.Live.Spec, want.Name); live != nil && hasStatus(&want) && !hasStatus(live) {
			versions = append(versions, want.Name)
		}
	}
	return versions
}

// awaitGate keeps all of the revision but the status subresource, which the
// controller that still runs would not write to.
func (r route) awaitGate() *stop {
	if len(r.gated) == 0 {
		return nil
	}
	return &stop{stage: Hold, spec: r.want, cause: AwaitingGate, subject: r.Facts.Gate.Awaited}
}

// HasStatus reports whether a version of a spec has the status subresource.
func HasStatus(spec *apiextensionsv1.CustomResourceDefinitionSpec, version string) bool {
	return hasStatus(findVersion(spec, version))
}

func hasStatus(version *apiextensionsv1.CustomResourceDefinitionVersion) bool {
	return version != nil && version.Subresources != nil && version.Subresources.Status != nil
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
