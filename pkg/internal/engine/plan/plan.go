// Package plan decides what to do about one CRD on one member. It is pure: the
// hub, the command line and the library gather the facts and all ask here.
package plan

import (
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/ownership"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Action is what a revision does to a CRD's content.
type Action string

// The actions. Stamping a CRD whose content is right already is ActionNone.
const (
	ActionNone   Action = "none"
	ActionCreate Action = "create"
	ActionUpdate Action = "update"
)

// Set holds what is the same for all of a set's CRDs.
type Set struct {
	ownership.Contender
	Policy     v1alpha1.Policy
	Waivers    []v1alpha1.Waiver
	StatusGate *v1alpha1.StatusGate
	// Origin and ChangeCause are stamped on the CRDs that the revision changes.
	Origin, ChangeCause string
	// Writer names the hub that keeps the set, and is "" for anything but a hub.
	Writer string
}

// Input is all that a decision depends on.
type Input struct {
	Set     Set
	Desired *manifest.CRD
	// Live is normalized, and nil where the CRD does not exist.
	Live *apiextensionsv1.CustomResourceDefinition
	// Delivered says that Desired has been seen in place, which tells a deleted
	// CRD from a new one.
	Delivered bool
	Facts     Facts
	// DryRun is nil until the write of an earlier decision has been tried.
	DryRun *DryRun
}

// Decision is the next thing to do about a CRD.
type Decision struct {
	Action Action
	// Write is the object to create or update, or nil. It shares its schemas with
	// the bundle, and carries the resourceVersion that the decision rests on.
	Write *apiextensionsv1.CustomResourceDefinition
	// ChangesSpec is false for a Write that touches only metadata.
	ChangesSpec bool
	// Job is the work on the objects that follows Write.
	Job Job
	// State and Message describe the CRD once Write is done.
	State   v1alpha1.State
	Message string
	// Established says that the CRD serves the revision once Write is done.
	Established bool
	// Begun says that this content was written here before, so that Write
	// finishes or repairs it rather than bringing something new.
	Begun bool
	// Resumed says that the way to this content was taken, and not gone to the end.
	Resumed bool
	// Drifted says that Write undoes somebody else's change.
	Drifted bool
	// ClaimsNames says that the server has yet to accept the CRD's names.
	ClaimsNames bool
	// Terminating says that the CRD has to be gone before it can be created.
	Terminating bool
	// Contested says that the CRD waits for one that the set does not control.
	Contested bool
	// Steps says in words what is left to do, Write included.
	Steps    []string
	Findings []v1alpha1.Finding
}

// Settled reports whether a CRD's metadata proves that there is nothing to do.
func Settled(set Set, desired *manifest.CRD, live *metav1.ObjectMeta, serverVersion string) bool {
	if live == nil || live.DeletionTimestamp != nil {
		return false
	}
	s, want := stamp.Read(live), desired.Object()
	leaves := set.Policy.Migration == v1alpha1.MigrationOnRemoval || set.Policy.Migration == v1alpha1.MigrationNever
	return s.Set == set.Set && s.Digest == desired.Digest() && s.Intact(live) &&
		(s.Unfinished == "" || s.Unfinished == stamp.Unmigrated && leaves) &&
		(s.Unsupported.Fields == "" || s.Unsupported.ServerVersion == serverVersion) &&
		contains(live.Labels, want.Labels) && contains(live.Annotations, want.Annotations) &&
		set.Conflict(set.Policy.Adoption, &want.ObjectMeta, live) == ""
}

// Decide returns the next step towards in.Desired.
func Decide(in Input) Decision {
	if in.Live != nil && in.Live.DeletionTimestamp != nil {
		return Decision{
			Action:      ActionCreate,
			Terminating: true,
			Contested:   stamp.Read(&in.Live.ObjectMeta).Set == "",
			State:       v1alpha1.StateProgressing,
			Message:     "terminating; it is created again once it is gone",
		}
	}
	r := newRetirement(in)
	r.lossy = r.findLossy()
	next := r.stage()
	d := propose(r, next)
	d.Steps = steps(r, d)
	if in.DryRun != nil {
		d.Weigh(in.Set, UnsupportedFindings(in.Desired, in.DryRun.Unsupported)...)
	}
	want, live := &in.Desired.Object().ObjectMeta, in.liveMeta()
	if conflict := in.Set.Conflict(in.Set.Policy.Adoption, want, live); conflict != "" {
		d.Weigh(in.Set, Blocker(in.Desired, v1alpha1.RuleConflict, conflict))
		return d
	}
	if live != nil && stamp.Read(live).Set != in.Set.Set {
		// This is not weighed: under Strict it would be a blocker that nothing can waive.
		if owner := ownership.Owner(live, want); owner != "" {
			d.Findings = append(d.Findings, compat.NewFinding(in.Desired, v1alpha1.RuleConflict, v1alpha1.SeverityWarning, "", "", fmt.Sprintf(
				"taken from %s, which can still delete it, and all its objects with it; have it let go of the CRD", owner)))
		}
	}
	d.Weigh(in.Set, immutableChanges(in)...)
	if next.refusal != "" {
		d.Weigh(in.Set, Blocker(in.Desired, v1alpha1.RuleRejected, next.refusal))
	}
	return d
}

func (in Input) liveMeta() *metav1.ObjectMeta {
	if in.Live == nil {
		return nil
	}
	return &in.Live.ObjectMeta
}
