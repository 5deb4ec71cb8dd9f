package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestLabelledSecretRegistersACluster(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(east)
	labelled := func(env string) check { return all([]check{m.labelled("env", env), m.labelled("fleet", f.name)}) }
	f.eventually(m.connected(), labelled(""), m.status(func(status v1alpha1.ManagedClusterStatus) error {
		if !strings.HasPrefix(status.KubernetesVersion, "v") {
			return fmt.Errorf("kubernetesVersion is %q", status.KubernetesVersion)
		}
		return nil
	}))

	f.patch(m.secret, `{"metadata":{"labels":{"env":"prod"}}}`)
	f.eventually(labelled("prod"))
	f.patch(m.secret, `{"metadata":{"labels":{"env":null}}}`)
	f.eventually(labelled(""))

	f.delete(m.secret)
	f.eventually(f.gone(f.cluster, m.object()))
}

func TestClusterCanBeWrittenByHand(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := &member{fleet: f, name: harness.Name(t), server: harness.Shared(t, east)}
	m.user = m.server.NewUser(t, harness.ManageCRDs)
	m.proxy = harness.NewProxy(t, m.user.Access)

	cluster := m.object()
	cluster.Labels = map[string]string{"fleet": f.name}
	cluster.Spec = v1alpha1.ManagedClusterSpec{
		SecretRef: v1alpha1.KubeconfigReference{Name: f.name, Key: "custom"},
		Context:   "wanted",
		Server:    m.proxy.Config.Host,
	}
	f.create(cluster)
	f.eventually(m.disconnected(v1alpha1.ReasonSecretUnavailable, f.name))

	// Only the key, the context and the address together lead to the member.
	dead, misdirected := harness.Dead(t), m.proxy.WithToken(m.user.Config.BearerToken)
	misdirected.Config.Host = dead.Config.Host
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: f.name},
		Data: map[string][]byte{
			"kubeconfig": dead.Kubeconfig(),
			"custom":     harness.Kubeconfig(map[string]harness.Access{"current": dead, "wanted": misdirected}),
		},
	}
	f.create(secret)
	s := f.publish(f.widget())
	f.eventually(m.connected(), s.ready(), m.has(f.widget()))

	f.delete(secret)
	f.eventually(m.disconnected(v1alpha1.ReasonSecretUnavailable, f.name))
}

func TestSecretsOfOtherNamespacesAreNotRead(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := &member{fleet: f, name: harness.Name(t)}
	f.create(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: m.name},
		Data:       map[string][]byte{"kubeconfig": harness.Dead(t).Kubeconfig()},
	})
	cluster := m.object()
	cluster.Spec.SecretRef = v1alpha1.KubeconfigReference{Namespace: metav1.NamespaceDefault, Name: m.name}
	f.create(cluster)

	f.eventually(m.disconnected(v1alpha1.ReasonSecretUnavailable, "--secret-namespaces"))
	f.now(f.none(f.cluster, harness.Filter{Verbs: []string{"get", "list", "watch"}, Resource: "secrets", Namespace: metav1.NamespaceDefault}))
}

func TestSecondNameOfAClusterIsADuplicate(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	server := harness.Shared(t, west)
	// With this rule, the hub sees that two addresses lead to one server.
	identify := harness.Rule("", "namespaces", "get")
	first := f.joinAs(server, server.NewUser(t, harness.ManageCRDs, identify))
	s := f.publish(f.widget())
	f.eventually(s.ready())

	second := f.joinAs(server, server.NewUser(t, harness.ManageCRDs, identify))
	f.eventually(second.disconnected(v1alpha1.ReasonDuplicate, first.name))
	first.drift(f.widget())
	f.eventually(first.has(f.widget()), first.connected())
	f.now(f.none(server, harness.Filter{User: second.user.Name, Resource: "customresourcedefinitions"}))

	f.delete(first.secret)
	f.eventually(second.connected(), second.in(s, v1alpha1.StateSynced))
}

func TestSecondNameOfAnAddressIsADuplicate(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	first := f.join(east)
	f.eventually(first.connected())

	second := f.register(first.proxy.Kubeconfig())
	f.eventually(second.disconnected(v1alpha1.ReasonDuplicate, first.name), first.connected())
}
