package plan

import (
	"fmt"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// recallLosses ends a migration whose dry runs lost a value, and keeps it ended until
// the objects or the webhook have changed. Each new try would switch storage again,
// and so expose every other writer to the same loss.
func (r route) recallLosses() *stop {
	mark, losses := r.stamp(), r.Progress.Lost
	found := len(losses) > 0
	if !found && r.stamped() {
		losses = mark.Losses
	}
	findings, ask := r.lossFindings(losses)
	if !blocks(compat.Decide(findings, r.Set.Policy.Upgrade, r.Set.Waivers)) {
		return nil
	}
	goBack := func(step Step) *stop {
		return &stop{verdict: &Verdict{Action: ActionUpdate, Step: step, Motive: Protect, Standing: Standing{Cause: SwitchingBack, Subject: findings[0].Path}}}
	}
	switch witness := r.Facts.Witness; {
	case found:
		step, _ := switchBack(r.Observation, losses, "")
		return goBack(step)
	case mark.Witness == "" && r.justWritten():
		return goBack(Wait{For: r.Timing.Lag})
	case witness == nil:
		return &stop{ask: ask}
	case *witness == "" || *witness == mark.Witness:
		return &stop{refusal: findings}
	case mark.Witness == "":
		step, _ := switchBack(r.Observation, losses, *witness)
		return goBack(step)
	}
	return nil
}

// lossFindings words losses, and asks after their first objects.
func (r route) lossFindings(losses []stamp.Loss) ([]v1alpha1.Finding, AskWitness) {
	var findings []v1alpha1.Finding
	var ask AskWitness
	for _, loss := range losses {
		how, advice := "the conversion webhook does not bring back from "+r.to, "mend the webhook"
		if loss.Culprit == stamp.Admission {
			how, advice = "a mutating admission webhook or policy takes out of a rewrite", "have it leave the field alone"
		}
		f := compat.NewFinding(r.Desired, v1alpha1.RuleDataLoss, v1alpha1.SeverityBlocker, r.to, string(loss.Path), fmt.Sprintf(
			"%s holds a value that %s, in at least %s (%s); %s", loss.Path, how, excerpt.Count(loss.Objects, "object"), list(loss.Examples), advice))
		f.Objects, f.Examples = loss.Objects, loss.Examples
		findings = append(findings, f)
		ask.Objects, ask.Status = union(ask.Objects, loss.Examples), ask.Status || loss.Path.InStatus()
	}
	return findings, ask
}
