package cli_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestApplyRefusesWhatPlanBlocksUntilItIsWaived(t *testing.T) {
	t.Parallel()
	const value = "ultramarine"
	eu, us, group := harness.Shared(t, 0), harness.Shared(t, 1), harness.Group(t)
	config := kubeconfig(t, map[string]harness.Access{"eu": eu.Access, "us": us.Access})
	crdfleet := func(wantExit int, args ...string) harness.Result {
		result := run(t, wantExit, append(args, "--kubeconfig", config, "--all-contexts")...)
		if text := result.Stdout + result.Stderr; strings.Contains(text, value) || strings.Contains(text, "\x1b") {
			t.Errorf("the output holds a field's value or an escape sequence: %q", text)
		}
		return result
	}
	coloured := harness.CRD(group, "Widget", harness.WithField("colour", "string"))
	first, next := release(t, coloured), release(t, harness.CRD(group, "Gadget"), harness.CRD(group, "Widget"))

	wantOutline(t, crdfleet(0, "plan", "-f", first, "-o", "json"), "eu OutOfSync create", "us OutOfSync create")
	if stored := eu.EtcdGroup(t, group); len(stored) > 0 {
		t.Fatalf("a plan stored %v", stored)
	}
	crdfleet(0, "apply", "-f", first)
	check(t, contains(crdfleet(0, "plan", "-f", first).Stdout, "2 clusters: Synced"))
	crdfleet(0, "plan", "-f", next)
	crdfleet(2, "plan", "-f", next, "--upgrade", "strict")
	crdfleet(2, "apply", "-f", next, "--upgrade", "strict")

	eu.CreateObject(t, coloured, "a", "{colour: "+value+"}")
	eu.CreateObject(t, coloured, "b", "{colour: "+value+"}")
	wantOutline(t, crdfleet(2, "plan", "-f", next, "-o", "json"), "eu Blocked create update", "us OutOfSync create update")
	us.CreateObject(t, coloured, "c", "{colour: "+value+"}")
	before := eu.EtcdGroup(t, group)

	result := crdfleet(2, "plan", "-f", next, "-o", "json")
	loss := wantFinding(t, result, v1alpha1.RuleDataLoss, v1alpha1.SeverityBlocker)
	if widget := decode[judged](t, result.Stdout).Clusters[0].CRDs[1]; len(widget.Changes) != 1 || widget.Changes[0].Path != ".spec.colour" || widget.Changes[0].Kind != "removed" {
		t.Errorf("got %+v, want the removal of .spec.colour", widget)
	}
	check(t, contains(crdfleet(2, "plan", "-f", next).Stdout, "2 clusters: Blocked", "eu, us", "3 objects in 2 clusters", "- v1 .spec.colour"))
	check(t, contains(crdfleet(2, "plan", "-f", next, "-o", "markdown").Stdout, "**2 clusters: Blocked**", "3 objects in 2 clusters"))
	check(t, contains(crdfleet(2, "apply", "-f", next).Stdout, "eu: Blocked", "blocker DataLoss "+loss.ID, "default/a, default/b"))
	if widget := decode[judged](t, crdfleet(0, "plan", "-f", next, "--waive", loss.ID, "-o", "json").Stdout).Clusters[0].CRDs[1]; len(widget.Steps) == 0 {
		t.Errorf("got %+v, want steps", widget)
	}
	if diff := cmp.Diff(before, eu.EtcdGroup(t, group)); diff != "" {
		t.Fatalf("etcd changed:\n%s", diff)
	}

	result = crdfleet(0, "apply", "-f", next, "--waive", loss.ID)
	check(t, contains(result.Stdout, "us: Synced", "waived DataLoss "+loss.ID))
	if strings.Contains(result.Stderr, "note:") {
		t.Errorf("a waiver that worked got a note: %s", result.Stderr)
	}
}

func TestPlanReportsADeadContextBesideTheOthers(t *testing.T) {
	t.Parallel()
	server := harness.Shared(t, 0)
	config := kubeconfig(t, map[string]harness.Access{"eu": server.Access, "revoked": server.WithToken("revoked"), "silent": harness.Dead(t)})
	args := []string{"plan", "-f", release(t, harness.CRD(harness.Group(t), "Widget")), "--kubeconfig", config}
	check(t, contains(run(t, 1, append(args, "--context=eu", "--context=revoked")...).Stdout, "eu: OutOfSync", "revoked: Unknown"))
	check(t, contains(run(t, 1, append(args, "--context=silent", "--timeout=300ms")...).Stdout, "gave up after 300ms"))
}

