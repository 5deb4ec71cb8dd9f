package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"weak"

	"k8s.io/apimachinery/pkg/labels"
)

// variants remembers what each combination of a bundle's patches has come to.
type variants struct {
	// mu is held while a variant is made, so that a wave of members makes it once.
	mu   sync.Mutex
	made map[string]variant
}

type variant struct {
	// bundle goes when no member has it any more.
	bundle weak.Pointer[Bundle]
	err    error
}

// For returns the variant of b that a member with these labels gets: b with the patches
// of [Bundle.WithClusterPatches] that select the member, applied in order. It is b
// itself if none does, and members that get the same patches get the same *Bundle.
//
// The variant has b's digest, since it is the same revision. A CRD that is patched has
// a digest of its own, and keeps its [CRD.CommonDigest].
func (b *Bundle) For(memberLabels map[string]string) (*Bundle, error) {
	return b.choose(func(_ string, patch *clusterPatch) bool { return patch.selector.Matches(labels.Set(memberLabels)) })
}

// Variant names the patches that b was given, by their places in [Bundle.ClusterPatches].
// It is "" if there were none.
func (b *Bundle) Variant() string { return b.variant }

// Recall is [Bundle.For] for a member that had the variant of that name.
func (b *Bundle) Recall(variant string) (*Bundle, error) {
	places := strings.Split(variant, ",")
	return b.choose(func(place string, _ *clusterPatch) bool { return slices.Contains(places, place) })
}

func (b *Bundle) choose(wanted func(place string, patch *clusterPatch) bool) (*Bundle, error) {
	b = cmp.Or(b.whole, b)
	var chosen []*clusterPatch
	var places []string
	for i, patch := range b.patches {
		if place := strconv.Itoa(i); wanted(place, patch) {
			chosen, places = append(chosen, patch), append(places, place)
		}
	}
	if chosen == nil {
		return b, nil
	}

	b.variants.mu.Lock()
	defer b.variants.mu.Unlock()
	name := strings.Join(places, ",")
	known := b.variants.made[name]
	if bundle := known.bundle.Value(); bundle != nil || known.err != nil {
		return bundle, known.err
	}
	bundle, err := b.varied(name, chosen)
	if b.variants.made == nil {
		b.variants.made = map[string]variant{}
	}
	b.variants.made[name] = variant{weak.Make(bundle), err}
	return bundle, err
}

func (b *Bundle) varied(name string, chosen []*clusterPatch) (*Bundle, error) {
	crds := b.CRDs()
	for i, crd := range crds {
		var err error
		if crds[i], err = crd.varied(patchesOf(crd, chosen)); err != nil {
			return nil, fmt.Errorf("%s: %w; mend spec.patches, or the member's labels", crd.Name(), err)
		}
	}
	return &Bundle{crds: crds, digest: b.digest, leftovers: leftovers{skipped: b.skipped, strays: b.strays, warnings: b.warnings}, whole: b, variant: name}, nil
}

func (c *CRD) varied(patches []*clusterPatch) (*CRD, error) {
	if len(patches) == 0 {
		return c, nil
	}
	crd := c
	for _, patch := range patches {
		var err error
		// A revision outlasts the spec's list, so the patch is not named by its place.
		if crd, err = crd.patched(patch.operations); err != nil {
			return nil, fmt.Errorf("the patch for %s does not fit: %w", cmp.Or(patch.members, "every member"), err)
		}
	}
	if err := crd.checkRules(); err != nil {
		return nil, fmt.Errorf("its rules do not fit once it has this member's patches: %w", err)
	}
	crd.common = c.common
	return crd, nil
}
