package source

import (
	"encoding/json"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/helm"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// settle takes out of a refined bundle the values that its charts render anew each
// time, and returns a note that names them. It comes after the refining so that
// excluding a CRD, or patching a value, is a way on.
func (s Spec) settle(bundle *manifest.Bundle, renderings []*helm.Rendering) (settled *manifest.Bundle, note string, err error) {
	refine := func(whole *manifest.Bundle) []*manifest.CRD {
		if refined, _ := s.refineLeniently(whole); refined != nil && refined.CheckCRDs() == nil {
			return refined.CRDs()
		}
		return nil
	}
	var all []helm.Unstable
	for _, rendering := range renderings {
		unstable, err := rendering.Compare(refine)
		if err != nil {
			return nil, "", err
		}
		all = append(all, unstable...)
	}
	var leftOut []string
	for i, value := range all {
		if slices.Contains(all[:i], value) {
			continue // Two charts hold the CRD.
		}
		removal, _ := json.Marshal([]map[string]string{{"op": "remove", "path": value.Path}})
		if bundle, err = bundle.Patch(value.CRD, removal); err != nil {
			return nil, "", fault.Invalidf("leaving out %s: %w", value, err)
		}
		leftOut = append(leftOut, fault.Summary(value.String()))
	}
	if len(leftOut) > 0 {
		note = "what the chart renders differently each time is left as each member has it: " + excerpt.List(leftOut, 3)
	}
	return bundle, note, nil
}
