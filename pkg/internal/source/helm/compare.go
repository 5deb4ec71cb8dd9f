package helm

import (
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// An Unstable is a value of a CRD that differs between two renders of one input.
type Unstable struct {
	CRD string
	// Path is a JSON pointer, as in a patch.
	Path string
}

func (u Unstable) String() string { return u.Path + " of " + u.CRD }

// mayBeLeftOut holds for what a member keeps where a manifest says nothing.
func (u Unstable) mayBeLeftOut() bool {
	return u.Path == "/spec/conversion/webhook/clientConfig/caBundle" ||
		strings.HasPrefix(u.Path, "/metadata/labels/") || strings.HasPrefix(u.Path, "/metadata/annotations/")
}

// Compare returns the values that have to be left out for the chart's CRDs to be
// the same at each render and for every member, or fails if that is not enough.
// It looks only at what refine makes of them.
func (r *Rendering) Compare(refine func(*manifest.Bundle) []*manifest.CRD) ([]Unstable, error) {
	if len(r.variants) == 0 {
		return nil, nil
	}
	var leftOut, unstable []Unstable
	first := crdsIn(r.Files, refine)
	for _, v := range r.variants {
		other := crdsIn(v.Files, refine)
		if len(other) == 0 && len(first) > 0 {
			return nil, r.refuse(v.Cluster, "there are no valid CRDs")
		}
		for _, d := range differences(first, other) {
			value := Unstable{d.crd, d.path}
			switch {
			case slices.Contains(unstable, value):
			case !v.Cluster.isReleases() || !value.mayBeLeftOut():
				return nil, r.refuse(v.Cluster, d.String())
			default:
				if unstable = append(unstable, value); !d.added {
					leftOut = append(leftOut, value)
				}
			}
		}
	}
	return leftOut, nil
}

func (r *Rendering) refuse(c cluster, what string) error {
	if c.isReleases() {
		return chartError(r.chart, fault.Invalidf("%s from one render to the next, so each would be a new revision: fix that in the values, set or remove it with a patch, or exclude the CRD", what))
	}
	return chartError(r.chart, fault.Invalidf("its CRDs depend on .Capabilities, and all members get the same: %s on %s; %s", what, c, c.wayOn()))
}

// crdsIn returns none if the files are not valid. The cause may quote values.
func crdsIn(files []manifest.File, refine func(*manifest.Bundle) []*manifest.CRD) []*manifest.CRD {
	bundle, err := manifest.ParseDraft(files...)
	if err != nil {
		return nil
	}
	return refine(bundle)
}
