package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// migrate stores every object in the new version: a trial, a first sweep while old
// clients still work, and a last one after the settling time.
func (r route) migrate() *stop {
	phase := r.Progress.Objects
	if r.from != r.to {
		phase = Untouched
	}
	// Any write goes through the webhook once storage has switched, whatever the policy.
	switched := r.converts() && (r.from != r.to || r.stamp().PreviousStorage != "")
	if !r.rewrites && (!switched || phase >= Tried) {
		return nil
	}

	// Some versions have to stay served until every object is stored anew: those that
	// show what a webhook would lose, and those that alone accept an object.
	var needed []string
	if r.converts() {
		needed = r.stale
	}
	if r.Progress.NeedsOld {
		needed = union(r.stale, r.retiring)
	}
	serve := union(r.open(), needed)
	switch {
	case phase < Tried:
		s := r.at(serve, r.takenUp(Trial{r.rewrite(Tried, serve)}))
		if s.work != nil {
			s.cause = r.trying(s.cause)
		}
		return s
	case phase < Moved && (len(r.open()) > 0 || r.Progress.NeedsOld):
		return r.at(serve, r.takenUp(r.rewrite(Moved, serve)))
	case len(needed) == 0:
		serve = nil
	}
	switch {
	case phase < Stored && len(intersect(serve, r.retiring)) == 0:
		return r.at(serve, r.settled(r.rewrite(Cleared, serve)))
	case phase < Stored:
		return r.at(serve, r.settled(r.rewrite(Stored, serve)))
	case len(r.stale) > 0:
		return r.at(serve, Trim{Storage: r.to})
	}
	return nil
}

// retire closes the retiring versions, and sees to it that nothing names them.
func (r route) retire() *stop {
	switch {
	case len(r.retiring) == 0 || r.unused():
		return nil
	case r.rewrites && r.Progress.Objects < Cleared:
		stragglers := r.rewrite(Cleared, nil)
		stragglers.OnlyNamed = true
		return r.at(nil, r.settled(stragglers))
	case len(r.lacking) > 0 && (len(r.open()) > 0 || r.Timing.Settling > 0):
		return r.at(nil, r.settled(nil))
	case !r.never() && !r.Progress.Reowned:
		return r.at(nil, r.takenUp(MoveReferences{Owners: r.owners(), Own: r.Progress.Objects < Cleared}))
	}
	return nil
}

// at returns the stop that stores the new version and serves these old ones.
func (r route) at(serve []string, work Step) *stop {
	s := &stop{stage: Bridge, spec: r.bridge(r.to, serve...), work: work, cause: Retiring, subject: list(union(r.stale, r.retiring))}
	if len(r.retiring) > 0 && len(intersect(serve, r.retiring)) == 0 {
		if hold := r.helmHold(); hold != nil {
			return hold // A release may have come since the migration began.
		}
		s.stage = Close
	}
	if s.subject == "" && len(r.defaults) > 0 {
		s.cause, s.subject = StoringDefaults, fields(allPaths(r.defaults))
	} else if s.subject == "" {
		s.subject = r.stamp().PreviousStorage
	}
	return s
}

// obeyNever refuses what cannot be made safe without rewriting objects, where the
// policy or a lack of rights rules that out.
func (r route) obeyNever() *stop {
	census := r.Facts.Census
	if census == nil || !r.never() && census.Err == nil {
		return nil
	}
	var findings []v1alpha1.Finding
	why := "the migration policy is Never; allow OnRemoval"
	if census.Err != nil {
		why = fmt.Sprintf("they cannot be listed: %v", census.Err)
	}
	for _, version := range slices.Sorted(maps.Keys(r.defaults)) {
		for _, path := range r.defaults[version] {
			findings = append(findings, compat.NewFinding(r.Desired, v1alpha1.RuleUnverified, v1alpha1.SeverityBlocker, version, string(path), fmt.Sprintf(
				"the default of %s changes in %s, so objects that show it have to be rewritten to keep their value, but %s", path, version, why)))
		}
	}
	if r.never() && len(r.lacking) > 0 && !r.unused() {
		switch inUse := intersect(r.lacking, union(r.stale, census.Named)); {
		case len(inUse) > 0:
			findings = append(findings, blocker(r.Desired, v1alpha1.RuleRejected, fmt.Sprintf(
				"%s cannot go while objects may be stored in it or name it in managedFields, and the migration policy is Never; allow OnRemoval, or keep the version", list(inUse))))
		case (census.Err != nil || census.Objects > 0) && !r.Set.waives(unrewritten(r.Desired)):
			f := unrewritten(r.Desired)
			f.Message = fmt.Sprintf("only a rewrite proves that no object is stored in %s, and %s", list(r.lacking), why)
			findings = append(findings, f)
		}
	}
	if len(findings) == 0 {
		return nil
	}
	return &stop{refusal: findings}
}

// unrewritten is the finding for removing a version on the word of status.storedVersions.
func unrewritten(desired *manifest.CRD) v1alpha1.Finding {
	return compat.NewFinding(desired, v1alpha1.RuleUnverified, v1alpha1.SeverityBlocker, "", ".status.storedVersions", "")
}
