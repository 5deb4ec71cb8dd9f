package e2e

import (
	"context"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// quiet is how long a test watches for something that must not happen. It
// spans several polls and probes.
const quiet = 3 * time.Second

// A fleet is one test's corner of a hub. Its sets select only its members, by
// the label "fleet", and its CRDs have an API group of their own.
type fleet struct {
	*hub
	t           *testing.T
	name, group string
}

func newFleet(t *testing.T, h *hub) *fleet {
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		// The names of all that the test made begin alike.
		prefix, _, _ := strings.Cut(harness.Name(t), "-")
		for line := range strings.Lines(h.Log()) {
			if strings.Contains(line, prefix) {
				t.Log("hub:", strings.TrimSpace(line))
			}
		}
	})
	return &fleet{hub: h, t: t, name: harness.Name(t), group: harness.Group(t)}
}

// Fields that later releases of a widget add.
var withColour, withShape = harness.WithField("colour", "string"), harness.WithField("shape", "string")

func (f *fleet) widget(options ...harness.CRDOption) *apiextensionsv1.CustomResourceDefinition {
	return harness.CRD(f.group, "Widget", options...)
}

// create makes an object in the hub's cluster, for as long as the test lasts.
func (f *fleet) create(object client.Object) {
	f.t.Helper()
	must(f.t, f.cluster.Client.Create(f.t.Context(), object))
	f.t.Cleanup(func() { must(f.t, client.IgnoreNotFound(f.cluster.Client.Delete(context.Background(), object))) })
}

func (f *fleet) patch(object client.Object, patch string) {
	f.t.Helper()
	must(f.t, f.cluster.Client.Patch(f.t.Context(), object, merge(patch)))
}

func (f *fleet) delete(object client.Object) {
	f.t.Helper()
	must(f.t, f.cluster.Client.Delete(f.t.Context(), object))
}

// A member is a registered cluster. Those that lead to a server do so through a
// proxy, as a user who cannot read the server's identity. So the hub tells them
// apart by address, and many can share a server.
type member struct {
	*fleet
	name   string
	secret *corev1.Secret

	server *harness.Server
	user   *harness.User
	proxy  *harness.Proxy
}

// join registers a shared server.
func (f *fleet) join(index int) *member {
	f.t.Helper()
	server := harness.Shared(f.t, index)
	return f.joinAs(server, server.NewUser(f.t, harness.ManageCRDs))
}

// joinReader registers a server on which the hub may list the fleet's objects.
func (f *fleet) joinReader(index int) *member {
	f.t.Helper()
	server := harness.Shared(f.t, index)
	return f.joinAs(server, server.NewUser(f.t, harness.ManageCRDs, harness.Rule(f.group, "*", "list")))
}

// unregistered returns a member that no Secret stands for yet.
func (f *fleet) unregistered() *member {
	server := harness.Shared(f.t, home)
	user := server.NewUser(f.t, harness.ManageCRDs)
	return &member{fleet: f, name: harness.Name(f.t), server: server, user: user, proxy: harness.NewProxy(f.t, user.Access)}
}

func (f *fleet) joinAs(server *harness.Server, user *harness.User) *member {
	f.t.Helper()
	proxy := harness.NewProxy(f.t, user.Access)
	m := f.register(proxy.Kubeconfig())
	m.server, m.user, m.proxy = server, user, proxy
	return m
}

// register creates a labelled Secret.
func (f *fleet) register(kubeconfig []byte) *member {
	f.t.Helper()
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: harness.Name(f.t),
			Labels: map[string]string{v1alpha1.LabelCluster: "true", "fleet": f.name},
		},
		Data: map[string][]byte{"kubeconfig": kubeconfig},
	}
	f.create(secret)
	return &member{fleet: f, name: secret.Name, secret: secret}
}

func (m *member) setKubeconfig(kubeconfig []byte) {
	m.t.Helper()
	m.secret.Data["kubeconfig"] = kubeconfig
	m.secret.ResourceVersion = ""
	must(m.t, m.cluster.Client.Update(m.t.Context(), m.secret))
}

// object names the member's ManagedCluster.
func (m *member) object() *v1alpha1.ManagedCluster {
	return &v1alpha1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: m.name}}
}

// drift edits a CRD on the member, as someone with kubectl might.
func (m *member) drift(crd *apiextensionsv1.CustomResourceDefinition) {
	m.t.Helper()
	must(m.t, m.server.Client.Patch(m.t.Context(), crd.DeepCopy(), merge(`{"spec":{"names":{"categories":["drifted"]}}}`)))
}
