package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// command runs join or leave with exactly these flags.
func (j *joiner) command(refusal, command string, flags ...string) harness.Result {
	j.t.Helper()
	result := harness.Run(j.t, append([]string{command, j.name, "--kubeconfig", j.kubeconfig, "--context=hub"}, flags...)...)
	if (result.ExitCode == 0) != (refusal == "") || !strings.Contains(result.Stderr, refusal) {
		j.t.Fatalf("%s %v: want the refusal %q, have %v", command, flags, refusal, result)
	}
	return result
}

func (j *joiner) joinWithAgent(flags ...string) {
	j.t.Helper()
	j.t.Cleanup(func() { must(j.t, client.IgnoreNotFound(j.cluster.Client.Delete(context.Background(), j.object()))) })
	j.command("", "join", append([]string{"--member-context=member", "--agent", "--image=crdfleet:test"}, flags...)...)
}

func (j *joiner) agentMeta(prefix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: prefix + j.name}
}

func (j *joiner) agentSecret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: j.agentMeta("crdfleet.agent.")}
}

// uplink returns the way to the hub that the agent's Secret holds.
func (j *joiner) uplink() harness.Access {
	j.t.Helper()
	secret := j.agentSecret()
	must(j.t, j.server.Client.Get(j.t.Context(), client.ObjectKeyFromObject(secret), secret))
	cfg, err := clientcmd.RESTConfigFromKubeConfig(secret.Data["kubeconfig"])
	must(j.t, err)
	return harness.Access{Config: cfg}
}

func (j *joiner) agentDeployment() *appsv1.Deployment {
	j.t.Helper()
	deployment := &appsv1.Deployment{ObjectMeta: j.agentMeta("crdfleet-agent-")}
	must(j.t, j.server.Client.Get(j.t.Context(), client.ObjectKeyFromObject(deployment), deployment))
	return deployment
}

// startPod plays the kubelet for the agent's Deployment.
func (j *joiner) startPod() *harness.Agent {
	j.t.Helper()
	pod, request := j.agentDeployment().Spec.Template.Spec, &authenticationv1.TokenRequest{}
	container := pod.Containers[0]
	if pod.Volumes[0].Secret.SecretName != j.agentSecret().Name || !slices.Contains(container.Args, "--hub-kubeconfig="+container.VolumeMounts[0].MountPath+"/kubeconfig") {
		j.t.Fatalf("the pod does not read its Secret: %+v", pod)
	}
	owner := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pod.ServiceAccountName}}
	must(j.t, j.server.Client.SubResource("token").Create(j.t.Context(), owner, request))
	return harness.NewAgent(j.t, j.uplink(), j.server.WithToken(request.Status.Token), container.Args[1:]...)
}

func (j *joiner) agentGone() check {
	checks := []check{
		j.gone(j.server, &appsv1.Deployment{ObjectMeta: j.agentMeta("crdfleet-agent-")}), j.gone(j.server, j.agentSecret()),
		j.gone(j.server, &corev1.ConfigMap{ObjectMeta: j.agentMeta("crdfleet.agent.")}),
		j.gone(j.server, &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "crdfleet.agent." + j.name + ":publish"}}),
		j.gone(j.cluster, &coordinationv1.Lease{ObjectMeta: j.agentMeta("crdfleet-agent-")}),
	}
	for prefix, server := range map[string]*harness.Server{"crdfleet.agent.": j.server, "crdfleet.uplink.": j.cluster} {
		meta, wide := j.agentMeta(prefix), metav1.ObjectMeta{Name: prefix + j.name}
		checks = append(checks, j.gone(server, &corev1.ServiceAccount{ObjectMeta: meta}),
			j.gone(server, &rbacv1.Role{ObjectMeta: meta}), j.gone(server, &rbacv1.RoleBinding{ObjectMeta: meta}),
			j.gone(server, &rbacv1.ClusterRole{ObjectMeta: wide}), j.gone(server, &rbacv1.ClusterRoleBinding{ObjectMeta: wide}))
	}
	return all(checks)
}

func (j *joiner) leaseHeld() check {
	return inspect(j.fleet, j.cluster, &coordinationv1.Lease{ObjectMeta: j.agentMeta("crdfleet-agent-")}, func(*coordinationv1.Lease) error { return nil })
}

