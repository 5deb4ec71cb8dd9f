package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// A release renames the widgets' colour to tint. These are their spec before, in Hold and after.
const (
	oldShape   = `{"colour":"` + private + `"}`
	bothShapes = `{"colour":"` + private + `","tint":"` + private + `"}`
	newShape   = `{"tint":"` + private + `"}`

	renameRule = `{"from":".spec.colour","to":".spec.tint"}`
)

func (f *fleet) tinted() *apiextensionsv1.CustomResourceDefinition {
	return f.widget(harness.WithField("tint", "string"))
}

// renaming returns the files of that release, with the rule at line 6.
func (f *fleet) renaming(rule string) map[string][]byte {
	tree := files(f.tinted())
	tree["crds/rules.yaml"] = fmt.Appendf(nil, "apiVersion: crdfleet.io/v1alpha1\nkind: Conversion\nmetadata: {name: %s}\nspec:\n  rules:\n  - %s\n", f.tinted().Name, rule)
	return tree
}

// withColouredWidget gives each of those servers a widget, by a set with more in its spec.
func withColouredWidget(t *testing.T, spec string, servers ...int) (*set, []*member) {
	t.Helper()
	f := newFleet(t, sharedHub(t))
	var members []*member
	for _, index := range servers {
		server := harness.Shared(t, index)
		members = append(members, f.joinAs(server, server.NewUser(t, harness.ManageCRDs, harness.Rule(f.group, "*", "list", "watch", "patch"), harness.Rule("apps", "deployments", "get"))))
	}
	s := f.publishWith(spec, f.widget(withColour))
	for _, m := range members {
		f.eventually(m.in(s, v1alpha1.StateSynced), m.has(f.widget(withColour)))
		m.server.CreateObject(t, f.widget(withColour), "a", oldShape)
	}
	f.eventually(s.ready())
	return s, members
}

func (m *member) widgetA() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": m.group + "/v1", "kind": "Widget", "metadata": map[string]any{"namespace": "default", "name": "a"},
	}}
}

func (m *member) shaped(want string) check {
	return inspect(m.fleet, m.server, m.widgetA(), func(widget *unstructured.Unstructured) error {
		if got, _ := json.Marshal(widget.Object["spec"]); string(got) != want {
			return fmt.Errorf("want the spec %s, have %s", want, got)
		}
		return nil
	})
}

func (m *member) inHold(s *set) check {
	return all([]check{m.shaped(bothShapes), m.entry(s, func(entry v1alpha1.SetStatus) error {
		want := v1alpha1.CRDCounts{Total: 1, Established: 1, AwaitingCutover: 1}
		if entry.State != v1alpha1.StateHeld || entry.CRDs != want || entry.Attention[0].Stage != "Hold" {
			return fmt.Errorf("want Hold, have %+v", entry)
		}
		return nil
	})})
}

// reached holds while the member has had one Event for each of these stages.
func (m *member) reached(stages ...string) check {
	return func() error {
		var events corev1.EventList
		if err := m.cluster.Client.List(m.t.Context(), &events, client.MatchingFields{"involvedObject.name": m.name, "reason": "StageReached"}); err != nil {
			return err
		}
		for _, stage := range stages {
			of := slices.DeleteFunc(slices.Clone(events.Items), func(e corev1.Event) bool { return !strings.Contains(e.Message, "stage "+stage) })
			if len(of) != 1 || of[0].Series != nil {
				return fmt.Errorf("want one Event for %s, have %+v", stage, of)
			}
		}
		return nil
	}
}

func TestAConversionAndItsRollbackEachWaitForTheirOwnApproval(t *testing.T) {
	t.Parallel()
	s, members := withColouredWidget(t, `"suspend":false`, east)
	m, first := members[0], s.head

	s.commit("Rename the colour, wrongly", s.renaming(strings.Replace(renameRule, "tint", "tnit", 1)))
	s.eventually(s.stalled(v1alpha1.ReasonSourceInvalid, "crds/rules.yaml:6: "), s.at(first), m.in(s, v1alpha1.StateSynced), m.shaped(oldShape))
	s.commit("Rename the colour, with no rule", files(s.tinted()))
	s.eventually(m.blockedBy(s, v1alpha1.RuleDataLoss, new(v1alpha1.Finding)))

	s.commit("Add the rule", s.renaming(renameRule))
	held := all([]check{m.inHold(s), s.established(), s.counts(v1alpha1.ClusterCounts{Total: 1, Established: 1, Held: 1, AwaitingCutover: 1})})
	s.eventually(s.at(s.head), held, s.metric(1, "crdfleet_set_awaiting_cutover", "set", s.name), s.metric(1, "crdfleet_set_stage_crds", "set", s.name, "stage", "Hold"))
	// Asking for its rights is the only create that the hub may send.
	s.consistently(held, m.none(m.server, harness.Filter{User: m.user.Name, Verbs: []string{"update", "patch", "delete"}, DryRun: new(false), Since: time.Now()}))
	if out := s.run("status"); !strings.Contains(out, "stage Hold") || !strings.Contains(out, "\n  crdfleet approve "+s.name+" --cutover --revision ") {
		t.Errorf("the status lacks the stage or the command:\n%s", out)
	}
	s.run("approve", "--cutover")
	s.eventually(s.ready(), m.has(s.tinted()), m.shaped(newShape), m.reached("Expand", "Hold", "Cut over", "Fence"))

	s.run("rollback")
	s.eventually(s.at(first), held)
	s.run("approve", "--cutover")
	s.eventually(m.in(s, v1alpha1.StateSynced), m.has(s.widget(withColour)), m.shaped(oldShape), m.discreet(),
		s.counts(v1alpha1.ClusterCounts{Total: 1, Established: 1, Synced: 1}))

	// The approval is for the revision that the hub is about to take up.
	s.run("resume")
	s.run("approve", "--cutover")
	s.eventually(s.ready(), m.shaped(newShape))
}

