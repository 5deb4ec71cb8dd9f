package plan

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/ownership"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// maxWaived bounds the stamp. Under Strict a release can need hundreds of waivers.
const maxWaived = 20

// Lasting returns the findings that still hold for a CRD which is in sync. Its metadata
// shows them all.
func Lasting(set Set, desired *manifest.CRD, live *metav1.ObjectMeta) []v1alpha1.Finding {
	mark := stamp.Read(live)
	return slices.Concat(set.inForce(mark), takeover(set, desired, live), UnsupportedFindings(desired, mark.Unsupported), KeptFindings(desired, mark.Kept))
}

// takeover warns that another tool can delete a CRD which the set takes or has taken. It
// is not weighed: under Strict it would be a blocker that nothing can waive.
func takeover(set Set, desired *manifest.CRD, live *metav1.ObjectMeta) []v1alpha1.Finding {
	if live == nil {
		return nil
	}
	claim, held := ownership.Holder(live, &desired.Object().ObjectMeta)
	if !held {
		return nil
	}
	occasion := ""
	if claim.Tool == ownership.Helm {
		occasion = ", at an uninstall, or at an upgrade or rollback that leaves it out"
	}
	return []v1alpha1.Finding{compat.NewFinding(desired, v1alpha1.RuleConflict, v1alpha1.SeverityWarning, "", "", fmt.Sprintf(
		"taken from %s, which can still delete it, and all its objects with it%s; %s", claim.Name, occasion, claim.Remedy(set.Set)))}
}

// inForce returns a stamp's waived findings. A hub's waiver ends when its set drops it,
// while a command's is given for one run, and lasts as long as what that wrote.
func (s Set) inForce(mark stamp.Stamp) []v1alpha1.Finding {
	return slices.DeleteFunc(mark.Waived, func(f v1alpha1.Finding) bool {
		return f.Severity != v1alpha1.SeverityWaived || s.Writer != "" && !s.waives(f)
	})
}

// withWaived adds the waivers that earlier writes for this revision have used.
func (o Observation) withWaived(v Verdict) Verdict {
	if !o.stamped() {
		return v
	}
	for _, f := range o.Set.inForce(o.stamp()) {
		if !hasFinding(v.Findings, f.ID) {
			v.Findings = append(slices.Clip(v.Findings), f)
		}
	}
	return v
}

// waived returns the stamp's record of waivers. It grows only with a write that is made
// anyway, so that it costs none.
func (r route) waived(w Write) []v1alpha1.Finding {
	var record []v1alpha1.Finding
	if last := r.stamp(); last.Digest == r.Desired.Digest() {
		record = last.Waived
	}
	if w.action == ActionNone && !w.adopts || !established(r.Live) || len(r.Set.Waivers) == 0 {
		return record
	}
	for _, f := range compat.Decide(r.waivable(), r.Set.Policy.Upgrade, r.Set.Waivers) {
		if f.Severity == v1alpha1.SeverityWaived && len(record) < maxWaived && !hasFinding(record, f.ID) {
			if advice := strings.LastIndex(f.Message, "; "); advice >= 0 {
				f.Message = f.Message[:advice]
			}
			f.Message, f.Examples = "when this revision was applied: "+excerpt.Text(f.Message, 240), nil
			record = append(record, f)
		}
	}
	return record
}

// waivable returns what the route has found, and what it has not looked for because of a waiver.
func (r route) waivable() []v1alpha1.Finding {
	findings := slices.Concat(r.lossFindings(r.Progress.Lost), r.olderRelease())
	if r.Facts.Judgement != nil {
		findings = append(findings, r.pertinent()...)
	}
	assume := func(f v1alpha1.Finding, message string) {
		f.Severity, f.Message = v1alpha1.SeverityBlocker, message
		findings = append(findings, f)
	}
	saved, _ := r.waivedLosses()
	for _, path := range saved {
		for _, version := range union(versionNames(&r.Live.Spec), versionNames(&r.want)) {
			assume(compat.NewFinding(r.Desired, v1alpha1.RuleDataLoss, "", version, string(path), ""),
				fmt.Sprintf("%s drops %s, whose values are saved in the annotation %s", version, path, v1alpha1.AnnotationSaved))
		}
	}
	for _, version := range r.helmWaived() {
		assume(r.helmFinding(version), version+" is retired even if a Helm release has objects in it")
	}
	if len(r.lacking) > 0 {
		assume(unrewritten(r.Desired), list(r.lacking)+" is removed without a rewrite of the objects")
	}
	return findings
}

// olderRelease returns the finding for a CRD whose own marks say that it goes back.
func (r route) olderRelease() []v1alpha1.Finding {
	if r.Live == nil || r.stamped() || r.Set.Rollback {
		return nil
	}
	return compat.OlderRelease(r.liveMeta(), r.Desired)
}

func hasFinding(findings []v1alpha1.Finding, id string) bool {
	return slices.ContainsFunc(findings, func(f v1alpha1.Finding) bool { return f.ID == id })
}
