package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// lists holds while the set is Synced, with a finding of this ID or without.
func (m *member) lists(s *set, id string, want bool) check {
	return m.entry(s, func(entry v1alpha1.SetStatus) error {
		if entry.State != v1alpha1.StateSynced || strings.Contains(fmt.Sprint(entry.Attention), id) != want {
			return fmt.Errorf("want Synced, and %s shown=%t; have %+v", id, want, entry)
		}
		return nil
	})
}

func TestTheOfferedJoinGrantsTheRightAndAWaiverStaysInStatus(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	j, other := newJoiner(f), harness.Group(t)
	type request = authorizationv1.ResourceAttributes
	j.run("", "join", "--label=fleet="+f.name, "--groups", other, "--allow-delete")
	old := f.widget(withColour)
	s := f.publish(old)
	f.eventually(s.ready())
	j.server.CreateObject(t, old, "a", "{colour: red}")

	s.commit("Drop the colour", files(f.widget()))
	offered := "join " + j.name + " --add-groups " + f.group
	f.eventually(j.stuck(s, "`crdfleet "+offered+"`"))
	if result := harness.Run(t, append(strings.Fields(offered), "--kubeconfig", j.kubeconfig, "--context=hub")...); result.ExitCode != 0 ||
		strings.Contains(result.Stderr, "taken away") || !strings.Contains(result.Stdout, j.proxy.Config.Host) {
		t.Fatalf("%s: %v", offered, result)
	}
	var loss v1alpha1.Finding
	f.eventually(j.blockedBy(s, v1alpha1.RuleDataLoss, &loss), j.labelled("fleet", f.name),
		j.may(true, request{Verb: "list", Group: other, Resource: "widgets"}),
		j.may(true, request{Verb: "delete", Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"}))

	f.patch(s.object(), `{"spec":{"waivers":[{"id":"`+loss.ID+`"}]}}`)
	f.eventually(s.ready(), j.lists(s, loss.ID, true))
	f.patch(j.server.GetCRD(t, old.Name), `{"metadata":{"annotations":{"meta.helm.sh/release-name":"toys"}}}`)
	f.eventually(j.lists(s, "Helm release toys", true), j.lists(s, loss.ID, true))
	f.patch(s.object(), `{"spec":{"waivers":null}}`)
	f.eventually(j.lists(s, loss.ID, false))

	notes := j.run("", "join", "--groups", f.group).Stderr
	if want := "taken away --groups " + other + " --allow-delete --label fleet=" + f.name; !strings.Contains(notes, want) {
		t.Errorf("%q is missing from: %s", want, notes)
	}
}

func TestASecondRollbackGoesFurtherBack(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.joinReader(east)
	first, second, third := f.widget(), f.widget(withColour), f.widget(withColour, harness.WithField("note", "string"))
	s := f.publish(first)
	f.eventually(s.ready(), m.has(first))
	s.commit("Add a colour", files(second))
	f.eventually(m.has(second), s.newestSynced(2))
	s.commit("Add a note", files(third))
	f.eventually(m.has(third), s.newestSynced(3))
	rollback := func(wantExit int, says string, flags ...string) {
		t.Helper()
		result := harness.Run(t, slices.Concat([]string{"rollback", s.name, "--kubeconfig", f.cluster.KubeconfigFile}, flags)...)
		if result.ExitCode != wantExit || !strings.Contains(result.String(), says) {
			t.Fatalf("want exit status %d and %q, have %v", wantExit, says, result)
		}
	}

	rollback(0, "revision 2")
	f.eventually(s.newestSynced(4))
	rollback(0, "revision 1")
	f.eventually(m.has(first), s.newestSynced(5))
	rollback(1, "nothing older")

	var digest string
	f.now(s.status(func(status v1alpha1.CRDSetStatus) error { digest = status.History[2].Digest; return nil }))
	rollback(0, "revision 3", "--to", strings.TrimPrefix(digest, "sha256:")[:5])
}

func (s *set) newestSynced(number int64) check {
	return s.status(func(status v1alpha1.CRDSetStatus) error {
		if h := status.History; len(h) == 0 || h[0].Number != number || h[0].Outcome != v1alpha1.OutcomeSynced {
			return fmt.Errorf("want revision %d synced, have %+v", number, h)
		}
		return nil
	})
}

func TestApplyWarnsThatTheHubWillUndoIt(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(east)
	s := f.publish(f.widget())
	f.eventually(s.ready())
	// The hub may be quicker than apply's own last look, so the exit status says nothing.
	result := harness.Run(t, "apply", "--set", s.name, "--kubeconfig", m.server.KubeconfigFile, "--timeout=5s",
		"-f", harness.TempFile(t, "crd.yaml", harness.YAML(f.widget(withColour))))
	if !strings.Contains(strings.Join(strings.Fields(result.String()), " "), "will undo this change") {
		t.Errorf("no warning in %v", result)
	}
}

func TestAWaveThatAwaitsApprovalOffersTheCommand(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	f.join(east)
	s := f.publishWith(`"rollout":{"waves":[{"name":"prod","clusterSelector":{},"approval":true}]}`, f.widget())
	var offered string
	f.eventually(s.notReady(v1alpha1.ReasonAwaitingApproval), s.status(func(status v1alpha1.CRDSetStatus) error {
		_, rest, _ := strings.Cut(meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady).Message, "(crdfleet ")
		offered, _, _ = strings.Cut(rest, ")")
		return nil
	}))
	if result := harness.Run(t, append(strings.Fields(offered), "--kubeconfig", f.cluster.KubeconfigFile)...); result.ExitCode != 0 {
		t.Fatalf("%q: %v", offered, result)
	}
	f.eventually(s.ready())
}

func TestAWebhookThatKeepsFailingStallsItsSet(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(east)
	m.user.Grant(t, harness.Rule(f.group, "*", "list", "patch"))
	old, next := f.widget(harness.WithVersions("v1alpha1")), f.widget(harness.WithVersions("v1", "v1alpha1"))
	hook := harness.NewConversionWebhook(t, func(*unstructured.Unstructured) {})
	hook.Down.Store(true)
	next.Spec.Conversion = hook.Conversion
	s := f.publishWith(`"rollout":{"progressDeadline":"2s","maxFailures":1}`, old)
	f.eventually(s.ready())
	m.server.CreateObject(t, old, "a", "{size: 1}")

	s.commit("Add v1", files(next))
	f.eventually(s.status(func(status v1alpha1.CRDSetStatus) error {
		if c := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled); c == nil || !strings.Contains(c.Message, "503 Service Unavailable") {
			return fmt.Errorf("want Stalled with the webhook's error, have %+v", status.Conditions)
		}
		return hasCondition(status.Conditions, v1alpha1.ConditionStalled, metav1.ConditionTrue, string(v1alpha1.StateHeld))
	}))
	hook.Down.Store(false)
	f.eventually(s.ready())
}