func TestAnApprovalDoesNotReturnWithItsRevision(t *testing.T) {
	t.Parallel()
	s, members := withColouredWidget(t, `"suspend":false`, west)
	m, first := members[0], s.head
	s.run("approve", "--cutover")
	s.commit("Rename the colour", s.renaming(renameRule))
	s.eventually(m.inHold(s), s.counts(v1alpha1.ClusterCounts{Total: 1, Established: 1, Held: 1, AwaitingCutover: 1}))

	tree := s.renaming(renameRule)
	tree["crds/gadgets.yaml"] = harness.YAML(harness.CRD(s.group, "Gadget"))
	s.commit("Add gadgets", tree)
	s.eventually(s.at(s.head))
	if result := harness.Run(t, "approve", s.name, "--cutover", "--kubeconfig", s.cluster.KubeconfigFile); result.ExitCode == 0 || !strings.Contains(result.Stderr, "has overtaken") {
		t.Errorf("a revision that nobody named was approved: %v", result)
	}
	s.patch(s.object(), `{"spec":{"cutover":{"immediate":true}}}`)
	s.eventually(s.ready(), m.shaped(newShape))

	s.patch(s.object(), `{"spec":{"cutover":null}}`)
	s.run("rollback", "--to", first)
	s.eventually(s.at(first), m.inHold(s))
	s.consistently(m.inHold(s))
}

func TestWavesGoOnDuringHoldAndEachMemberWaitsForItsOperator(t *testing.T) {
	t.Parallel()
	name := harness.Name(t)
	s, members := withColouredWidget(t, `"cutover":{"workload":{"kind":"Deployment","namespace":"default","name":"`+name+`"}}`, east, west)
	canary, rest := members[0], members[1]
	canary.label("ring", "canary")
	s.inWaves(canaryWave)
	s.commit("Rename the colour", s.renaming(renameRule))
	s.eventually(canary.inHold(s), rest.inHold(s), s.established())
	s.patch(s.object(), `{"spec":{"rollout":{"progressDeadline":"1s"}}}`)
	s.eventually(s.notReady(string(v1alpha1.StateHeld)))
	s.consistently(s.notReady(string(v1alpha1.StateHeld)))

	operator := deployment(name)
	must(t, canary.server.Client.Create(t.Context(), operator))
	reportRollout(t, canary.server, operator, 1)
	s.eventually(canary.in(s, v1alpha1.StateSynced), canary.shaped(newShape))
	s.now(rest.inHold(s))
}

func TestASetsOwnRulesCutOverOnceTheLastWriterHasMoved(t *testing.T) {
	t.Parallel()
	s, members := withColouredWidget(t, `"cutover":{"waitForWriters":true}`, west)
	m := members[0]
	apply := func(spec map[string]any) {
		widget := m.widgetA()
		widget.Object["spec"] = spec
		must(t, m.server.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(widget), client.FieldOwner("gitops")))
	}
	must(t, m.server.Client.Delete(t.Context(), m.widgetA()))
	apply(map[string]any{"colour": private})

	s.commit("Rename the colour", files(s.tinted()))
	s.eventually(m.blockedBy(s, v1alpha1.RuleDataLoss, new(v1alpha1.Finding)))
	s.patch(s.object(), `{"spec":{"conversions":[{"crd":"`+s.tinted().Name+`","rules":[`+renameRule+`]}]}}`)
	s.eventually(m.inHold(s), m.stuck(s, "gitops"))
	s.consistently(m.inHold(s))

	apply(map[string]any{"tint": private})
	s.eventually(s.ready(), m.has(s.tinted()), m.shaped(newShape))
}

func TestASetMayGiveUpSavingWhatAWaiverDrops(t *testing.T) {
	t.Parallel()
	for _, save := range []bool{true, false} {
		t.Run(fmt.Sprint("save ", save), func(t *testing.T) {
			t.Parallel()
			s, members := withColouredWidget(t, fmt.Sprintf(`"policy":{"save":%t},"cutover":{"immediate":true}`, save), east)
			m, loss := members[0], v1alpha1.Finding{}
			s.commit("Drop the colour", files(s.widget()))
			s.eventually(m.blockedBy(s, v1alpha1.RuleDataLoss, &loss))
			s.patch(s.object(), `{"spec":{"waivers":[{"id":"`+loss.ID+`"}]}}`)
			s.eventually(s.ready(), m.has(s.widget()))
			s.now(inspect(s.fleet, m.server, m.widgetA(), func(widget *unstructured.Unstructured) error {
				if _, saved := widget.GetAnnotations()[v1alpha1.AnnotationSaved]; saved != save {
					return fmt.Errorf("the annotations are %v", widget.GetAnnotations())
				}
				return nil
			}))
		})
	}
}
