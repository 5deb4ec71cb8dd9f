package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// policyFlags are the command line's form of a CRDSet's policy and waivers.
type policyFlags struct {
	upgrade, adoption, migration, protect choice
	waive                                 []string
	save                                  *pflag.Flag
}

func (f *policyFlags) addTo(cmd *cobra.Command) {
	f.upgrade.addFlag(cmd, "upgrade", "", "block what harms objects, or warnings too", string(v1alpha1.UpgradeSafe), string(v1alpha1.UpgradeStrict))
	cmd.Flags().StringSliceVar(&f.waive, "waive", nil, "let the finding with this `ID` through; may be repeated")
}

// addClusterPoliciesTo adds the policies that mean nothing without a cluster.
func (f *policyFlags) addClusterPoliciesTo(cmd *cobra.Command) {
	f.adoption.addFlag(cmd, "adoption", "", "which existing CRDs to take: those that show no other owner, none, or all",
		string(v1alpha1.AdoptionIfUnowned), string(v1alpha1.AdoptionNever), string(v1alpha1.AdoptionAlways))
	f.migration.addFlag(cmd, "migration", "", "when to rewrite objects: whenever an old version is stored, when one has to go, or never",
		string(v1alpha1.MigrationAuto), string(v1alpha1.MigrationOnRemoval), string(v1alpha1.MigrationNever))
	f.protect.addFlag(cmd, "protect", "", "what the cluster's guard refuses: deleting the CRDs, others' changes to their versions and names too, or nothing",
		string(v1alpha1.ProtectDelete), string(v1alpha1.ProtectAll), string(v1alpha1.ProtectNone))
	cmd.Flags().Bool("save", true, "keep the values that a conversion or a waiver takes out of an object in its annotation "+v1alpha1.AnnotationSaved)
	f.save = cmd.Flags().Lookup("save")
}

// over returns a policy and waivers with the user's flags laid over them.
func (f *policyFlags) over(policy v1alpha1.Policy, waivers []v1alpha1.Waiver) (v1alpha1.Policy, []v1alpha1.Waiver) {
	policy.Upgrade = override(policy.Upgrade, f.upgrade)
	policy.Adoption = override(policy.Adoption, f.adoption)
	policy.Migration = override(policy.Migration, f.migration)
	policy.Protect = override(policy.Protect, f.protect)
	if f.save != nil && f.save.Changed {
		policy.Save = new(f.save.Value.String() == "true")
	}
	waivers = slices.Clone(waivers)
	for _, id := range f.waive {
		waivers = append(waivers, v1alpha1.Waiver{ID: id})
	}
	return policy, waivers
}

// override prefers the user's choice to value, and value to the flag's default.
func override[T ~string](value T, flag choice) T {
	if flag.given || value == "" {
		return T(flag.value)
	}
	return value
}

// noteIdleWaivers points out each --waive that did not do what it was meant to.
func (f *policyFlags) noteIdleWaivers(cmd *cobra.Command, findings []v1alpha1.Finding) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(f.waive))) {
		i := slices.IndexFunc(findings, func(finding v1alpha1.Finding) bool { return finding.ID == id })
		if i < 0 {
			printNote(cmd, "--waive %s matches no finding; an ID changes whenever its CRD does", id)
		} else if findings[i].Severity == v1alpha1.SeverityBlocker {
			printNote(cmd, "--waive %s has no effect: %s findings cannot be waived", id, findings[i].Rule)
		}
	}
}
