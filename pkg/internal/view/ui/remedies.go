package ui

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/revision"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/rollout"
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

func (h Hub) forFinding(s set, cluster, crd string, finding v1alpha1.Finding) (remedies []remedy) {
	if finding.Severity == v1alpha1.SeverityWaived {
		return nil
	}
	text, advised := advice[finding.Rule]
	if advised {
		remedies = append(remedies, remedy{Advice: text})
	}
	if edits := editExamples(cluster, crd, finding); len(edits) > 0 && (!advised || mendable[finding.Rule]) {
		remedies = append(remedies, remedy{Advice: "Mend the objects, using your context for this member. The hub checks again by itself.", Commands: edits})
	}
	waived := compat.Decide([]v1alpha1.Finding{finding}, v1alpha1.UpgradeSafe, []v1alpha1.Waiver{{ID: finding.ID}})
	if waived[0].Severity == v1alpha1.SeverityWaived {
		text := "Or accept the risk, on every cluster of the set."
		if finding.Rule == v1alpha1.RuleDataLoss {
			text = "Or let the field go, on every cluster of the set. Its values are saved in each object's annotation " + v1alpha1.AnnotationSaved + "."
			if save := s.Spec.Policy.Save; save != nil && !*save {
				text = "Or accept that the data is lost, on every cluster of the set."
			}
		}
		remedies = append(remedies, remedy{Advice: text, Commands: []string{h.waive(s, finding.ID)}})
	}
	return remedies
}

// editExamples returns a command for each namespace. What is not a plain name
// is left out, since kubectl could take it for a flag however it is quoted.
func editExamples(cluster, crd string, finding v1alpha1.Finding) (commands []string) {
	resource := crd
	if finding.Version != "" {
		resource = strings.Replace(crd, ".", "."+finding.Version+".", 1)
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
		commands = append(commands, shellLine(append(words, "--context", cluster)))
	}
	return commands
}

func isName(text string) bool { return len(validation.IsDNS1123Subdomain(text)) == 0 }

// waive adds to the set's waivers. A JSON patch can append only to a list that
// exists, so the one that makes the list fails if the set has changed since.
func (h Hub) waive(s set, id string) string {
	waiver, _ := json.Marshal(v1alpha1.Waiver{ID: id}) // Strings always encode.
	patch := fmt.Sprintf(`[{"op":"add","path":"/spec/waivers/-","value":%s}]`, waiver)
	if len(s.Spec.Waivers) == 0 {
		patch = fmt.Sprintf(`[{"op":"test","path":"/metadata/generation","value":%d},{"op":"add","path":"/spec/waivers","value":[%s]}]`, s.Generation, waiver)
	}
	return h.command("kubectl", "patch", "crdset", s.Name, "--type=json", "-p", patch)
}

// forSet returns what would get a set moving.
func (h Hub) forSet(s set) (remedies []remedy) {
	resume := []string{h.command("crdfleet", "resume", s.Name)}
	if s.Spec.Suspend {
		remedies = append(remedies, remedy{Advice: "The set is suspended. To go on:", Commands: resume})
	} else if s.Spec.PinnedRevision != "" {
		remedies = append(remedies, remedy{Advice: "The set is pinned. To follow its source again:", Commands: resume})
	}
	if words := rollout.CutoverCommand(s.CRDSet, &s.Status); words != nil {
		remedies = append(remedies, remedy{Advice: "Once nothing needs the old fields, cut over, on every cluster of the set.", Commands: []string{h.command(words...)}})
	}
	for _, wave := range s.waves() {
		switch wave.State {
		case v1alpha1.WaveAwaitingApproval:
			approve := h.command("crdfleet", "approve", s.Name, wave.Name, "--revision", excerpt.Digest(s.Status.Rollout.Revision))
			remedies = append(remedies, remedy{Advice: "Let this revision into wave " + wave.Name + ".", Commands: []string{approve}})
		case v1alpha1.WaveHalted:
			remedies = append(remedies, h.retreat(s)...)
		}
	}
	return remedies
}

// retreat offers the last earlier revision that reached every cluster.
func (h Hub) retreat(s set) []remedy {
	entry, found := revision.LastGood(s.Status.History)
	if !found {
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

// command aims a command at the hub.
func (h Hub) command(words ...string) string {
	words = slices.Concat(words, []string{"--context", h.Context})
	if h.Kubeconfig != "" {
		words = append(words, "--kubeconfig", h.Kubeconfig)
	}
	return shellLine(words)
}

var plainWord = regexp.MustCompile(`^[\w./:@-][\w./:@=-]*$`)

// shellLine quotes words for a POSIX shell. Control characters are replaced,
// since a terminal acts on them before the shell sees any quote.
func shellLine(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = strings.Map(func(r rune) rune {
			if unicode.IsPrint(r) {
				return r
			}
			return unicode.ReplacementChar
		}, word)
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(quoted[i], "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
