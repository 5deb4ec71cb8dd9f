package plan

import (
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
)

// Verdict says how a CRD stands, and what to do about it next.
type Verdict struct {
	Action Action
	// Step is nil if there is nothing to do for now.
	Step   Step
	Motive Motive
	// Rival is whose change the step undoes, if it undoes one.
	Rival Rival
	// Standing describes the CRD once a write is made, or while other work goes on.
	Standing
	// Findings has the blockers first.
	Findings []v1alpha1.Finding
}

// Action is what a revision does to a CRD's content.
type Action string

// The actions. Stamping a CRD whose content is right already is ActionNone.
const (
	ActionNone   Action = "none"
	ActionCreate Action = "create"
	ActionUpdate Action = "update"
)

// Motive is why a step is taken.
type Motive int

const (
	// Deliver brings new content, and so waits until the whole revision can go.
	Deliver Motive = iota
	// Continue goes on with content that was written before.
	Continue
	// Repair undoes somebody else's change.
	Repair
	// Protect keeps objects from harm on a member that cannot have the revision.
	Protect
)

// Stage is a form that a CRD takes on the way to a revision.
type Stage string

// The stages, in order. Most changes need only Contract.
const (
	// Expand holds objects in their old shape and the new.
	Expand Stage = "Expand"
	// Hold has the new content, and waits for something outside crdfleet.
	Hold Stage = "Hold"
	// Cutover is Expand without the old defaults.
	Cutover Stage = "Cut over"
	// Fence takes only the new shape, and still shows the old.
	Fence Stage = "Fence"
	// Bridge has the new content, and all versions and fields of the old.
	Bridge Stage = "Bridge"
	// Close is a Bridge that no longer serves the versions that go.
	Close Stage = "Close"
	// Contract is the manifest's CRD.
	Contract Stage = "Contract"
)

// Standing is how far a CRD has come, and why no further.
type Standing struct {
	Stage Stage
	Cause Cause
	// Subject is what the cause is about: versions, fields, a workload or a rival.
	Subject string
	// Error is how the conversion webhook fails, where that is the cause.
	Error string
	// Established says that the CRD serves the revision.
	Established bool
}

// Cause is why a CRD is not simply in sync.
type Cause int

// The causes. words.go says what each means.
const (
	InSync Cause = iota
	Finding
	Unjudged
	Establishing
	Terminating
	TerminatingUnwatched
	Uncovering
	CatchingUp
	TryingAddress
	AddressFails
	TryingWebhook
	TryingObjects
	AwaitingWebhook
	AwaitingHelm
	AwaitingGate
	Copying
	AwaitingCutover
	CuttingOver
	Retiring
	StoringDefaults
	Fencing
	SwitchingBack
	Truce
	Sealing
	NotEmpty
	MayBeWanted
)

// State returns the state that a cause amounts to.
func (c Cause) State() v1alpha1.State {
	switch c {
	case InSync, NotEmpty, MayBeWanted:
		return v1alpha1.StateSynced
	case Finding:
		return v1alpha1.StateBlocked
	case Unjudged, Truce:
		return v1alpha1.StateFailed
	case AddressFails, AwaitingWebhook, AwaitingHelm, AwaitingGate, AwaitingCutover:
		return v1alpha1.StateHeld
	case TryingObjects, Retiring, StoringDefaults, Fencing, Copying, CuttingOver:
		return v1alpha1.StateMigrating
	default:
		return v1alpha1.StateProgressing
	}
}

// Fleeting reports whether the CRD is in a state that it should not be left in.
func (c Cause) Fleeting() bool { return c == TryingAddress || c == TryingObjects || c == SwitchingBack }

// Blocked reports whether a finding keeps the revision off the member.
func (v Verdict) Blocked() bool { return v.Cause == Finding }

// Obstructs reports whether the revision's other CRDs have to wait for this one.
func (v Verdict) Obstructs() bool {
	return slices.Contains([]Cause{Finding, Unjudged, Terminating, TerminatingUnwatched, Uncovering, SwitchingBack}, v.Cause) ||
		v.Cause == CatchingUp && v.Motive == Deliver
}

// Contested reports whether the CRD waits for one that may not carry the set's label.
func (v Verdict) Contested() bool {
	return v.Cause == TerminatingUnwatched || v.Cause == Truce || v.Blocked() && v.Findings[0].Rule == v1alpha1.RuleConflict
}

// weigh returns v with findings, as the set's policy and waivers judge them. A
// blocker among them withdraws the step.
func (v Verdict) weigh(set Set, findings ...v1alpha1.Finding) Verdict {
	findings = compat.Decide(findings, set.Policy.Upgrade, set.Waivers)
	if !blocks(findings) {
		v.Findings = slices.Concat(v.Findings, findings)
		return v
	}
	v.Step, v.Findings = nil, slices.Concat(findings, v.Findings)
	v.Standing = Standing{Cause: Finding, Established: v.Established && v.Action == ActionNone}
	return v
}

// blocks takes findings that have been through [compat.Decide].
func blocks(findings []v1alpha1.Finding) bool {
	return len(findings) > 0 && findings[0].Severity == v1alpha1.SeverityBlocker
}
