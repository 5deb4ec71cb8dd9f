package chaos

import (
	"context"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// joinAgent gives a member's agent the rights that it needs, and no others.
func (f *fleet) joinAgent(m *member) {
	named := func(rule rbacv1.PolicyRule, name string) rbacv1.PolicyRule {
		rule.ResourceNames = []string{name}
		return rule
	}
	f.uplink = harness.NewProxy(f.t, f.home.NewUser(f.t,
		named(harness.Rule(v1alpha1.GroupVersion.Group, "assignments", "get", "list", "watch"), m.field),
		named(harness.Rule(v1alpha1.GroupVersion.Group, "assignments/status", "patch"), m.field),
		named(harness.Rule("coordination.k8s.io", "leases", "create", "patch"), "crdfleet-agent-"+m.field),
		harness.Rule("", "configmaps", "get"),
	).Access)
	f.interceptUplink(nil)
	m.user.Grant(f.t, harness.Rule("", "configmaps", "get", "list", "create", "update", "delete"))
	must(f.t, m.server.Client.Create(f.t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.name}}))
	f.create(&v1alpha1.ManagedCluster{
		ObjectMeta: metav1.ObjectMeta{Name: m.field, Labels: map[string]string{"fleet": f.name}},
		Spec:       v1alpha1.ManagedClusterSpec{Agent: true},
	})
	// These servers collect no garbage.
	f.t.Cleanup(func() { must(f.t, f.home.Client.DeleteAllOf(context.Background(), &v1alpha1.Assignment{})) })
}

func (f *fleet) startAgent() {
	m := f.members[withAgent]
	f.agent = harness.NewAgent(f.t, f.uplink.Access, m.proxy.Access, "--cluster", m.field, "--namespace", f.name)
}

// A mishap is the agent's own trouble, which comes on top of a round's fault.
type mishap string

const (
	noMishap  mishap = "the agent is left alone"
	killAgent mishap = "the agent is killed"
	cutOff    mishap = "the agent is cut off from the hub"
	// strand has the agent go on from what it has kept on the member.
	strand mishap = "the agent is cut off, and restarted, until its Lease runs out"
)

var mishaps = []mishap{noMishap, noMishap, noMishap, noMishap, killAgent, killAgent, cutOff, strand}

// befall begins a mishap, and returns what ends it.
func (f *fleet) befall(m mishap) (relieve func()) {
	switch m {
	case noMishap:
		return func() {}
	case killAgent:
		f.agent.Kill()
		return f.startAgent
	}
	f.cutOff.Store(true)
	f.uplink.Cut()
	return func() {
		defer f.cutOff.Store(false)
		if m == strand {
			f.agent.Kill()
			f.startAgent()
			f.awaitAgentDown()
		}
	}
}

// interceptUplink lets no fault of the hub's cluster reconnect an agent that is cut off.
func (f *fleet) interceptUplink(interceptor harness.Interceptor) {
	f.uplink.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case f.cutOff.Load():
			harness.Drop(harness.Any)(w, r, next)
		case interceptor != nil:
			interceptor(w, r, next)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (f *fleet) awaitAgentDown() {
	m := f.members[withAgent]
	harness.Eventually(f.t, func() error {
		cluster := &v1alpha1.ManagedCluster{}
		must(f.t, f.home.Client.Get(f.t.Context(), client.ObjectKey{Name: m.field}, cluster))
		link := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionConnected)
		if entry := f.entry(m); link == nil || link.Reason != v1alpha1.ReasonAgentDown || entry.State != v1alpha1.StateUnknown {
			return fmt.Errorf("%w: %s is cut off, but has %+v and %+v", errWrongState, m.field, link, entry)
		}
		return nil
	})
}
