package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

const renewAfter = "crdfleet.io/renew-after"

// A joiner is a member that is registered from the command line.
type joiner struct {
	*member
	kubeconfig string
}

// newJoiner has the contexts hub, member, elsewhere and gone. The hub's way to
// the member is a proxy that passes on the token it is given.
func newJoiner(f *fleet) *joiner {
	m := f.unregistered()
	m.secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: m.name}}
	f.t.Cleanup(func() { must(f.t, client.IgnoreNotFound(f.cluster.Client.Delete(context.Background(), m.secret))) })
	admin := m.server.WithToken(m.server.NewUser(f.t, harness.Everything).Config.BearerToken)
	admin.Config.CAData = append(append([]byte{}, admin.Config.CAData...), m.proxy.Config.CAData...)
	contexts := map[string]harness.Access{"hub": f.cluster.Access, "member": admin, "elsewhere": harness.Shared(f.t, east).Access, "gone": harness.Dead(f.t)}
	return &joiner{member: m, kubeconfig: harness.TempFile(f.t, "kubeconfig", harness.Kubeconfig(contexts))}
}

// run runs join or leave, and wants it to succeed unless a refusal is given.
func (j *joiner) run(refusal, command string, flags ...string) harness.Result {
	j.t.Helper()
	args := []string{command, j.name, "--kubeconfig", j.kubeconfig, "--context=hub"}
	if command == "join" {
		args = append(args, "--member-context=member", "--server", j.proxy.Config.Host)
	}
	result := harness.Run(j.t, append(args, flags...)...)
	if (result.ExitCode == 0) != (refusal == "") || !strings.Contains(result.Stderr, refusal) {
		j.t.Fatalf("%s %v: want the refusal %q, have %v", command, flags, refusal, result)
	}
	return result
}

func (j *joiner) account() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: "crdfleet-" + j.name}
}

func (j *joiner) accountGone() check {
	clusterWide := metav1.ObjectMeta{Name: j.account().Name}
	return all([]check{
		j.gone(j.server, &corev1.ServiceAccount{ObjectMeta: j.account()}),
		j.gone(j.server, &rbacv1.Role{ObjectMeta: j.account()}), j.gone(j.server, &rbacv1.RoleBinding{ObjectMeta: j.account()}),
		j.gone(j.server, &rbacv1.ClusterRole{ObjectMeta: clusterWide}), j.gone(j.server, &rbacv1.ClusterRoleBinding{ObjectMeta: clusterWide}),
	})
}

func (j *joiner) userName() string {
	return "system:serviceaccount:" + namespace + ":" + j.account().Name
}

func (j *joiner) may(want bool, request authorizationv1.ResourceAttributes) check {
	return func() error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: j.userName(), ResourceAttributes: &request}}
		if err := j.server.Client.Create(j.t.Context(), review); err != nil || review.Status.Allowed == want {
			return err
		}
		return fmt.Errorf("want allowed=%t for %+v", want, request)
	}
}

// token returns the token in the hub's Secret, and how long until it is renewed.
func (j *joiner) token() (string, time.Duration) {
	j.t.Helper()
	must(j.t, j.cluster.Client.Get(j.t.Context(), client.ObjectKeyFromObject(j.secret), j.secret))
	cfg, err := clientcmd.RESTConfigFromKubeConfig(j.secret.Data["kubeconfig"])
	must(j.t, err)
	due, err := time.Parse(time.RFC3339, j.secret.Annotations[renewAfter])
	must(j.t, err)
	return cfg.BearerToken, time.Until(due)
}

