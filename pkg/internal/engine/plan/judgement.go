package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// askJudgement compares the desired CRD with the live one, as the route will meet it.
func (r route) askJudgement(step Step) AskJudgement {
	w, _ := step.(Write)
	o := r.Observation
	old := *o.Live
	switch {
	case r.keepsWebhook():
		// By the time that the webhook goes, it will have converted every object.
		old.Spec, old.Status.StoredVersions = WithStorage(old.Spec, r.to), []string{r.to}
	case r.from != r.to || usesWebhook(&old.Spec):
	case r.bridged() && !r.hidesStale():
		old.Status.StoredVersions = []string{r.to}
	case !r.rewrites:
		// Objects that an earlier change left in an old version are no harm of
		// this one, unless it changes that version.
		old.Status.StoredVersions = slices.DeleteFunc(slices.Clone(old.Status.StoredVersions), func(v string) bool {
			live, want := findVersion(&old.Spec, v), findVersion(&r.want, v)
			return v != r.to && live != nil && want != nil && live.Served == want.Served && equality.Semantic.DeepEqual(live.Schema, want.Schema)
		})
	}
	ask := AskJudgement{Old: &old, New: r.judged(o.Facts.Rehearsals[w.Stage]), FieldsOnly: o.resumed()}
	if (r.rewrites || r.conversion != nil) && w.crd != nil && w.Stage != Contract {
		ask.Later = r.stale
	}
	if _, ask.Recent = step.(Follow); r.conversion != nil && !w.ends {
		ask.Conversion = &r.conversion.Conversion
	}
	return ask
}

// judged returns the desired CRD as it will be on this member. What its server drops
// would otherwise look like a change on every update.
func (r route) judged(rehearsal *Rehearsal) *manifest.CRD {
	if !rehearsal.dropsFields() && len(r.kept) == 0 {
		return r.Desired
	}
	want := r.Desired.Object()
	bundle, err := manifest.New(&definition{ObjectMeta: want.ObjectMeta, Spec: supported(r.keeping(want.Spec), rehearsal)})
	if err != nil {
		return r.Desired // That can only find more.
	}
	return bundle.CRDs()[0]
}

// hidesStale reports whether objects can hold fields that the live storage version does not show.
func (r route) hidesStale() bool {
	return slices.ContainsFunc(r.stale, func(v string) bool {
		return len(shape.Dropped(shape.Of(&r.Live.Spec, v), shape.Of(&r.Live.Spec, r.from), r.spare(v1alpha1.RuleDataLoss, r.to))) > 0
	})
}

// pertinent leaves out the findings that the way to the revision takes care of.
func (r route) pertinent() []v1alpha1.Finding {
	o, resumed := r.Observation, r.resumed()
	findings := slices.Clone(o.Facts.Judgement.Findings)
	if r.conversion != nil {
		findings = append(findings, r.surveyFindings(o.Facts.Judgement.Survey)...)
	}
	for i, f := range findings {
		if f.Rule == v1alpha1.RuleDataLoss && r.bringsBack(f.Version) {
			findings[i].Severity = v1alpha1.SeverityWarning
		}
	}
	return slices.DeleteFunc(findings, func(f v1alpha1.Finding) bool {
		switch f.Rule {
		case v1alpha1.RuleSubresourceAdded:
			return o.Set.StatusGate != nil
		case v1alpha1.RuleVersionRemoved, v1alpha1.RuleDowngrade, v1alpha1.RuleSchemaChange:
			// These were judged at the start. Since then, a bridge may have had versions
			// and fields that no revision ever did.
			return resumed || f.Rule == v1alpha1.RuleDowngrade && o.Set.Rollback
		default:
			return false
		}
	})
}

// bringsBack reports whether undoing a conversion serves a version again that stores
// nothing. What a write through it would drop, it would have dropped before as well.
// The stamp forgets an undoing before its versions retire, but not that it is a downgrade.
func (r route) bringsBack(version string) bool {
	undoes := r.conversion != nil && r.conversion.undone > 0 || r.resumed()
	accepted := r.Set.Rollback || slices.ContainsFunc(versionNames(&r.Live.Spec), func(newest string) bool {
		return r.Set.waives(compat.NewFinding(r.Desired, v1alpha1.RuleDowngrade, "", newest, "", ""))
	})
	return undoes && accepted && version != r.to && slices.Contains(r.opened(), version)
}
