package compat

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// NewFinding returns a finding about desired. Its ID depends on the CRD's common digest,
// the rule, the version and the path alone, so it is the same on every cluster.
func NewFinding(desired *manifest.CRD, rule v1alpha1.Rule, severity v1alpha1.Severity, version, path, message string) v1alpha1.Finding {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", desired.CommonDigest(), rule, version, path))
	id := []byte(hex.EncodeToString(sum[:5]))
	// With a letter in front, YAML never reads a pasted ID as a number.
	id[0] = 'a' + sum[5]%6
	return v1alpha1.Finding{ID: string(id), Rule: rule, Severity: severity, Version: version, Path: path, Message: message}
}

// Decide returns a copy of findings under a policy and its waivers, blockers first.
// Strict makes a blocker of every warning but UnsupportedField and Conversion. A waiver
// then lets its blocker through, unless that is ImmutableChange, Rejected, Conflict or
// ConversionFailed. The message of a blocker that could be waived ends by saying how.
func Decide(findings []v1alpha1.Finding, upgrade v1alpha1.UpgradePolicy, waivers []v1alpha1.Waiver) []v1alpha1.Finding {
	findings = slices.Clone(findings)
	for i := range findings {
		f := &findings[i]
		if upgrade == v1alpha1.UpgradeStrict && f.Severity == v1alpha1.SeverityWarning && f.Rule != v1alpha1.RuleUnsupportedField && f.Rule != v1alpha1.RuleConversion {
			f.Severity = v1alpha1.SeverityBlocker
		}
		if f.Severity != v1alpha1.SeverityBlocker || !waivable(f.Rule) {
			continue
		}
		hint := ", or waive " + f.ID
		f.Message = strings.TrimSuffix(f.Message, hint)
		if slices.ContainsFunc(waivers, func(w v1alpha1.Waiver) bool { return w.ID == f.ID }) {
			f.Severity = v1alpha1.SeverityWaived
		} else {
			f.Message += hint
		}
	}
	return sorted(findings)
}

func waivable(rule v1alpha1.Rule) bool {
	return rule != v1alpha1.RuleImmutableChange && rule != v1alpha1.RuleRejected && rule != v1alpha1.RuleConflict && rule != v1alpha1.RuleConversionFailed
}

// sorted orders findings in place by weight. Schema changes come last within a
// severity, as they are many and say least, and a status shows only the first few.
func sorted(findings []v1alpha1.Finding) []v1alpha1.Finding {
	severities := []v1alpha1.Severity{v1alpha1.SeverityBlocker, v1alpha1.SeverityWaived, v1alpha1.SeverityWarning}
	rank := func(f v1alpha1.Finding) int {
		n := 3 * slices.Index(severities, f.Severity)
		switch {
		case !waivable(f.Rule):
			return n
		case f.Rule == v1alpha1.RuleSchemaChange:
			return n + 2
		default:
			return n + 1
		}
	}
	slices.SortStableFunc(findings, func(a, b v1alpha1.Finding) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Path, b.Path))
	})
	return findings
}

// clip puts text from a CRD on one line of bounded length.
func clip(text string) string {
	return excerpt.Text(strings.Join(strings.Fields(text), " "), 240)
}
