package report

import (
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
)

// maxWaivers is how many findings one offered command waives.
const maxWaivers = 20

// A Suggestion is a command to run next.
type Suggestion struct {
	// Purpose is a sentence, less its colon.
	Purpose string
	// Command is a line for a POSIX shell.
	Command string
}

// suggest returns the commands that lead on from the findings of clusters.
func (in Invocation) suggest(findings []finding) (next []Suggestion) {
	if !in.has("filename") && !in.has("crdset") {
		return nil // The CRDs are crdfleet's own.
	}
	var all []FleetFinding
	for _, f := range findings {
		all = append(all, f.FleetFinding)
	}
	next = append(next, in.affected(all)...)
	if i := slices.IndexFunc(all, ruleMayResolve); i >= 0 {
		next = append(next, in.draftFromCluster(all[i:])...)
	}
	// The message has the command with a placeholder, which only the invocation can fill in.
	if slices.ContainsFunc(all, func(f FleetFinding) bool { return strings.Contains(f.Message, "crdfleet adopt") }) && in.has("filename") {
		adopt := []string{"adopt"}
		if !in.has("set") {
			adopt = append(adopt, "--set", "default")
		}
		next = append(next, in.offer("Make the old owner let go of the CRDs (--dry-run shows how)", adopt)...)
	}
	return append(next, in.waive(all)...)
}

// ForSet returns the commands that lead on from the findings of a hub's set.
func (in Invocation) ForSet(set string, findings []FleetFinding, hasAgent func(cluster string) bool) []Suggestion {
	next := in.affected(slices.DeleteFunc(slices.Clone(findings), func(f FleetFinding) bool { return !f.Listable(hasAgent) }), "--from-set", set)
	if ids, purpose := waivable(findings); len(ids) > 0 {
		next = append(next, in.offer(purpose, append([]string{"waive", set}, ids...))...)
	}
	return next
}

// affected offers to list the objects behind the blocker that has the most.
func (in Invocation) affected(findings []FleetFinding, arguments ...string) []Suggestion {
	var worst FleetFinding
	for _, f := range findings {
		if f.Severity == v1alpha1.SeverityBlocker && f.Objects > worst.Objects {
			worst = f
		}
	}
	if worst.Objects == 0 {
		return nil
	}
	return in.offer("List every object behind a finding, by its ID", append([]string{"affected", worst.ID}, arguments...))
}

func ruleMayResolve(f FleetFinding) bool {
	return f.Severity == v1alpha1.SeverityBlocker && (f.Rule == v1alpha1.RuleDataLoss || f.Rule == v1alpha1.RuleInvalidObjects)
}

const draftPurpose = "Draft conversion rules for the fields that have moved"

// draftFromCluster takes the earlier release from the cluster that the first finding blocks.
func (in Invocation) draftFromCluster(findings []FleetFinding) []Suggestion {
	if in.readsStdin() {
		return nil
	}
	cluster, purpose := findings[0].Clusters[0].Cluster, draftPurpose
	get := []string{"kubectl", "get", "crd"}
	for _, f := range findings {
		if ruleMayResolve(f) && slices.Contains(f.ClusterNames(), cluster) && !slices.Contains(get, f.CRD) {
			get = append(get, f.CRD)
		}
	}
	get = append(get, "-o", "yaml")
	// A hub's members are not the user's contexts, if often named alike.
	viaHub := in.has("selector") || in.has("crdset")
	if viaHub || in.has("context") || in.has("all-contexts") {
		get = append(get, "--context", cluster)
	}
	if viaHub {
		purpose += ", with your own context for " + cluster
	}
	get = append(get, in.words(func(name string) bool { return name == "kubeconfig" })...)
	without := []string{"upgrade", "waive"}
	if !in.has("crdset") {
		without = append(without, "set") // which check takes only to pick a set from a file
	}
	drafts := in.offer(purpose, []string{"check", "--suggest", "--against", "-"}, without...)
	for i := range drafts {
		drafts[i].Command = ShellLine(get...) + " | " + drafts[i].Command
	}
	return drafts
}

func (in Invocation) waive(findings []FleetFinding) []Suggestion {
	ids, purpose := waivable(findings)
	if len(ids) == 0 {
		return nil
	}
	if in.has("selector") || in.has("crdset") {
		purpose += "; a hub needs the IDs in the set's spec.waivers"
	}
	return in.offer(purpose, []string{in.Command, "--waive", strings.Join(ids, ",")})
}

// waivable returns the IDs of the first blockers that can be waived, and what waiving them means.
func waivable(findings []FleetFinding) (ids []string, purpose string) {
	loses := false
	for _, f := range findings {
		waived := compat.Decide([]v1alpha1.Finding{f.Finding}, v1alpha1.UpgradeSafe, []v1alpha1.Waiver{{ID: f.ID}})
		if f.Severity == v1alpha1.SeverityBlocker && waived[0].Severity == v1alpha1.SeverityWaived && !slices.Contains(ids, f.ID) {
			ids, loses = append(ids, f.ID), loses || f.Rule == v1alpha1.RuleDataLoss
		}
	}
	purpose = "Accept the harm"
	if len(ids) > maxWaivers {
		ids, purpose = ids[:maxWaivers], "Accept the harm of the first blockers"
	}
	if loses {
		purpose += " (dropped values are saved in each object, unless saving is off)"
	}
	return ids, purpose
}
