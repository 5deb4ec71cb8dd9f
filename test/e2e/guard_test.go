package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func (m *member) guard(status metav1.ConditionStatus, reason string) check {
	return m.status(func(s v1alpha1.ManagedClusterStatus) error {
		return hasCondition(s.Conditions, v1alpha1.ConditionGuarded, status, reason)
	})
}

// command runs crdfleet against the hub, and wants it to succeed.
func (f *fleet) command(args ...string) string {
	f.t.Helper()
	result := harness.Run(f.t, append(args, "--kubeconfig", f.cluster.KubeconfigFile)...)
	if result.ExitCode != 0 {
		f.t.Fatalf("%v: %v", args, result)
	}
	return result.Stdout
}

func (f *fleet) statusShows(s *set, want bool, texts ...string) check {
	return func() error {
		shown := f.command("status", s.name)
		for _, text := range texts {
			if strings.Contains(shown, text) != want {
				return fmt.Errorf("want %q shown: %t, have:\n%s", text, want, shown)
			}
		}
		return nil
	}
}

func TestStatusSaysWhetherTheGuardIsReallyInEffect(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	f := newFleet(t, startHub(t, cluster, cluster.Access, "--guard-interval=500ms"))
	// No other test installs the guard on the cluster that this one has borrowed.
	m := f.joinAs(cluster, cluster.NewUser(t, harness.ManageCRDs, harness.Rule(f.group, "*", "list")))
	ancient := harness.SharedVersion(t, "1.29.4")
	old := f.joinAs(ancient, ancient.NewUser(t, harness.ManageCRDs, harness.Rule(f.group, "*", "list")))
	widget, gadget := f.widget(), harness.CRD(f.group, "Gadget")
	s := f.publishWith(`"policy":{"deletion":"IfEmpty"}`, widget, gadget)
	f.eventually(s.ready(), m.guard(metav1.ConditionFalse, v1alpha1.ReasonNotInstalled), old.guard(metav1.ConditionFalse, v1alpha1.ReasonUnsupported))
	f.now(f.statusShows(s, true, m.name+": unguarded", "crdfleet guard --context", old.name+": unguarded", "1.30"))

	before := cluster.GetCRD(t, widget.Name).ResourceVersion
	f.command("guard")
	t.Cleanup(func() {
		cleanUp(t, cluster, &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: "crdfleet-guard"}})
	})
	if err := cluster.Client.Delete(t.Context(), widget.DeepCopy()); !apierrors.IsForbidden(err) {
		t.Fatalf("deleting a guarded CRD: %v", err)
	}
	f.eventually(m.guard(metav1.ConditionTrue, v1alpha1.ReasonGuarded), f.metric(1, "crdfleet_cluster_guarded", "cluster", m.name))
	if now := cluster.GetCRD(t, widget.Name).ResourceVersion; now != before {
		t.Error("guarding cost a write to the CRD")
	}

	t.Log("IfEmpty works under the guard, and is not reported as a loss.")
	s.commit("Drop gadgets", files(widget))
	f.eventually(s.ready(), f.gone(cluster, gadget))
	f.now(m.deleted())

	t.Log("A CRD is unlocked.")
	must(t, cluster.Client.Patch(t.Context(), widget.DeepCopy(), merge(`{"metadata":{"annotations":{"crdfleet.io/unlock":"true"}}}`)))
	f.eventually(m.guard(metav1.ConditionFalse, v1alpha1.ReasonUnlocked), f.announced(m.name, "Unguarded"))
	must(t, cluster.Client.Patch(t.Context(), widget.DeepCopy(), merge(`{"metadata":{"annotations":{"crdfleet.io/unlock":null}}}`)))
	f.eventually(m.guard(metav1.ConditionTrue, v1alpha1.ReasonGuarded))

	t.Log("A CRD loses its label, as kubectl replace has it, and a suspended set does not put that back.")
	f.patch(m.object(), `{"spec":{"suspend":true}}`)
	f.eventually(m.status(func(status v1alpha1.ManagedClusterStatus) error {
		if status.ObservedGeneration < 2 {
			return errors.New("the hub has not seen the suspension")
		}
		return nil
	}))
	must(t, cluster.Client.Patch(t.Context(), widget.DeepCopy(), merge(`{"metadata":{"labels":null}}`)))
	f.eventually(m.guard(metav1.ConditionFalse, v1alpha1.ReasonUnlabelled))
	f.patch(m.object(), `{"spec":{"suspend":false}}`)
	f.eventually(m.guard(metav1.ConditionTrue, v1alpha1.ReasonGuarded))

	t.Log("The member answers, and the hub may no longer look at its CRDs.")
	m.proxy.Intercept(harness.Fail(harness.On(http.MethodGet, "customresourcedefinitions"), http.StatusForbidden))
	m.proxy.Cut()
	f.eventually(m.connected(), m.stuck(s, ""), m.guard(metav1.ConditionUnknown, v1alpha1.ReasonUnverified))
	m.proxy.Intercept(nil)
	f.eventually(m.guard(metav1.ConditionTrue, v1alpha1.ReasonGuarded))

	t.Log("The set gives the protection up.")
	f.patch(s.object(), `{"spec":{"policy":{"protect":"None"}}}`)
	f.eventually(m.guard(metav1.ConditionFalse, v1alpha1.ReasonUnprotected))
	f.patch(s.object(), `{"spec":{"policy":{"protect":"Delete"}}}`)
	f.eventually(m.guard(metav1.ConditionTrue, v1alpha1.ReasonGuarded))

	t.Log("The binding only warns, until guard mends it.")
	f.patch(&admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: "crdfleet-guard"}}, `{"spec":{"validationActions":["Warn"]}}`)
	f.eventually(m.guard(metav1.ConditionFalse, v1alpha1.ReasonNotInstalled))
	f.command("guard")
	f.eventually(m.guard(metav1.ConditionTrue, v1alpha1.ReasonGuarded))

	t.Log("Of two names that have joined, the last to leave takes the guard off.")
	contexts := harness.TempFile(t, "kubeconfig", harness.Kubeconfig(map[string]harness.Access{"here": cluster.Access}))
	for _, words := range []string{"join a", "join b", "leave a", "leave b"} {
		verb, name, _ := strings.Cut(words, " ")
		if result := harness.Run(t, verb, f.name+name, "--member-context=here", "--kubeconfig", contexts); result.ExitCode != 0 {
			t.Fatalf("%s: %v", words, result)
		}
		if err := cluster.Client.Delete(t.Context(), widget.DeepCopy(), client.DryRunAll); (err == nil) != (words == "leave b") {
			t.Fatalf("deleting the CRD after %s: %v", words, err)
		}
	}

	m.proxy.Intercept(harness.Drop(harness.Any))
	m.proxy.Cut()
	f.eventually(m.guard(metav1.ConditionUnknown, v1alpha1.ReasonUnverified))
}

