package cli_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// mixedFleet registers one cluster twice: with a Secret, and with an agent. It returns
// the agent's ManagedCluster, and the flags that select both.
func mixedFleet(t *testing.T, hub, member *harness.Server) (edge *v1alpha1.ManagedCluster, flags []string) {
	t.Helper()
	name := harness.Name(t)
	check(t, hub.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	check(t, hub.Client.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: name},
		Data:       map[string][]byte{"kubeconfig": member.NewUser(t, harness.ManageCRDs).Kubeconfig()},
	}))
	check(t, hub.Client.Create(t.Context(), &v1alpha1.ManagedCluster{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{name: "direct"}},
		Spec:       v1alpha1.ManagedClusterSpec{SecretRef: v1alpha1.KubeconfigReference{Name: name}},
	}))
	edge = &v1alpha1.ManagedCluster{
		ObjectMeta: metav1.ObjectMeta{Name: name + "-e", Labels: map[string]string{name: "agent"}},
		Spec:       v1alpha1.ManagedClusterSpec{Agent: true},
	}
	check(t, hub.Client.Create(t.Context(), edge))
	return edge, []string{"--kubeconfig", hub.KubeconfigFile, "-n", name, "--selector", name}
}

func TestCommandsSayWhichAgentsTheyLeftOut(t *testing.T) {
	t.Parallel()
	member := harness.Shared(t, 1)
	edge, flags := mixedFleet(t, hubServer(t), member)
	crd := harness.CRD(harness.Group(t), "Widget")
	file := harness.TempFile(t, "crds.yaml", harness.YAML(crd))
	member.CreateCRD(t, crd)
	said := "Left out: 1 member with an agent (" + edge.Name + ")"

	for _, c := range []struct {
		exit int
		args []string
	}{
		{0, []string{"plan", "-f", file}},
		{0, []string{"adopt", "-f", file, "--set", "toys", "--dry-run"}},
		{1, []string{"restore", crd.Name, "--dry-run"}}, // The account has rights to CRDs alone.
		{1, []string{"guard", "--remove"}},
	} {
		args := slices.Concat(c.args, flags)
		check(t, contains(run(t, c.exit, args...).Stdout, said))
		result := decode[struct {
			Clusters []json.RawMessage
			LeftOut  []string
		}](t, run(t, c.exit, append(args, "-o", "json")...).Stdout)
		if len(result.Clusters) != 1 || !slices.Equal(result.LeftOut, []string{edge.Name}) {
			t.Errorf("%s has %d clusters, and left out %v", c.args[0], len(result.Clusters), result.LeftOut)
		}
	}
	plan := slices.Concat([]string{"plan", "-f", file}, flags)
	for _, format := range []string{"markdown", "github"} {
		check(t, contains(run(t, 0, append(plan, "-o", format)...).Stdout, "1 member with an agent"))
	}
	check(t, contains(run(t, 1, slices.Concat([]string{"affected", "0123456789", "-f", file}, flags)...).Stderr, said))
	plan[len(plan)-1] += "=agent"
	check(t, contains(run(t, 1, plan...).Stderr, "every selected member has an agent ("+edge.Name+")"))
}

func TestInventoryShowsWhatAnAgentReported(t *testing.T) {
	t.Parallel()
	hub, member, group := hubServer(t), harness.Shared(t, 1), harness.Group(t)
	edge, flags := mixedFleet(t, hub, member)
	managed := harness.CRD(group, "Widget")
	managed.Labels = map[string]string{v1alpha1.LabelSet: "toys"}
	member.CreateCRD(t, managed)
	member.CreateCRD(t, harness.CRD(group, "Gadget"))
	args := slices.Concat([]string{"inventory", "*." + group}, flags)
	shows := func(exit int, parts ...string) {
		t.Helper()
		harness.Eventually(t, func() error {
			result := harness.Run(t, args...)
			if result.ExitCode != exit {
				return fmt.Errorf("want exit status %d, got %v", exit, result)
			}
			return contains(squeeze(result.Stdout), parts...)
		})
	}
	connect := func(status metav1.ConditionStatus, reason string) {
		edge.Status = v1alpha1.ManagedClusterStatus{ObservedGeneration: edge.Generation, Conditions: condition(v1alpha1.ConditionConnected, status, reason, "so it is")}
		check(t, hub.Client.Status().Update(t.Context(), edge))
	}
	connect(metav1.ConditionTrue, v1alpha1.ReasonConnected)
	shows(1, "not read: "+edge.Name+": its agent has reported no inventory yet")

	assignment := &v1alpha1.Assignment{
		ObjectMeta: metav1.ObjectMeta{Name: edge.Name},
		Spec:       v1alpha1.AssignmentSpec{Work: `{"namespace":"default","intervals":{"probe":10000000000,"guard":60000000000}}`},
	}
	check(t, hub.Client.Create(t.Context(), assignment))
	agent := harness.NewAgent(t, hub.Access, member.Access, "--cluster", edge.Name, "--namespace", "default")
	// One row for both shows that the agent finds what a direct connection does.
	shows(0, ", "+edge.Name+"\n", "as agents report: "+edge.Name)
	check(t, member.Client.Patch(t.Context(), managed, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"example.com/version":"7.7"}}}`))))
	shows(0, ", "+edge.Name+"\n", " 7.7 ")
	found := decode[struct {
		CRDs []struct{ MissingFrom []string }
	}](t, run(t, 0, append(args, "-o", "json")...).Stdout)
	if len(found.CRDs) != 2 || len(found.CRDs[0].MissingFrom) > 0 {
		t.Errorf("a CRD that no set controls is not the agent's to miss: %+v", found)
	}

	agent.Kill()
	connect(metav1.ConditionUnknown, v1alpha1.ReasonAgentDown)
	shows(1, ", "+edge.Name+"\n", "stale: "+edge.Name+": AgentDown")
	check(t, contains(run(t, 1, append(args, "-o", "csv")...).Stdout, edge.Name+",stale,sha256:", ","+edge.Name+",reported,"))
}
