package plan

import (
	"fmt"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/ownership"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// blocker returns a finding about desired as a whole.
func blocker(desired *manifest.CRD, rule v1alpha1.Rule, message string) v1alpha1.Finding {
	return compat.NewFinding(desired, rule, v1alpha1.SeverityBlocker, "", "", message)
}

func (s Set) waives(f v1alpha1.Finding) bool {
	return slices.ContainsFunc(s.Waivers, func(w v1alpha1.Waiver) bool { return w.ID == f.ID })
}

// spare picks the fields that may go without being kept for a check: those whose
// finding is waived in one of the versions, and a status that a controller reports.
func (o Observation) spare(rule v1alpha1.Rule, versions ...string) shape.Spare {
	// A step may keep the result, and should not keep the live schemas with it.
	desired, set, reported := o.Desired, o.Set, hasStatus(findVersion(&o.Live.Spec, StorageVersion(&o.Live.Spec)))
	return func(path fieldpath.Path) bool {
		return reported && path.InStatus() || slices.ContainsFunc(versions, func(version string) bool {
			return set.waives(compat.NewFinding(desired, rule, "", version, string(path), ""))
		})
	}
}

// conflicts finds what rules out any write: another owner, or a change that no
// server allows. The dry run would only say the latter less clearly.
func conflicts(o Observation) []v1alpha1.Finding {
	want := o.Desired.Object()
	if conflict := o.Set.Conflict(o.Set.Policy.Adoption, &want.ObjectMeta, o.liveMeta()); conflict != "" {
		return []v1alpha1.Finding{blocker(o.Desired, v1alpha1.RuleConflict, conflict)}
	}
	if o.Live == nil || o.Live.Spec.Scope == want.Spec.Scope && o.Live.Spec.Names.Kind == want.Spec.Names.Kind || !established(o.Live) {
		return nil
	}
	return slices.DeleteFunc(compat.Compare(o.Live, o.Desired).Findings(), func(f v1alpha1.Finding) bool {
		return f.Rule != v1alpha1.RuleImmutableChange
	})
}

// takeover warns that another tool can delete a CRD which the set takes or has taken. It
// is not weighed: under Strict it would be a blocker that nothing can waive.
func takeover(o Observation) []v1alpha1.Finding {
	if o.Live == nil {
		return nil
	}
	claim, held := ownership.Holder(o.liveMeta(), &o.Desired.Object().ObjectMeta)
	if !held {
		return nil
	}
	occasion := ""
	if claim.Tool == ownership.Helm {
		occasion = ", at an uninstall, or at an upgrade or rollback that leaves it out"
	}
	return []v1alpha1.Finding{compat.NewFinding(o.Desired, v1alpha1.RuleConflict, v1alpha1.SeverityWarning, "", "", fmt.Sprintf(
		"taken from %s, which can still delete it, and all its objects with it%s; %s", claim.Name, occasion, claim.Remedy(o.Set.Set)))}
}