// The member is the hub's own cluster here, so both sides share a namespace.
func TestAnAgentThatJoinInstallsWorksRenewsItsTokenAndLeaves(t *testing.T) {
	t.Parallel()
	j := newJoiner(newFleet(t, sharedHub(t)))
	j.command("--image", "join", "--member-context=member", "--agent")
	j.command("goes with --agent", "join", "--member-context=member", "--image=crdfleet:test")
	j.command("--hub-server", "join", "--member-context=member", "--agent", "--image=crdfleet:test", "--server=https://127.0.0.1")
	j.proxy.Intercept(harness.Fail(func(*http.Request) bool { return true }, http.StatusUnauthorized))
	route := []string{"--hub-server", j.proxy.Config.Host, "--hub-ca", harness.TempFile(t, "ca.crt", j.proxy.Config.CAData)}
	j.command("direct address with --hub-server", "join", append(route, "--member-context=member", "--agent", "--image=crdfleet:test")...)
	j.now(j.agentGone(), j.gone(j.cluster, j.object()))

	j.proxy.Intercept(nil)
	j.joinWithAgent(append(route, "--label=fleet="+j.fleet.name, "--token-life=1h", "--publish-namespaces=default")...)
	j.command("", "join", "--add-groups", j.group)
	deployment, first := j.agentDeployment(), j.uplink().Config
	if deployment.Generation != 1 || deployment.Spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType || first.Host != j.proxy.Config.Host {
		t.Fatalf("after a second join, the hub is at %s for %+v", first.Host, deployment)
	}

	// No token is short enough to wait for, so the time that its Secret names is brought forward.
	must(t, j.server.Client.Patch(t.Context(), j.agentSecret(), merge(fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, renewAfter, time.Now().Format(time.RFC3339)))))
	j.proxy.Intercept(harness.Fail(harness.On(http.MethodPost, "/token"), http.StatusServiceUnavailable))
	pod, old := j.startPod(), j.widget(harness.WithVersions("v1alpha1"), withColour)
	s := j.publish(old)
	j.eventually(j.connected(), s.ready(), j.has(old), j.guard(metav1.ConditionTrue, v1alpha1.ReasonGuarded))
	for _, name := range []string{"a", "b", "c"} {
		j.server.CreateObject(t, old, name, "{colour: "+private+"}")
	}

	// From here on, the first token is good for nothing but renewal.
	j.proxy.Intercept(harness.Fail(func(r *http.Request) bool {
		return r.Header.Get("Authorization") == "Bearer "+first.BearerToken && r.Method != http.MethodPost
	}, http.StatusUnauthorized))
	s.commit("Retire v1alpha1", files(j.widget(withColour)))
	j.eventually(s.ready(), j.has(j.widget(withColour)), j.encodedAs("v1"), inspect(j.fleet, j.server, j.agentSecret(), func(secret *corev1.Secret) error {
		due, err := time.Parse(time.RFC3339, secret.Annotations[renewAfter])
		if left := time.Until(due); left < 25*time.Minute || left > 30*time.Minute || strings.Contains(string(secret.Data["kubeconfig"]), first.BearerToken) {
			return errors.Join(err, errors.New("has no new token for another hour"))
		}
		return nil
	}))
	if log := pod.Log(); strings.Contains(log, first.BearerToken) || strings.Contains(log, j.uplink().Config.BearerToken) {
		t.Error("the agent logged a token")
	}
	for _, side := range []string{"agent", "uplink"} {
		requests := j.server.Requests(t, harness.Filter{User: "system:serviceaccount:" + namespace + ":crdfleet." + side + "." + j.name})
		if len(requests) == 0 {
			t.Errorf("the %s account was not used", side)
		}
		for _, r := range requests {
			if probe := r.DryRun && r.Verb == "patch" && r.Resource == "customresourcedefinitions"; r.Code == http.StatusForbidden && !probe {
				t.Errorf("the agent lacks a right: %v", r)
			}
		}
	}

	j.command("another cluster", "join", "--member-context=elsewhere", "--agent", "--image=crdfleet:test")
	j.command("", "leave")
	j.eventually(j.agentGone(), j.gone(j.cluster, j.object()), j.has(j.widget(withColour)))
}

func TestJoiningAgainChangesAMembersKindAndWritesNoCRD(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	j := newJoiner(newFleet(t, startHub(t, cluster, cluster.Access)))
	j.run("", "join", "--label=fleet="+j.fleet.name, "--groups", j.group, "--publish-namespaces=default")
	crd := j.widget()
	s := j.publish(crd)
	j.eventually(j.connected(), s.ready(), j.has(crd))
	before, since := j.object(), time.Now()
	must(t, cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(before), before))
	kept := func(agent bool) check {
		return inspect(j.fleet, cluster, before, func(now *v1alpha1.ManagedCluster) error {
			if now.UID != before.UID || now.Spec.Agent != agent || now.Status.Set(s.name) == nil || now.Status.ClusterID != before.Status.ClusterID {
				return fmt.Errorf("was %+v, is %+v", before, now)
			}
			// The resourceVersion would also count the API server's own writes to the status.
			for _, user := range []string{j.userName(), "system:serviceaccount:" + namespace + ":crdfleet.agent." + j.name} {
				for _, r := range j.server.Requests(t, harness.Filter{User: user, Verbs: harness.Writes, DryRun: new(false), Since: since}) {
					if r.Resource == "customresourcedefinitions" {
						return fmt.Errorf("the CRD was written: %v", r)
					}
				}
			}
			return nil
		})
	}
	repairs := func() {
		j.drift(crd)
		j.eventually(j.has(crd), j.in(s, v1alpha1.StateSynced), func() error {
			// A second write takes this mark off.
			if mark := j.server.GetCRD(t, crd.Name).Annotations["crdfleet.io/unfinished"]; mark != "" {
				return errors.New("the repair is still " + mark)
			}
			return nil
		})
	}

	j.joinWithAgent()
	j.now(kept(true), j.accountGone(), j.gone(cluster, j.secret))
	j.startPod()
	j.eventuallyWhile(kept(true), j.leaseHeld(), j.connected(), s.ready())
	j.consistently(kept(true))
	repairs()
	since = time.Now()

	j.run("", "join")
	j.now(kept(false), j.agentGone())
	j.eventuallyWhile(kept(false), j.connected(), s.ready(), j.gone(cluster, &v1alpha1.Assignment{ObjectMeta: metav1.ObjectMeta{Name: j.name}}))
	j.consistently(kept(false), j.agentGone())
	repairs()
	j.now(j.may(true, authorizationv1.ResourceAttributes{Verb: "patch", Group: j.group, Resource: "widgets"}),
		j.may(true, authorizationv1.ResourceAttributes{Verb: "create", Resource: "configmaps", Namespace: "default"}))

	j.run("", "leave")
	j.eventually(j.gone(cluster, j.object()), j.accountGone())
}
