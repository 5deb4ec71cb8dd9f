package plan

import (
	"fmt"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/manifest"
	"github.com/crdfleet/crdfleet/test/harness"
)

// sketch builds a CRD from words such as "*v2" (stored), "-v1" (not served),
// "v1+" (has a field that the others lack) and "webhook".
func sketch(t *testing.T, words string) *manifest.CRD {
	t.Helper()
	crd := harness.CRD("example.com", "Widget")
	crd.Spec.Versions = nil
	for word := range strings.FieldsSeq(words) {
		if word == "webhook" {
			crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter, Webhook: &apiextensionsv1.WebhookConversion{
				ClientConfig: &apiextensionsv1.WebhookClientConfig{URL: new("https://127.0.0.1")}, ConversionReviewVersions: []string{"v1"},
			}}
			continue
		}
		one := harness.CRD("example.com", "Widget")
		if strings.HasSuffix(word, "+") {
			harness.WithField("colour", "string")(one)
		}
		version := one.Spec.Versions[0]
		version.Name, version.Storage, version.Served = strings.Trim(word, "*-+"), word[0] == '*', word[0] != '-'
		crd.Spec.Versions = append(crd.Spec.Versions, version)
	}
	bundle, err := manifest.New(crd)
	if err != nil {
		t.Fatal(err)
	}
	return bundle.CRDs()[0]
}

func outline(d Decision) string {
	if d.Blocked() {
		return "blocked"
	}
	var words []string
	for _, v := range d.Write.Spec.Versions {
		words = append(words, map[[2]bool]string{{true, true}: "*", {false, false}: "-"}[[2]bool{v.Storage, v.Served}]+v.Name)
	}
	if usesWebhook(&d.Write.Spec) {
		words = append(words, "webhook")
	}
	job := map[JobKind]string{JobNone: "done", JobProbe: "probe", JobRewrite: "rewrite", JobFinish: "finish", JobSettle: "settle"}[d.Job.Kind]
	return fmt.Sprintf("%s: %s", strings.Join(words, " "), job)
}

func TestTheNextStageFollowsFromWhatTheClusterShows(t *testing.T) {
	const never, onRemoval = v1alpha1.MigrationNever, v1alpha1.MigrationOnRemoval
	named := []string{"v1"}
	for name, tc := range map[string]struct {
		live, stored, desired string
		policy                v1alpha1.MigrationPolicy
		facts                 Facts
		want                  string
	}{
		"a removal begins with a bridge":            {"*v1", "v1", "*v2", "", Facts{}, "*v2 v1: rewrite"},
		"the first pass closes the version":         {"*v2 v1", "v1 v2", "*v2", "", Facts{Rewritten: true}, "*v2 -v1: finish"},
		"a restart does not open it again":          {"*v2 -v1", "v1 v2", "*v2", "", Facts{}, "*v2 -v1: finish"},
		"once trimmed and quiet it goes":            {"*v2 -v1", "v2", "*v2", "", Facts{Quiet: true}, "*v2: done"},
		"an empty list does not spare the wait":     {"*v2 v1", "v2", "*v2", "", Facts{Quiet: true}, "*v2 -v1: settle"},
		"managedFields are repaired first":          {"*v2 v1", "v2", "*v2", "", Facts{Named: named}, "*v2 v1: rewrite"},
		"a lossy version is served to be judged":    {"*v2 -v1+", "v1 v2", "*v2", "", Facts{}, "*v2 v1: rewrite"},
		"and stays served through the last pass":    {"*v2 v1+", "v1 v2", "*v2", "", Facts{Rewritten: true}, "*v2 v1: finish"},
		"so does one that objects need":             {"*v2 -v1", "v1 v2", "*v2", "", Facts{NeedsOld: true}, "*v2 v1: rewrite"},
		"a webhook holds the switch":                {"*v1", "v1", "*v2 v1 webhook", "", Facts{}, "v2 *v1 webhook: probe"},
		"until it works":                            {"v2 *v1 webhook", "v1", "*v2 v1 webhook", "", Facts{Converts: true}, "*v2 v1 webhook: finish"},
		"a dropped webhook outlasts its objects":    {"*v2 v1+ webhook", "v1 v2", "*v2", "", Facts{}, "*v2 v1 webhook: rewrite"},
		"Auto migrates what is merely left over":    {"*v2 v1", "v1 v2", "*v2 v1", "", Facts{}, "*v2 v1: finish"},
		"OnRemoval does not":                        {"*v1", "v1", "*v2 v1", onRemoval, Facts{}, "*v2 v1: done"},
		"but does for a version that goes":          {"*v2 v1", "v1 v2", "*v2 -v1", onRemoval, Facts{}, "*v2 v1: rewrite"},
		"Never blocks a stored version's removal":   {"*v1", "v1", "*v2", never, Facts{}, "blocked"},
		"and a named one's":                         {"*v2 v1", "v2", "*v2", never, Facts{Named: named}, "blocked"},
		"an unused version is simply left unserved": {"*v2 v1", "v2", "*v2 -v1", "", Facts{}, "*v2 -v1: done"},
	} {
		live := sketch(t, tc.live).Object().DeepCopy()
		live.Status = apiextensionsv1.CustomResourceDefinitionStatus{
			AcceptedNames: live.Spec.Names, StoredVersions: strings.Fields(tc.stored),
			Conditions: []apiextensionsv1.CustomResourceDefinitionCondition{{Type: apiextensionsv1.Established, Status: apiextensionsv1.ConditionTrue}},
		}
		in := Input{Desired: sketch(t, tc.desired), Live: live, Facts: tc.facts}
		in.Set.Set, in.Set.Policy.Migration = "set", tc.policy
		if got := outline(Decide(in)); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
