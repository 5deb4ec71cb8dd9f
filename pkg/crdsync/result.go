package crdsync

import (
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/member"
)

// Action is what a revision does to a CRD's content.
type Action string

// The actions. Labelling a CRD whose content is right already is ActionNone.
const (
	ActionNone   Action = "none"
	ActionCreate Action = "create"
	ActionUpdate Action = "update"
)

// Result is how a set stands on a cluster.
type Result struct {
	// State is the most pressing state of any CRD.
	State v1alpha1.State
	// Message explains a State other than Synced.
	Message string
	// CRDs is sorted by name. It is empty if the cluster could not be read.
	CRDs []CRDResult
}

// CRDResult is how one CRD stands on a cluster.
type CRDResult struct {
	// Name is "<plural>.<group>".
	Name string
	// Action is what was done or, if nothing was written, what would be.
	Action Action
	// State is how far the CRD has come.
	State v1alpha1.State
	// Message explains a State other than Synced.
	Message string
	// Migration is set while the CRD's objects are being rewritten.
	Migration *v1alpha1.MigrationProgress
	// Findings has the blockers first.
	Findings []v1alpha1.Finding
	// Steps says in words what Apply would do, in order. Only Plan fills it.
	Steps []string
	// Changes says how the revision differs from the live CRD. Only Plan fills it.
	Changes []compat.Change
	// Rules has the conversion rules that the cluster has yet to finish, and Samples
	// the first [Set.Samples] objects that they change. Only Plan fills them.
	Rules   []RuleCount
	Samples []Sample
}

// RuleCount is the number of objects that one conversion rule changes.
type RuleCount struct {
	Rule    string `json:"rule"`
	Objects int64  `json:"objects"`
}

// Sample is one object before and after a conversion. Unlike all else in a Result, it
// holds the object's values.
type Sample struct {
	Name          string
	Before, After map[string]any
}

// after returns the result of a further pass. An earlier pass's action and
// findings stand, although later passes find nothing to change.
func (r Result) after(pass member.Result) Result {
	next := Result{State: pass.State, Message: pass.Message, CRDs: r.CRDs}
	if len(pass.CRDs) == 0 {
		return next
	}
	next.CRDs = make([]CRDResult, len(pass.CRDs))
	for i, crd := range pass.CRDs {
		next.CRDs[i] = CRDResult{Name: crd.Name, Action: Action(crd.Action), State: crd.State, Message: crd.Message, Migration: crd.Migration, Findings: crd.Findings}
		if len(r.CRDs) > 0 {
			next.CRDs[i].inherit(r.CRDs[i])
		}
	}
	return next
}

func (c *CRDResult) inherit(earlier CRDResult) {
	if earlier.Action != ActionNone {
		c.Action = earlier.Action
	}
	for _, f := range earlier.Findings {
		switch i := slices.IndexFunc(c.Findings, func(g v1alpha1.Finding) bool { return g.ID == f.ID }); {
		case i < 0:
			c.Findings = append(slices.Clip(c.Findings), f)
		case f.Severity == v1alpha1.SeverityWaived && c.Findings[i].Severity == f.Severity:
			// The stamp has only its gist.
			c.Findings = slices.Replace(slices.Clone(c.Findings), i, i+1, f)
		}
	}
}

func failed(err error) (Result, error) {
	return Result{State: v1alpha1.StateFailed, Message: err.Error()}, err
}
