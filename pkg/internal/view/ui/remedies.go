package ui

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/revision"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/rollout"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
)

// remedy is one way forward, with the commands that take it, if any do.
type remedy struct {
	Advice   string   `json:"advice"`
	Commands []string `json:"commands,omitempty"`
}

// mendable has the rules with advice that an edit of the objects may resolve too.
var mendable = map[v1alpha1.Rule]bool{v1alpha1.RuleDataLoss: true, v1alpha1.RuleConversionFailed: true}

// advice says what resolves a finding, other than an edit of its objects.
var advice = map[v1alpha1.Rule]string{
	v1alpha1.RuleDataLoss:           "If the field has moved, commit a conversion rule for it. crdfleet check --suggest drafts one from the two releases.",
	v1alpha1.RuleConversion:         "This stops nothing. Have whatever writes these objects use the new fields; crdfleet convert does that for manifests in Git.",
	v1alpha1.RuleConversionFailed:   "This cannot be waived. Correct the rule, or take the way on that the message names.",
	v1alpha1.RuleSchemaChange:       "Check that clients, and the manifests in Git, still fit the schema.",
	v1alpha1.RuleVersionRemoved:     "Move the version's readers and writers to another.",
	v1alpha1.RuleDowngrade:          "Check whether the source points at an older release than the cluster runs.",
	v1alpha1.RuleSubresourceRemoved: "Restore the subresource in the source.",
	v1alpha1.RuleSubresourceAdded:   "Run a controller that writes to /status.",
	v1alpha1.RuleUnverified:         "Let the hub list these objects on the member, or repair the conversion webhook.",
	v1alpha1.RuleUnsupportedField:   "Upgrade the cluster, and the hub tries the field again.",
	v1alpha1.RuleImmutableChange:    "This cannot be waived. Make a CRD of another name, and copy the objects to it.",
	v1alpha1.RuleRejected:           "This cannot be waived. Correct the CRD in the source.",
	v1alpha1.RuleConflict:           "This cannot be waived. Leave the CRD to one owner, or change the name that collides.",
}

func (h Hub) forFinding(s set, finding report.FleetFinding, hasAgent func(string) bool) (remedies []remedy) {
	if finding.Severity == v1alpha1.SeverityWaived {
		return nil
	}
	text, advised := advice[finding.Rule]
	if advised {
		remedies = append(remedies, remedy{Advice: text})
	}
	if first := finding.Clusters[0]; !advised || mendable[finding.Rule] {
		if edits := h.editExamples(first.Cluster, finding.CRD, first.Finding); len(edits) > 0 {
			remedies = append(remedies, remedy{Advice: "Mend the objects on " + first.Cluster + ". The hub checks again by itself.", Commands: edits})
		}
	}
	if finding.Objects > int64(len(finding.Examples)) && finding.Severity == v1alpha1.SeverityBlocker && isName(finding.ID) {
		remedies = append(remedies, h.listObjects(s, finding, hasAgent)...)
	}
	waived := compat.Decide([]v1alpha1.Finding{finding.Finding}, v1alpha1.UpgradeSafe, []v1alpha1.Waiver{{ID: finding.ID}})
	if waived[0].Severity == v1alpha1.SeverityWaived && !strings.HasPrefix(finding.ID, "-") {
		text := "Or accept the risk, on every cluster of the set."
		if finding.Rule == v1alpha1.RuleDataLoss {
			text = "Or let the field go, on every cluster of the set. Its values are saved in each object's annotation " + v1alpha1.AnnotationSaved + "."
			if save := s.Spec.Policy.Save; save != nil && !*save {
				text = "Or accept that the data is lost, on every cluster of the set."
			}
		}
		remedies = append(remedies, remedy{Advice: text, Commands: []string{h.command("crdfleet", "waive", s.Name, finding.ID)}})
	}
	return remedies
}

