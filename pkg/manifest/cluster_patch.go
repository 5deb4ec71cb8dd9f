package manifest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// maxForerunners bounds the search for a combination of earlier patches that a patch
// fits, which doubles with each of them.
const maxForerunners = 4

// clusterPatch is a patch for the members that its selector picks.
type clusterPatch struct {
	// Patch has its operations as canonical JSON.
	v1alpha1.Patch
	// index is its place in the list that it was given in.
	index      int
	operations jsonpatch.Patch
	// crds has the names that its pattern matches.
	crds     map[string]bool
	selector labels.Selector
	// members is the selector as text, in an order of its own.
	members string
}

// WithClusterPatches returns a bundle that also has those of the patches which have a
// clusterSelector, for [Bundle.For] to apply. The others are left to [Bundle.Patch].
// It reads each one, and applies none: see [Bundle.CheckClusterPatches].
func (b *Bundle) WithClusterPatches(patches ...v1alpha1.Patch) (*Bundle, error) {
	rest := b.leftovers
	for i, given := range patches {
		if given.ClusterSelector == nil {
			continue
		}
		patch, err := b.newClusterPatch(i, given)
		if err != nil {
			return nil, fmt.Errorf("patches[%d]: %w", i, err)
		}
		rest.patches = append(slices.Clip(rest.patches), patch)
	}
	return newBundle(b.CRDs(), rest)
}

func (b *Bundle) newClusterPatch(index int, given v1alpha1.Patch) (*clusterPatch, error) {
	selector, err := metav1.LabelSelectorAsSelector(given.ClusterSelector)
	if err != nil {
		return nil, fmt.Errorf("clusterSelector: %w", err)
	}
	requirements, _ := selector.Requirements()
	terms := make([]string, len(requirements))
	for i := range requirements {
		terms[i] = requirements[i].String()
	}
	slices.Sort(terms)
	patch := &clusterPatch{Patch: *given.DeepCopy(), index: index, selector: selector, members: strings.Join(terms, ",")}

	if patch.operations, err = parsePatch(given.Operations()); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(patch.operations)
	if err != nil {
		return nil, err
	}
	patch.Patch.Patch.Raw = canonicalJSON(encoded)
	// What is applied is what is stored, so that every process makes the same of it.
	if patch.operations, err = parsePatch(patch.Patch.Patch.Raw); err != nil {
		return nil, err
	}

	patch.crds, err = b.matching(given.CRD)
	return patch, err
}

// ClusterPatches returns copies of the patches that [Bundle.For] chooses from, or nil.
func (b *Bundle) ClusterPatches() []v1alpha1.Patch {
	var patches []v1alpha1.Patch
	for _, patch := range b.patches {
		patches = append(patches, *patch.DeepCopy())
	}
	return patches
}

// CheckClusterPatches finds the patches that would fail on every member that gets them,
// whichever others it gets. What depends on a member's labels is left to [Bundle.For].
func (b *Bundle) CheckClusterPatches() error {
	for _, crd := range b.crds {
		patches := patchesOf(crd, b.patches)
		for i, patch := range patches {
			try := func(crd *CRD) error {
				patched, err := crd.patched(patch.operations)
				if err != nil {
					return fmt.Errorf("%s: %w", crd.Name(), err)
				}
				// A later patch may bring a field that a rule needs.
				if err := patched.checkRules(); err != nil && i == len(patches)-1 {
					return crd.rules.fault(err)
				}
				return nil
			}
			if err := try(crd); err != nil && i <= maxForerunners && !fitsAfterSome(crd, patches[:i], try) {
				return fmt.Errorf("patches[%d]: %w", patch.index, err)
			}
		}
	}
	return nil
}

// fitsAfterSome reports whether try succeeds once one or more of the patches are applied.
func fitsAfterSome(crd *CRD, patches []*clusterPatch, try func(*CRD) error) bool {
	for i, patch := range patches {
		if next, err := crd.patched(patch.operations); err == nil && (try(next) == nil || fitsAfterSome(next, patches[i+1:], try)) {
			return true
		}
	}
	return false
}

func patchesOf(crd *CRD, patches []*clusterPatch) []*clusterPatch {
	return slices.DeleteFunc(slices.Clone(patches), func(patch *clusterPatch) bool { return !patch.crds[crd.Name()] })
}