func TestPlanFindsTheHubsMembersAndPolicy(t *testing.T) {
	t.Parallel()
	hub, member, name := hubServer(t), harness.Shared(t, 1), harness.Name(t)
	check(t, hub.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	register := func(role, namespace string, kubeconfig []byte) *v1alpha1.ManagedCluster {
		cluster := &v1alpha1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: harness.Name(t), Labels: map[string]string{name: role}}}
		cluster.Spec.SecretRef = v1alpha1.KubeconfigReference{Namespace: namespace, Name: cluster.Name}
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: cluster.Name}, Data: map[string][]byte{"kubeconfig": kubeconfig}}
		check(t, hub.Client.Create(t.Context(), secret))
		check(t, hub.Client.Create(t.Context(), cluster))
		return cluster
	}
	prod, twin := register("prod", name, member.Kubeconfig()), register("prod", name, member.Kubeconfig())
	twin.Status.Conditions = condition(v1alpha1.ConditionConnected, metav1.ConditionFalse, v1alpha1.ReasonDuplicate, "it is "+prod.Name)
	check(t, hub.Client.Status().Update(t.Context(), twin))
	register("elsewhere", metav1.NamespaceDefault, member.Kubeconfig())
	register("unverified", name, []byte(`{apiVersion: v1, kind: Config,
clusters: [{name: c, cluster: {server: "`+member.Config.Host+`", insecure-skip-tls-verify: true}}],
users: [{name: u, user: {token: "`+member.NewUser(t, harness.Everything).Config.BearerToken+`"}}],
contexts: [{name: c, context: {cluster: c, user: u}}]}`))

	set, group := createSet(t, hub), harness.Group(t)
	run(t, 0, "apply", "--kubeconfig", member.KubeconfigFile, "--set", set.Name, "-f", release(t, harness.CRD(group, "Widget", harness.WithField("colour", "string"))))
	config := kubeconfig(t, map[string]harness.Access{
		"hub": hub.Access, "a-viewer": hub.NewUser(t, harness.Rule(v1alpha1.GroupVersion.Group, "*", "get", "list")).Access,
	})
	args := []string{"plan", "--kubeconfig", config, "-n", name, "--set", set.Name, "-f", release(t, harness.CRD(group, "Widget"))}
	plan := func(wantExit int, role string, more ...string) harness.Result {
		return run(t, wantExit, slices.Concat(args, []string{"--context=hub", "--selector", name + "=" + role}, more)...)
	}

	result := plan(0, "prod", "-o", "json")
	wantOutline(t, result, prod.Name+" OutOfSync update")
	check(t, contains(result.Stderr, "skipping "+twin.Name))

	set.Spec.Policy.Upgrade = v1alpha1.UpgradeStrict
	check(t, hub.Client.Update(t.Context(), set))
	finding := wantFinding(t, plan(2, "prod", "-o", "json"), v1alpha1.RuleSchemaChange, v1alpha1.SeverityBlocker)
	plan(0, "prod", "--upgrade=safe")
	set.Spec.Waivers = []v1alpha1.Waiver{{ID: finding.ID}}
	check(t, hub.Client.Update(t.Context(), set))
	wantFinding(t, plan(0, "prod", "-o", "json"), v1alpha1.RuleSchemaChange, v1alpha1.SeverityWaived)

	check(t, contains(plan(1, "unverified").Stdout, "insecure-skip-tls-verify is refused"))
	plan(0, "unverified", "--allow-insecure-tls")
	check(t, contains(plan(1, "elsewhere").Stdout, "--secret-namespaces"))
	plan(0, "elsewhere", "--secret-namespaces=default")
	check(t, contains(plan(1, "nobody").Stderr, "no cluster of the hub matches"))
	check(t, contains(plan(1, "prod", "--all-contexts").Stderr, "a single --context"))
	check(t, contains(run(t, 1, append(args, "--selector", name+"=prod")...).Stdout, "reading Secret", "forbidden"))
}
