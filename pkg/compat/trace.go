package compat

import (
	"maps"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// Trace prepares the Check to name the objects that one of its [Check.Findings] counts,
// and reports whether f is one. Which objects those are shows only once all have been
// seen, so they have to be given once more: to [Check.Add], read through the version
// returned, or if that is "" to [Check.AddMetadata]. visit is then called for each of
// them. The Check is of no other use afterwards.
func (k *Check) Trace(f v1alpha1.Finding, visit func(name string)) (through string, found bool) {
	id := NewFinding(k.comparison.desired, f.Rule, f.Severity, f.Version, f.Path, "").ID
	tap := func(t *tally) bool {
		if t == nil || !slices.Contains(t.backs, id) {
			return false
		}
		t.tap = visit
		return true
	}
	if w := k.writes[f.Version]; tap(&k.all) || w != nil && tap(&w.objects) {
		return "", true
	}
	if tap(k.statuses[f.Version]) {
		return f.Version, true
	}
	for _, s := range k.sightings() {
		if !tap(&s.tally) {
			continue
		}
		for _, version := range slices.Sorted(maps.Keys(s.byVersion)) {
			if s.byVersion[version] > s.byVersion[s.tapped] {
				s.tapped = version
			}
		}
		for _, d := range k.comparison.doubts {
			if d.from == s.tapped && d.to == f.Version {
				return d.through, true
			}
		}
	}
	return "", false
}

func (k *Check) sightings() (all []*sightings) {
	for _, l := range k.losses {
		all = append(all, &l.chosen, &l.reported, &l.defaulted)
	}
	for _, f := range k.faults {
		all = append(all, &f.refused.objects, &f.tolerated.objects)
	}
	return all
}
