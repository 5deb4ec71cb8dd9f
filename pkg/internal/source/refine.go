package source

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Refine applies the spec's include, exclude and patches, in that order. It then
// makes sure that what is left of a chart is the same at each render, and for
// every member. Last it adds the spec's rules, and checks all rules against the result.
// Patches with a clusterSelector are checked and kept for [manifest.Bundle.For].
func (s Spec) Refine(content *Content) (*Content, error) {
	bundle, err := content.Bundle.Select(s.Include, s.Exclude)
	if err != nil {
		return nil, fault.Invalid(err)
	}
	if err := content.checkSelected(bundle); err != nil {
		return nil, err
	}
	for i, patch := range s.Patches {
		if patch.ClusterSelector != nil {
			continue
		}
		if err := checkOrder(bundle, s.Patches[:i], patch); err != nil {
			return nil, fault.Invalidf("patches[%d]: %w", i, err)
		}
		if bundle, err = bundle.Patch(patch.CRD, patch.Operations()); err != nil {
			return nil, fault.Invalidf("patches[%d]: %w", i, err)
		}
	}
	refined := &Content{Origin: content.Origin, ChangeCause: content.ChangeCause}
	if refined.Bundle, refined.Note, err = s.settle(bundle, content.renderings); err != nil {
		return nil, err
	}
	if refined.Bundle, err = s.complete(refined.Bundle); err != nil {
		for _, rendering := range content.renderings {
			err = rendering.Withhold(err)
		}
		return nil, fault.Invalid(err)
	}
	return refined, nil
}

// checkSelected judges the CRDs that include and exclude have left of c.
func (c *Content) checkSelected(selected *manifest.Bundle) error {
	err := selected.CheckCRDs()
	if err == nil {
		return nil
	}
	for _, rendering := range c.renderings {
		err = rendering.Withhold(err)
	}
	return fault.Invalidf("%s%w", c.faultPrefix, err)
}

// Summary has the note and the first warning in one line, for a status.
func (c *Content) Summary() string {
	warnings := c.Bundle.Warnings()
	switch {
	case len(warnings) == 0:
		return c.Note
	case len(warnings) > 1:
		warnings[0] = fmt.Sprintf("%d warnings, which crdfleet check lists, the first at %s", len(warnings), warnings[0])
	default:
		warnings[0] = "a warning at " + warnings[0]
	}
	return strings.TrimPrefix(c.Note+"; "+warnings[0], "; ")
}

// complete adds what is kept beside the CRDs: rules, and patches by cluster.
func (s Spec) complete(bundle *manifest.Bundle) (*manifest.Bundle, error) {
	bundle, err := bundle.WithRules(s.Conversions...)
	if err != nil {
		return nil, err
	}
	if bundle, err = bundle.WithClusterPatches(s.Patches...); err != nil {
		return nil, err
	}
	return bundle, bundle.CheckClusterPatches()
}

// checkOrder refuses a patch for all members that follows one by cluster for the same
// CRD. It would be applied first, against the order of the list.
func checkOrder(bundle *manifest.Bundle, earlier []v1alpha1.Patch, patch v1alpha1.Patch) error {
	for i, other := range earlier {
		if other.ClusterSelector == nil {
			continue
		}
		// A pattern that matches nothing is reported when its own patch is read.
		both, err := bundle.Select([]string{other.CRD}, nil)
		if err == nil {
			both, err = both.Select([]string{patch.CRD}, nil)
		}
		if err == nil {
			return fmt.Errorf("it has no clusterSelector, and follows patches[%d], which has one and also changes %s; move it up, or give it clusterSelector: {}",
				i, both.CRDs()[0].Name())
		}
	}
	return nil
}

// RefineEarlier is Refine for an earlier release than the spec was written for.
// A pattern or a patch may match nothing, and no CRD need be left. A patch that
// does not fit is left out, and unfit says why. The CRDs are those of a member with these labels.
func (s Spec) RefineEarlier(content *Content, memberLabels map[string]string) (crds []*manifest.CRD, unfit []error, err error) {
	bundle, unfit := s.refineLeniently(content.Bundle)
	if bundle == nil {
		return nil, nil, nil
	}
	if err := content.checkSelected(bundle); err != nil {
		return nil, nil, err
	}
	if bundle, _, err = s.settle(bundle, content.renderings); err != nil {
		return nil, nil, err
	}
	var own Spec
	for _, patch := range s.Patches {
		// A nil selector, which is that of a patch for all, matches nothing.
		if selector, err := metav1.LabelSelectorAsSelector(patch.ClusterSelector); err == nil && selector.Matches(labels.Set(memberLabels)) {
			own.Patches = append(own.Patches, v1alpha1.Patch{CRD: patch.CRD, Patch: patch.Patch})
		}
	}
	bundle, more := own.refineLeniently(bundle)
	return bundle.CRDs(), append(unfit, more...), nil
}

// refineLeniently returns nil if no CRD is left.
func (s Spec) refineLeniently(bundle *manifest.Bundle) (refined *manifest.Bundle, unfit []error) {
	idle := func(pattern string) bool {
		_, err := bundle.Select([]string{pattern}, nil)
		return err != nil
	}
	include, exclude := slices.DeleteFunc(slices.Clone(s.Include), idle), slices.DeleteFunc(slices.Clone(s.Exclude), idle)
	// Every pattern matches now, so this fails only if no CRD is left.
	bundle, err := bundle.Select(include, exclude)
	if err != nil || len(include) == 0 && len(s.Include) > 0 {
		return nil, nil
	}
	for _, patch := range s.Patches {
		if patch.ClusterSelector != nil || idle(patch.CRD) {
			continue
		}
		if patched, err := bundle.Patch(patch.CRD, patch.Operations()); err != nil {
			unfit = append(unfit, fmt.Errorf("the patch for %s does not fit the earlier release, which is compared without it: %w", patch.CRD, err))
		} else {
			bundle = patched
		}
	}
	return bundle, unfit
}
