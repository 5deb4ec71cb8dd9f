// Package ownership decides whether a set may write a CRD.
package ownership

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Rival is another set that enforces on the same member.
type Rival struct {
	Name string
	// Bundle is nil while the rival's revision is not known.
	Bundle *manifest.Bundle
	// Behind says that the rival has a newer revision, whose wave has not come.
	Behind bool
	// Older rivals win a CRD that both sets want.
	Older bool
}

// Contender is one set among those that may want a member's CRDs.
type Contender struct {
	Set string
	// Rivals are the other sets on the member. Only a hub can know them.
	Rivals []Rival
	// RivalsKnown says that Rivals is complete, so that a label which names any
	// other set is a leftover.
	RivalsKnown bool
}

// Conflict says why the set may not write the CRD of a manifest, or "" if it may.
// live is nil for a CRD that does not exist.
func (c Contender) Conflict(policy v1alpha1.AdoptionPolicy, manifest, live *metav1.ObjectMeta) string {
	for _, rival := range c.Rivals {
		if rival.Older && rival.wants(manifest.Name) {
			return fmt.Sprintf("the older set %s has it too; take it out of one of the sets", rival.Name)
		}
	}
	if live == nil {
		return ""
	}
	holder := live.Labels[v1alpha1.LabelSet]
	if holder == c.Set {
		return ""
	}
	// Between live sets age decides, whatever their policies, so they never fight.
	if i := slices.IndexFunc(c.Rivals, func(r Rival) bool { return r.Name == holder }); i >= 0 {
		switch rival := c.Rivals[i]; {
		case rival.Bundle == nil && rival.Older:
			return fmt.Sprintf("set %s controls it, and may still want it once its source is read; see to that set's source", holder)
		case rival.Bundle == nil || rival.wants(manifest.Name):
			return ""
		}
	}

	switch {
	case policy == v1alpha1.AdoptionAlways:
	case holder != "" && !c.RivalsKnown:
		return fmt.Sprintf("set %s controls it; add --set %[1]s, or move it with `kubectl label --overwrite crd %s %s=%s`",
			holder, manifest.Name, v1alpha1.LabelSet, c.Set)
	case policy == v1alpha1.AdoptionNever:
		return "it exists already, and the adoption policy is Never; allow IfUnowned, or take it out of the set"
	case holder == "":
		// With a label, other owners' marks are from before that set took the CRD.
		if claim, held := Holder(live, manifest); held {
			return fmt.Sprintf("%s owns it, and can delete it with all its objects; %s", claim.Name, claim.Remedy(c.Set))
		}
	}
	return ""
}

// Wanted reports whether another set has the named CRD, and whether one may turn
// out to have it at a revision that is not known here.
func (c Contender) Wanted(crd string) (surely, maybe bool) {
	for _, rival := range c.Rivals {
		surely, maybe = surely || rival.wants(crd), maybe || rival.Bundle == nil || rival.Behind
	}
	return surely, maybe
}

func (r Rival) wants(crd string) bool {
	return r.Bundle != nil && r.Bundle.Get(crd) != nil
}
