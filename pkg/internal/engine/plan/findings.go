package plan

import (
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Blocker returns a finding about desired as a whole that keeps it, and so its
// revision, off a member.
func Blocker(desired *manifest.CRD, rule v1alpha1.Rule, message string) v1alpha1.Finding {
	return compat.NewFinding(desired, rule, v1alpha1.SeverityBlocker, "", "", message)
}

// Weigh adds findings as the set's policy and waivers judge them. A blocker
// among them withdraws the write.
func (d *Decision) Weigh(set Set, findings ...v1alpha1.Finding) {
	findings = compat.Decide(findings, set.Policy.Upgrade, set.Waivers)
	if len(findings) == 0 || findings[0].Severity != v1alpha1.SeverityBlocker {
		d.Findings = append(d.Findings, findings...)
		return
	}
	d.Findings = append(findings, d.Findings...)
	d.State, d.Message = v1alpha1.StateBlocked, findings[0].Message
	d.Established = d.Established && d.Action == ActionNone
	d.Contested = d.Contested || findings[0].Rule == v1alpha1.RuleConflict
	d.Write, d.Job = nil, Job{}
}

// Blocked reports whether a finding has withdrawn the write.
func (d *Decision) Blocked() bool { return d.State == v1alpha1.StateBlocked }

// Pertinent leaves out the findings that the way to the revision takes care of.
func Pertinent(set Set, d Decision, findings []v1alpha1.Finding) []v1alpha1.Finding {
	return slices.DeleteFunc(findings, func(f v1alpha1.Finding) bool {
		switch f.Rule {
		case v1alpha1.RuleSubresourceAdded:
			return set.StatusGate != nil
		case v1alpha1.RuleVersionRemoved, v1alpha1.RuleDowngrade:
			// These were judged at the start. Since then, a bridge may have served a
			// version that the revision never did.
			return d.Resumed
		}
		return false
	})
}

// immutableChanges finds what no server lets an update change. It comes before
// the dry run, which would only say so less clearly.
func immutableChanges(in Input) []v1alpha1.Finding {
	want := in.Desired.Object().Spec
	if in.Live == nil || in.Live.Spec.Scope == want.Scope && in.Live.Spec.Names.Kind == want.Names.Kind || !established(in.Live) {
		return nil
	}
	return slices.DeleteFunc(compat.Compare(in.Live, in.Desired).Findings(), func(f v1alpha1.Finding) bool {
		return f.Rule != v1alpha1.RuleImmutableChange
	})
}
