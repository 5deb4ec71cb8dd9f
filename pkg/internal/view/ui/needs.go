package ui

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/member"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/rollout"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
)

// need is something that takes a person. The page lists each set's each reason once.
type need struct {
	Set     string `json:"set,omitempty"`
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
}

func newNeed(set, reason, message string) need {
	return need{Set: set, Reason: reason, Message: excerpt.Text(message, 200)}
}

// troubles are the states that a cluster does not leave by itself.
var troubles = []v1alpha1.State{v1alpha1.StateBlocked, v1alpha1.StateFailed, v1alpha1.StateUnknown, v1alpha1.StateHeld, v1alpha1.StateOutOfSync}

// needs leaves out what the set's cells tell.
func (s set) needs() (needs []need) {
	switch ready := report.Ready(s.CRDSet); ready.Reason {
	case v1alpha1.ReasonSourceUnavailable, v1alpha1.ReasonSourceInvalid, v1alpha1.ReasonInvalidSelector, v1alpha1.ReasonNoClusters,
		v1alpha1.ReasonRevisionUnavailable, v1alpha1.ReasonEmptyWave, v1alpha1.ReasonHalted:
		needs = append(needs, newNeed(s.Name, ready.Reason, ready.Message))
	}
	for _, wave := range s.waves() {
		if wave.State == v1alpha1.WaveAwaitingApproval {
			what := s.origin(s.Status.Rollout.Revision)
			if s.rollingBack() {
				what = "the rollback to " + what
			}
			needs = append(needs, newNeed(s.Name, v1alpha1.ReasonAwaitingApproval, "wave "+wave.Name+" waits for approval of "+what))
		}
	}
	if rollout.CutoverCommand(s.CRDSet, &s.Status) != nil {
		needs = append(needs, newNeed(s.Name, "AwaitingCutover", "a conversion is in Hold until its cut-over is approved"))
	}
	return needs
}

func clusterNeeds(cluster *v1alpha1.ManagedCluster) (needs []need) {
	for _, d := range cluster.Status.Deletions {
		needs = append(needs, newNeed("", reasonDeleted, "somebody deleted "+excerpt.List(d.CRDs, 3)+", and every object went too"))
	}
	if link := report.Connected(cluster); link.Reason != v1alpha1.ReasonConnected && link.Reason != v1alpha1.ReasonConnecting {
		return append(needs, newNeed("", link.Reason, link.Message))
	}
	// An old member, or a set that wants no guard, leaves nothing to do.
	if guarded := guardOf(cluster); guarded != nil && !slices.Contains([]string{v1alpha1.ReasonGuarded, v1alpha1.ReasonUnsupported, v1alpha1.ReasonUnprotected}, guarded.Reason) {
		needs = append(needs, newNeed("", reasonUnguarded, guarded.Message))
	}
	return needs
}

func (s set) cellNeeds(cluster *v1alpha1.ManagedCluster, c cell) []need {
	if !meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ConditionConnected) {
		return nil // The cluster's own need covers its sets.
	}
	entry := cluster.Status.Set(s.Name)
	if entry == nil || c.Stale {
		return nil
	}
	if !slices.Contains(troubles, c.State) {
		for _, crd := range entry.Attention {
			if cause, waits := strings.CutPrefix(crd.Message, member.AwaitingPermission); waits {
				return []need{newNeed(s.Name, "Forbidden", cause)}
			}
		}
		return nil
	}
	message := entry.Message
	if len(entry.Attention) > 0 {
		crd := entry.Attention[0]
		message = cmp.Or(message, crd.Message)
		if len(crd.Findings) > 0 && crd.Findings[0].Severity == v1alpha1.SeverityBlocker {
			message = string(crd.Findings[0].Rule) + " in " + crd.Name + ": " + crd.Findings[0].Message
		}
	}
	return []need{newNeed(s.Name, string(c.State), message)}
}