func (h Hub) listObjects(s set, finding report.FleetFinding, hasAgent func(string) bool) (remedies []remedy) {
	if finding.Listable(hasAgent) {
		remedies = append(remedies, remedy{Advice: "List all of the objects.", Commands: []string{h.command("crdfleet", "affected", finding.ID, "--from-set", s.Name)}})
	}
	if agents := slices.DeleteFunc(finding.ClusterNames(), func(name string) bool { return !hasAgent(name) }); len(agents) > 0 {
		remedies = append(remedies, remedy{Advice: "The hub cannot list the objects on a member with an agent (" + report.Names(agents) +
			"). Run crdfleet affected " + finding.ID + " with the set's file as --crdset, and your own --context for it."})
	}
	return remedies
}

// editExamples returns a command for each namespace. What is not a plain name
// is left out, since kubectl could take it for a flag however it is quoted.
func (h Hub) editExamples(cluster, crd string, finding v1alpha1.Finding) (commands []string) {
	resource := crd
	if finding.ExamplesVersion != "" { // Version may be one that only the revision has.
		resource = strings.Replace(crd, ".", "."+finding.ExamplesVersion+".", 1)
	}
	var namespaces []string
	names := map[string][]string{}
	for _, example := range finding.Examples {
		namespace, name, namespaced := strings.Cut(example, "/")
		if !namespaced {
			namespace, name = "", example
		}
		if !isName(resource) || !isName(name) || namespaced && !isName(namespace) {
			continue
		}
		if names[namespace] == nil {
			namespaces = append(namespaces, namespace)
		}
		names[namespace] = append(names[namespace], name)
	}
	for _, namespace := range namespaces {
		words := append([]string{"kubectl", "edit", resource}, names[namespace]...)
		if namespace != "" {
			words = append(words, "-n", namespace)
		}
		commands = append(commands, h.memberCommand(cluster, words...))
	}
	return commands
}

func isName(text string) bool { return len(validation.IsDNS1123Subdomain(text)) == 0 }

// forSet returns what would get a set moving. Ending a pin comes last, since it
// brings back what a rollback took away.
func (h Hub) forSet(s set) (remedies []remedy) {
	resume := []string{h.command("crdfleet", "resume", s.Name)}
	if s.Spec.Suspend {
		remedies = append(remedies, remedy{Advice: "The set is suspended. To go on:", Commands: resume})
	}
	if words := rollout.CutoverCommand(s.CRDSet, &s.Status); words != nil {
		remedies = append(remedies, remedy{Advice: "Once nothing needs the old fields, cut over, on every cluster of the set.", Commands: []string{h.command(words...)}})
	}
	what := "this revision"
	if s.rollingBack() {
		what = "the rollback"
	}
	for _, wave := range s.waves() {
		switch wave.State {
		case v1alpha1.WaveAwaitingApproval:
			approve := h.command("crdfleet", "approve", s.Name, wave.Name, "--revision", excerpt.Digest(s.Status.Rollout.Revision))
			remedies = append(remedies, remedy{Advice: "Let " + what + " into wave " + wave.Name + ".", Commands: []string{approve}})
		case v1alpha1.WaveHalted:
			remedies = append(remedies, h.retreat(s)...)
		}
	}
	if s.Spec.PinnedRevision != "" && !s.Spec.Suspend {
		remedies = append(remedies, remedy{Advice: "The set is pinned. Once its source is right, follow that again:", Commands: resume})
	}
	return remedies
}

// retreat offers the last earlier revision that reached every cluster.
func (h Hub) retreat(s set) []remedy {
	entry, err := revision.Before(s.Status.History, s.Spec.PinnedRevision)
	if err != nil || entry.Outcome != v1alpha1.OutcomeSynced {
		return nil
	}
	return []remedy{{
		Advice:   fmt.Sprintf("Take the whole set back to revision %d, the last earlier one that synced.", entry.Number),
		Commands: []string{h.rollback(s, entry)},
	}}
}

func (h Hub) rollback(s set, to v1alpha1.HistoryEntry) string {
	return h.command("crdfleet", "rollback", s.Name, "--to", excerpt.Digest(to.Digest))
}
