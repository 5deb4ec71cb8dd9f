package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

func newCheckCommand() *cobra.Command {
	var run checkRun
	cmd := &cobra.Command{
		Use:   "check -f PATH [--against PATH]",
		Short: "Validate CRDs and compare two releases, with no cluster",
		Long: `Validate CRDs as an API server would and, with --against, compare them with an earlier release.

It sees no objects, so a change that may harm some is a warning; plan tells whether it does.
Use --upgrade Strict to fail on warnings.`,
		Example: `  crdfleet check -f config/crd
  git show main:crds.yaml | crdfleet check -f crds.yaml --against - -o markdown`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return run.check(cmd) },
	}
	run.files.addTo(cmd)
	run.policy.addTo(cmd)
	run.output.addTo(cmd, formatMarkdown)
	cmd.Flags().StringArrayVar(&run.against, "against", nil, "the earlier release, in any form that -f takes; may be repeated")
	return cmd
}

type checkRun struct {
	files   fileFlags
	against []string
	policy  policyFlags
	output  reportFlags
}

func (r *checkRun) check(cmd *cobra.Command) error {
	if slices.Contains(r.files.paths, "-") && slices.Contains(r.against, "-") {
		return errors.New("-f and --against cannot both read stdin")
	}
	content, earlier, err := r.files.loadAgainst(cmd, r.against)
	if err != nil {
		return err
	}
	result := validateRelease(content.Bundle)
	if len(r.against) > 0 {
		compareReleases(&result, earlier, content.Bundle)
	}

	policy, waivers := r.policy.over(v1alpha1.Policy{}, nil)
	var blocked []string
	for i := range result.CRDs {
		crd := &result.CRDs[i]
		crd.Findings = append([]v1alpha1.Finding{}, compat.Decide(crd.Findings, policy.Upgrade, waivers)...)
		if slices.ContainsFunc(crd.Findings, func(f v1alpha1.Finding) bool { return f.Severity == v1alpha1.SeverityBlocker }) {
			blocked = append(blocked, crd.Name)
		}
	}
	if err := r.output.print(cmd.OutOrStdout(), result); err != nil {
		return err
	}
	r.policy.noteIdleWaivers(cmd, result.Findings())
	if len(blocked) > 0 {
		return fmt.Errorf("%w in %s", errBlocked, excerpt.List(blocked, verdictListLimit))
	}
	return nil
}

// validateRelease finds what would keep a release off even an empty cluster.
func validateRelease(release *manifest.Bundle) report.Check {
	groups := map[string]plan.GroupNames{}
	for _, crd := range release.CRDs() {
		spec := crd.Object().Spec
		if groups[spec.Group] == nil {
			groups[spec.Group] = plan.GroupNames{}
		}
		groups[spec.Group][crd.Name()] = spec.Names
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

// compareReleases adds to result what changes on the way from earlier to release.
func compareReleases(result *report.Check, earlier []*manifest.CRD, release *manifest.Bundle) {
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
		}
	}
	result.Removed = []string{}
	for _, crd := range earlier {
		if release.Get(crd.Name()) == nil {
			result.Removed = append(result.Removed, crd.Name())
		}
	}
}
