package plan

import (
	"fmt"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// recallLosses ends a migration whose dry runs lost a value, and keeps it ended for
// a while. Only another try can tell whether the webhook has been mended.
func (r route) recallLosses() *stop {
	losses := r.Progress.Lost
	found := len(losses) > 0
	if !found && r.stamped() && r.Timing.Retry > 0 {
		losses = r.stamp().Losses
	}
	findings := r.lossFindings(losses)
	switch {
	case !blocks(compat.Decide(findings, r.Set.Policy.Upgrade, r.Set.Waivers)):
		return nil
	case !found:
		return &stop{refusal: findings}
	}
	step, _ := switchBack(r.Observation, losses)
	return &stop{verdict: &Verdict{Action: ActionUpdate, Step: step, Motive: Protect, Standing: Standing{Cause: SwitchingBack, Subject: findings[0].Path}}}
}

func misconverts(losses []stamp.Loss) bool {
	return slices.ContainsFunc(losses, func(loss stamp.Loss) bool { return loss.Culprit != stamp.Admission })
}

func (r route) lossFindings(losses []stamp.Loss) []v1alpha1.Finding {
	var findings []v1alpha1.Finding
	for _, loss := range losses {
		how, advice := "the conversion webhook does not bring back from "+loss.Version, "mend the webhook"
		switch loss.Culprit {
		case stamp.Admission:
			how, advice = "a mutating admission webhook or policy takes out of a rewrite", "have it leave the field alone"
		case stamp.Invalidity:
			how, advice = "cannot be shown to come back from "+loss.Version+", as the old version refuses the dry run", "correct what is invalid there"
		case stamp.Conversion:
		}
		f := compat.NewFinding(r.Desired, v1alpha1.RuleDataLoss, v1alpha1.SeverityBlocker, loss.Version, string(loss.Path), fmt.Sprintf(
			"%s holds a value that %s, in at least %s (%s); %s before the next try", loss.Path, how, excerpt.Count(loss.Objects, "object"), list(loss.Examples), advice))
		f.Objects, f.Examples = loss.Objects, loss.Examples
		findings = append(findings, f)
	}
	return findings
}
