package fleet

import (
	"cmp"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/guard"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/member"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
)

const (
	maxAttention = 20
	maxFindings  = 10
)

// Report is what a worker knows about its member.
type Report struct {
	// Connection is zero until the current target has been probed.
	Connection Connection `json:"connection"`
	// Sets has the latest result of each set. Its Revision and ObservedGeneration
	// say which assignment it answers, and its Roster has only what the pass has seen.
	Sets map[string]v1alpha1.SetStatus `json:"sets,omitempty"`
	// Applied has the last revision that each set began to write.
	Applied map[string]Applied `json:"applied,omitempty"`
	// Guard is nil until it is known, and zero for a member with no managed CRD.
	Guard *guard.Standing `json:"guard,omitempty"`
}

// setStatus boils a result down to a bounded size.
func setStatus(a Assignment, result member.Result) v1alpha1.SetStatus {
	status := v1alpha1.SetStatus{
		Name: a.Set.Set, ObservedGeneration: a.Generation, Revision: a.Revision(),
		State: result.State, Message: result.Message, PublishedIn: result.PublishedIn, Roster: sightings(result).Encode(),
	}
	if a.Bundle != nil {
		status.CRDs.Total = int32(len(a.Bundle.CRDs()))
	}
	for _, crd := range result.CRDs {
		if crd.Established {
			status.CRDs.Established++
		}
		if crd.State == v1alpha1.StateHeld && crd.Cause == plan.AwaitingCutover {
			status.CRDs.AwaitingCutover++
		}
		if crd.State == v1alpha1.StateHeld && crd.WebhookFails {
			status.CRDs.WebhookFails++
		}
		if crd.State == v1alpha1.StateSynced && !crd.Leaving {
			status.CRDs.Synced++
		}
		if crd.State == v1alpha1.StateSynced {
			// The other findings were about the change, which is over.
			crd.Findings = slices.DeleteFunc(slices.Clone(crd.Findings), func(f v1alpha1.Finding) bool {
				return f.Severity != v1alpha1.SeverityWaived && f.Rule != v1alpha1.RuleConflict && f.Rule != v1alpha1.RuleUnsupportedField && f.Rule != v1alpha1.RuleConversion
			})
		}
		if crd.Message != "" || len(crd.Findings) > 0 {
			status.Attention = append(status.Attention, v1alpha1.CRDStatus{
				Name: crd.Name, State: crd.State, Message: crd.Message,
				Stage: string(crd.Stage), Migration: crd.Migration, Findings: first(crd.Findings, maxFindings),
			})
		}
	}
	slices.SortStableFunc(status.Attention, func(a, b v1alpha1.CRDStatus) int {
		return cmp.Compare(member.Urgency(b.State), member.Urgency(a.State))
	})
	status.Attention = first(status.Attention, maxAttention)
	return status
}

// first copies, so that the rest can be collected.
func first[T any](items []T, n int) []T {
	return slices.Clone(items[:min(n, len(items))])
}