func TestAVersionIsRetiredWithOnlyTheRightsThatJoinGrants(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	f := newFleet(t, startHub(t, cluster, cluster.Access, "--migration-settle=1s"))
	j := newJoiner(f)
	type request = authorizationv1.ResourceAttributes
	deleteCRDs := request{Verb: "delete", Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"}

	j.run("", "join", "--label=env=test", "--allow-delete")
	f.eventually(j.connected(), j.labelled("env", "test"), j.may(true, deleteCRDs))
	f.patch(j.secret, `{"metadata":{"labels":{"by":"hand"}}}`)
	j.run("", "join", "--label=fleet="+f.name, "--groups", f.group)
	f.eventually(j.labelled("fleet", f.name), j.labelled("env", ""), j.labelled("by", "hand"), j.may(false, deleteCRDs))
	f.now(
		j.may(true, request{Verb: "get", Group: "apps", Resource: "deployments", Namespace: "any"}),
		j.may(true, request{Verb: "list", Group: "admissionregistration.k8s.io", Resource: "mutatingwebhookconfigurations"}),
		j.may(true, request{Verb: "list", Group: "admissionregistration.k8s.io", Resource: "mutatingadmissionpolicies"}),
		j.may(true, request{Verb: "list", Group: "admissionregistration.k8s.io", Resource: "validatingwebhookconfigurations"}),
		j.may(true, request{Verb: "list", Group: "admissionregistration.k8s.io", Resource: "validatingadmissionpolicies"}),
		j.may(true, request{Verb: "watch", Group: f.group, Resource: "widgets"}),
		j.may(true, request{Verb: "patch", Group: f.group, Resource: "widgets", Subresource: "status"}),
		j.may(false, request{Verb: "update", Group: "admissionregistration.k8s.io", Resource: "mutatingwebhookconfigurations"}),
		j.may(false, request{Verb: "get", Resource: "secrets", Namespace: namespace}),
		j.may(false, request{Verb: "list", Group: harness.Group(t), Resource: "widgets"}),
		j.may(false, request{Verb: "delete", Group: f.group, Resource: "widgets"}),
		j.may(false, request{Verb: "create", Resource: "serviceaccounts", Subresource: "token", Namespace: namespace, Name: "default"}),
		j.may(false, request{Verb: "create", Resource: "serviceaccounts", Subresource: "token", Namespace: "other", Name: j.account().Name}),
	)

	old := f.widget(harness.WithVersions("v1alpha1"), withColour)
	s := f.publish(old)
	f.eventually(s.ready(), j.has(old), j.guard(metav1.ConditionTrue, v1alpha1.ReasonGuarded))
	if err := j.server.Client.Delete(t.Context(), old.DeepCopy()); !apierrors.IsForbidden(err) {
		t.Fatalf("deleting a CRD of a member that has joined: %v", err)
	}
	for _, name := range []string{"a", "b", "c"} {
		j.server.CreateObject(t, old, name, "{colour: "+private+"}")
	}
	since, next := time.Now(), f.widget(withColour)
	s.commit("Retire v1alpha1", files(next))
	f.eventually(s.ready(), j.has(next), j.encodedAs("v1"))
	requests := j.server.Requests(t, harness.Filter{User: j.userName(), Since: since})
	if len(requests) == 0 {
		t.Error("the hub did not act as the account")
	}
	for _, r := range requests {
		if probe := r.DryRun && r.Verb == "patch" && r.Resource == "customresourcedefinitions"; r.Code == http.StatusForbidden && !probe {
			t.Errorf("the hub lacks a right: %v", r)
		}
	}

	j.run("", "leave")
	f.eventually(f.gone(cluster, j.secret), f.gone(cluster, j.object()), j.accountGone(), j.has(next), j.encodedAs("v1"))
}

func TestTheHubRenewsAJoinedMembersTokenOnceBothAreUp(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	j := newJoiner(newFleet(t, startHub(t, cluster, cluster.Access)))
	halfway := func(left time.Duration) bool { return left > 25*time.Minute && left <= 30*time.Minute }
	j.run("", "join", "--token-life=1h")
	j.eventually(j.connected())
	first, left := j.token()
	if !halfway(left) {
		t.Fatalf("a token of an hour is due in %v", left)
	}

	// No token is short enough to wait for, so the time that its Secret names is brought forward.
	must(t, j.Stop())
	j.patch(j.secret, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, renewAfter, time.Now().Add(3*time.Second).Format(time.RFC3339)))
	j.proxy.Intercept(harness.Fail(harness.On(http.MethodPost, "/token"), http.StatusServiceUnavailable))
	j.hub = startHub(t, cluster, cluster.Access)
	j.eventually(j.announced(j.name, "RenewalFailed"))

	// From here on, the first token is good for nothing but renewal.
	j.proxy.Intercept(harness.Fail(func(r *http.Request) bool {
		return r.Header.Get("Authorization") == "Bearer "+first && r.Method != http.MethodPost
	}, http.StatusUnauthorized))
	j.eventually(func() error {
		if token, left := j.token(); token == first || !halfway(left) {
			return errors.New("the token has not been renewed for another hour")
		}
		return nil
	})
	s := j.publish(j.widget())
	j.patch(j.secret, fmt.Sprintf(`{"metadata":{"labels":{"fleet":%q}}}`, j.fleet.name))
	j.eventually(j.connected(), s.ready(), j.has(j.widget()))
	if strings.Contains(j.Log(), first) {
		t.Error("the hub logged a token")
	}

	j.run("another cluster", "join", "--member-context=elsewhere")
	j.run("another cluster", "leave", "--member-context=elsewhere")
	j.run("--hub-only", "leave", "--member-context=gone", "--timeout=1s")
	j.run("", "leave", "--hub-only")
	j.eventually(j.gone(cluster, j.object()))
	j.run("", "leave", "--member-context=member")
	j.now(j.accountGone())
}

func TestJoinTakesNothingThatIsNotItsOwn(t *testing.T) {
	t.Parallel()
	j := newJoiner(newFleet(t, sharedHub(t)))
	for _, group := range []string{"*", "core", "apps", "rbac.authorization.k8s.io", "networking.k8s.io", "apiextensions.k8s.io", "a.example.com,"} {
		j.run("not a group of custom resources", "join", "--groups", group)
	}
	printed := j.run("", "join", "--dry-run", "--groups=gateway.networking.k8s.io").Stdout
	if !strings.Contains(printed, "kind: ClusterRole\n") || !strings.Contains(printed, "- gateway.networking.k8s.io") || strings.Contains(printed, "data:\n  kubeconfig") {
		t.Errorf("want the rules and no credential, have:\n%s", printed)
	}
	j.now(j.accountGone(), j.gone(j.cluster, j.secret))

	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: j.account().Name}}
	must(t, j.server.Client.Create(t.Context(), role))
	j.run("ClusterRole "+role.Name+" that join did not make", "join")
	j.run("", "leave", "--member-context=member")
	must(t, j.server.Client.Delete(t.Context(), role))

	j.create(j.secret)
	j.run("join did not make", "join")
	j.run("join did not make", "leave")
	j.now(j.accountGone(), inspect(j.fleet, j.cluster, j.secret, func(live *corev1.Secret) error {
		if live.ResourceVersion != j.secret.ResourceVersion {
			return errors.New("was written")
		}
		return nil
	}))
}