// deleted holds while the member's status has exactly these CRDs as deleted.
func (m *member) deleted(want ...string) check {
	return m.status(func(status v1alpha1.ManagedClusterStatus) error {
		var have []string
		for _, deletion := range status.Deletions {
			have = append(have, deletion.CRDs...)
		}
		if fmt.Sprint(have) != fmt.Sprint(want) {
			return fmt.Errorf("want the deletion of %v, have %+v", want, status.Deletions)
		}
		return nil
	})
}

func TestADeletionIsToldUntilItIsAcknowledged(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	f := newFleet(t, startHub(t, cluster, cluster.Access))
	m := f.join(home)
	gadget, widget := harness.CRD(f.group, "Gadget"), f.widget()
	s := f.publish(gadget, widget)
	f.eventually(s.ready())

	t.Log("Losing its label is no deletion.")
	must(t, m.server.Client.Patch(t.Context(), gadget.DeepCopy(), merge(`{"metadata":{"labels":null}}`)))
	f.eventually(m.controlledBy(s, gadget))

	m.server.DeleteCRD(t, widget.Name)
	f.eventually(m.has(widget), m.deleted(widget.Name), s.ready(), f.announced(m.name, "CRDDeleted"))
	f.now(f.metric(1, "crdfleet_set_deleted_crds", "cluster", m.name, "set", s.name),
		f.statusShows(s, true, "Deleted on "+m.name, widget.Name, "crdfleet acknowledge "+m.name))

	t.Log("Another is deleted and put back while the hub is down.")
	f.Kill()
	m.server.DeleteCRD(t, gadget.Name)
	f.eventually(f.gone(m.server, gadget))
	m.server.CreateCRD(t, gadget)
	f.hub = startHub(t, cluster, cluster.Access)
	f.eventually(m.deleted(gadget.Name, widget.Name), s.ready(), f.metric(2, "crdfleet_set_deleted_crds", "cluster", m.name))

	f.command("acknowledge", m.name)
	f.eventually(m.deleted(), f.statusShows(s, false, "Deleted"))
	if series := f.Metrics(t).Named("crdfleet_set_deleted_crds"); len(series) > 0 {
		t.Errorf("the metric outlasts the acknowledgement: %v", series)
	}

	t.Log("A suspended set puts nothing back, and still tells.")
	f.command("suspend", s.name)
	f.eventually(s.status(func(v1alpha1.CRDSetStatus) error { return nil }), m.in(s, v1alpha1.StateSynced))
	m.server.DeleteCRD(t, widget.Name)
	f.eventually(m.deleted(widget.Name))
}

