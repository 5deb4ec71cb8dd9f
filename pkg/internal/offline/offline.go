// Package offline judges a release without a cluster.
package offline

import (
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
	"github.com/crdfleet/crdfleet/pkg/internal/suggest"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Check says what to judge, and by which rules.
type Check struct {
	Release *manifest.Bundle
	// Compare asks for the changes from Earlier, which may be empty.
	Compare bool
	Earlier []*manifest.CRD
	// Objects is nil unless manifests were judged.
	Objects *Objects
	Upgrade v1alpha1.UpgradePolicy
	Waivers []v1alpha1.Waiver
}

// Run sees no objects, so a change that may harm some is a warning.
func (c Check) Run() report.Check {
	result := validate(c.Release)
	if c.Compare {
		compare(&result, c.Earlier, c.Release)
	}
	if c.Objects != nil {
		c.Objects.addTo(&result)
	}
	for i := range result.CRDs {
		crd := &result.CRDs[i]
		crd.Findings = append([]v1alpha1.Finding{}, compat.Decide(crd.Findings, c.Upgrade, c.Waivers)...)
	}
	return result
}

// validate finds what would keep a release off even an empty cluster.
func validate(release *manifest.Bundle) report.Check {
	groups := map[string]plan.GroupNames{}
	for _, crd := range release.CRDs() {
		spec := crd.Object().Spec
		if groups[spec.Group] == nil {
			groups[spec.Group] = plan.GroupNames{}
		}
		groups[spec.Group][crd.Name()] = plan.Names{Wanted: spec.Names}
	}

	result := report.Check{Digest: release.Digest(), CRDs: []report.CRD{}, Skipped: release.Skipped()}
	for _, crd := range release.CRDs() {
		object, findings := crd.Object(), compat.Validate(crd)
		if message := plan.TooLarge(object); message != "" {
			findings = append(findings, compat.NewFinding(crd, v1alpha1.RuleRejected, v1alpha1.SeverityBlocker, "", "", message))
		}
		if message := groups[object.Spec.Group].Collision(crd.Name()); message != "" {
			findings = append(findings, compat.NewFinding(crd, v1alpha1.RuleConflict, v1alpha1.SeverityBlocker, "", "", message))
		}
		result.CRDs = append(result.CRDs, report.CRD{Name: crd.Name(), Findings: findings})
	}
	return result
}

// compare adds to result what changes on the way from earlier to release.
func compare(result *report.Check, earlier []*manifest.CRD, release *manifest.Bundle) {
	byName := map[string]*manifest.CRD{}
	for _, crd := range earlier {
		byName[crd.Name()] = crd
	}
	for i := range result.CRDs {
		crd := &result.CRDs[i]
		crd.Changes = []compat.Change{}
		switch before, desired := byName[crd.Name], release.Get(crd.Name); {
		case before == nil:
			crd.Action = crdsync.ActionCreate
		case before.Digest() == desired.Digest():
			crd.Action = crdsync.ActionNone
		default:
			old := before.Object()
			crd.Action = crdsync.ActionUpdate
			crd.Changes = append(crd.Changes, compat.Diff(old, desired)...)
			crd.Findings = append(crd.Findings, compat.Compare(old, desired).Findings()...)
			if suggest.LeftToWebhook(before, desired) {
				continue
			}
			trace := suggest.Follow(before, desired)
			if creditRules(crd, trace); trace.Loses() {
				result.Unconverted = append(result.Unconverted, crd.Name)
			}
		}
	}
	result.Removed = []string{}
	for _, crd := range earlier {
		if release.Get(crd.Name()) == nil {
			result.Removed = append(result.Removed, crd.Name())
		}
	}
}

// creditRules says of each change what the rules do about it. Its finding stays, since
// clients and manifests still have to follow.
func creditRules(crd *report.CRD, trace *suggest.Trace) {
	for i, change := range crd.Changes {
		if fate := trace.Fate(fieldpath.Path(change.Path)); fate != "" && change.Kind != compat.ChangeAdded {
			crd.Changes[i].Detail = strings.TrimPrefix(change.Detail+"; "+fate, "; ")
		}
	}
	for i, finding := range crd.Findings {
		advice := strings.LastIndex(finding.Message, "; ")
		if fate := trace.Fate(fieldpath.Path(finding.Path)); fate != "" && finding.Rule == v1alpha1.RuleSchemaChange && advice >= 0 {
			crd.Findings[i].Message = finding.Message[:advice] + "; " + fate + "; run crdfleet convert on its manifests"
		}
	}
}
