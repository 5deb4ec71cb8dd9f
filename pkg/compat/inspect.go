package compat

import (
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat/internal/judge"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// Inspector judges objects under one CRD. Unlike a [Check] it counts every fault, old or
// new. It is safe for concurrent use, and neither changes nor keeps an object.
type Inspector struct{ crd, earlier definition }

// NewInspector returns an Inspector for crd. earlier may be nil. It serves only to name
// each lost field as a [Check] would.
func NewInspector(crd, earlier *apiextensionsv1.CustomResourceDefinition) *Inspector {
	i := &Inspector{crd: newDefinition(crd)}
	if earlier != nil {
		i.earlier = newDefinition(earlier)
	}
	return i
}

// Flaw is one thing that a server would refuse in a manifest, or drop from it.
type Flaw struct {
	// Rule is DataLoss or InvalidObjects. With Version and Path it makes a finding's ID.
	Rule          v1alpha1.Rule
	Version, Path string
	// Reason says why it is invalid, and holds no value of the manifest.
	Reason string
	// OfCEL is set for the verdict of a rule, which may have read anything below Path.
	OfCEL bool
	// StandsAlone is set if no further field could mend it, so that it holds for a patch too.
	StandsAlone bool
}

// Flaws returns what creating a manifest through a version of the CRD would meet. It
// fails if the version is unknown, or its schema unusable.
func (i *Inspector) Flaws(obj *unstructured.Unstructured, version string) ([]Flaw, error) {
	through, err := i.crd.judge(version)
	if err != nil {
		return nil, err
	}
	// With no usable earlier schema, each field goes by its name.
	from, _ := i.earlier.judge(obj.GroupVersionKind().Version)
	var flaws []Flaw
	lose := func(version string, paths []fieldpath.Path) {
		for _, path := range paths {
			flaws = append(flaws, Flaw{Rule: v1alpha1.RuleDataLoss, Version: version, Path: string(path), StandsAlone: true})
		}
	}
	content := through.Submitted(obj.Object)
	unknown := through.Unknown(content, from)
	lose(version, unknown)
	if version != i.crd.storage && !i.crd.hasWebhook() {
		storage, err := i.crd.judge(i.crd.storage)
		if err != nil {
			return nil, err
		}
		lose(i.crd.storage, slices.DeleteFunc(storage.Unknown(through.View(content), from), func(p fieldpath.Path) bool { return slices.Contains(unknown, p) }))
	}
	faults, err := through.Decode(content).Refusals(i.crd.crd.Spec.Scope == apiextensionsv1.NamespaceScoped)
	for _, f := range faults {
		flaws = append(flaws, Flaw{
			Rule: v1alpha1.RuleInvalidObjects, Version: version, Path: string(f.Path),
			Reason: clip(f.Reason), OfCEL: f.OfRule(), StandsAlone: f.StandsAlone(),
		})
	}
	return flaws, err
}

// Invalid reports whether an object that was read from a cluster, status and all, fails
// the schema of its apiVersion.
func (i *Inspector) Invalid(obj *unstructured.Unstructured) (bool, error) {
	through, err := i.crd.judge(obj.GroupVersionKind().Version)
	if err != nil {
		return false, err
	}
	return through.Decode(obj.Object).Invalid()
}

func (d definition) judge(version string) (*judge.Version, error) {
	if d.versions[version] == nil {
		return nil, fmt.Errorf("the CRD has no version %q", version)
	}
	return d.versions[version].judge()
}