func TestARollbackThatAPolicyRefusesNamesItAndTheWayPast(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.joinReader(east)
	release := func(version string) map[string][]byte {
		crd := f.widget()
		crd.Annotations = map[string]string{"example.test/release": version}
		return files(crd)
	}
	s := f.publishFiles(v1alpha1.ModeEnforce, release("old"))
	f.eventually(s.ready())
	s.commit("Upgrade", release("new"))
	f.eventually(s.ready())

	name := metav1.ObjectMeta{Name: "no-downgrades." + f.group}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
			ResourceNames: []string{f.widget().Name},
			RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{"apiextensions.k8s.io"}, APIVersions: []string{"v1"}, Resources: []string{"*"}},
			},
		}}},
		Validations: []admissionv1.Validation{{
			Expression: "object.metadata.annotations['example.test/release'] != 'old'", Reason: new(metav1.StatusReasonInvalid),
			Message: strings.Repeat("Old releases are not welcome. ", 30),
		}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: "binds." + f.group}, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: policy.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	must(t, m.server.Client.Create(t.Context(), policy))
	must(t, m.server.Client.Create(t.Context(), binding))
	t.Cleanup(func() { cleanUp(t, m.server, policy) })
	f.eventually(func() error {
		err := m.server.Client.Patch(t.Context(), f.widget(), merge(`{"metadata":{"annotations":{"example.test/release":"old"}}}`), client.DryRunAll)
		if !apierrors.IsInvalid(err) {
			return fmt.Errorf("the policy is not in effect: %w", err)
		}
		return nil
	})

	f.command("rollback", s.name)
	f.eventually(m.blockedBy(s, v1alpha1.RuleRejected, new(v1alpha1.Finding)))
	f.now(f.statusShows(s, true, policy.Name, "not welcome", "kubectl delete validatingadmissionpolicybinding "+binding.Name))
	must(t, m.server.Client.Delete(t.Context(), binding))
	f.eventually(m.in(s, v1alpha1.StateSynced))
}

func cleanUp(t *testing.T, server *harness.Server, object client.Object) {
	t.Helper()
	must(t, client.IgnoreNotFound(server.Client.Delete(context.Background(), object)))
}
