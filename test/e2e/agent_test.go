package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// An outpost is a member with an agent, whose way to the hub is uplink.
type outpost struct {
	*member
	uplink *harness.Proxy
	agent  *harness.Agent
}

// withAgent prepares an agent for a member, and starts it.
func (m *member) withAgent() *outpost {
	m.t.Helper()
	m.user.Grant(m.t, harness.Rule("", "configmaps", "*"), harness.Rule(m.group, "*", "list", "watch", "patch"))
	must(m.t, m.server.Client.Create(m.t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: m.name}}))
	o := &outpost{member: m, uplink: harness.NewProxy(m.t, m.cluster.Access)}
	o.start()
	return o
}

func (o *outpost) start() {
	o.agent = harness.NewAgent(o.t, o.uplink.Access, o.proxy.Access, "--cluster", o.name, "--namespace", o.name)
}

// enlist creates a ManagedCluster that has an agent.
func (f *fleet) enlist(name string) {
	f.t.Helper()
	f.create(&v1alpha1.ManagedCluster{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"fleet": f.name}},
		Spec:       v1alpha1.ManagedClusterSpec{Agent: true},
	})
}

func (f *fleet) outpost() *outpost {
	m := f.unregistered()
	f.enlist(m.name)
	return m.withAgent()
}

func (o *outpost) cutOff() {
	o.uplink.Intercept(harness.Drop(harness.Any))
	o.uplink.Cut()
}

// guardProbed accepts either answer, since other tests guard the server at times.
func (o *outpost) guardProbed() check {
	return func() error {
		if o.guard(metav1.ConditionTrue, "")() == nil {
			return nil
		}
		return o.guard(metav1.ConditionFalse, "")()
	}
}

// keeps holds while the agent has so many ConfigMaps on the member.
func (o *outpost) keeps(want int) check {
	return func() error {
		var kept corev1.ConfigMapList
		if err := o.server.Client.List(o.t.Context(), &kept, client.InNamespace(o.name)); err != nil || len(kept.Items) == want {
			return err
		}
		return fmt.Errorf("the agent keeps %d ConfigMaps, want %d", len(kept.Items), want)
	}
}

func TestAnAgentTakesWavesFindingsAndConversionsLikeAnyMember(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	canary, o := f.join(east), f.outpost()
	canary.user.Grant(t, harness.Rule(f.group, "*", "list", "watch", "patch"))
	canary.label("ring", "canary")
	s := f.publish(f.widget(withColour))
	f.eventually(s.ready(), o.connected(), o.has(f.widget(withColour)), o.guardProbed(),
		f.metric(1, "crdfleet_writes_total", "cluster", o.name, "verb", "create"))
	o.server.CreateObject(t, f.widget(withColour), "a", oldShape)

	o.drift(f.widget())
	f.eventually(o.has(f.widget(withColour)), f.metric(1, "crdfleet_drift_repairs_total", "cluster", o.name), f.announced(o.name, "DriftRepaired"))

	s.commit("Drop the colour", files(f.tinted()))
	f.eventually(o.blockedBy(s, v1alpha1.RuleDataLoss, new(v1alpha1.Finding)))

	s.inWaves(canaryWave, approvalWave)
	s.commit("Add the rule", f.renaming(renameRule))
	f.eventually(s.at(s.head), s.awaitsApproval(), o.in(s, v1alpha1.StatePending))
	f.now(o.shaped(oldShape))
	revision := "--revision=" + s.head
	s.run("approve", "rest", revision)
	f.eventually(o.inHold(s))
	s.run("approve", "--cutover", revision)
	f.eventually(s.ready(), o.shaped(newShape), o.reached("Expand", "Hold", "Cut over", "Fence"), o.keeps(2))
	if strings.Contains(o.agent.Log(), private) {
		t.Error("the agent logged a value")
	}

	f.delete(s.object())
	f.eventually(o.released(f.widget()), f.gone(f.cluster, s.object()), o.keeps(1))
	f.delete(o.object())
	f.eventually(o.keeps(0), f.gone(f.cluster, &v1alpha1.Assignment{ObjectMeta: metav1.ObjectMeta{Name: o.name}}))
}

func (s *set) awaitsApproval() check { return s.notReady(v1alpha1.ReasonAwaitingApproval) }

func TestAnAgentThatIsCutOffIsUnknownAndGoesOnRepairing(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	f := newFleet(t, startHub(t, cluster, cluster.Access))
	o, first, next := f.outpost(), f.widget(), f.widget(withColour)
	s := f.publish(first)
	f.eventually(s.ready(), o.guardProbed())

	t.Log("An idle agent writes nothing but its Lease.")
	f.eventually(o.quietFor(quiet))

	t.Log("It hears of a revision, and is cut off before the hub has recorded that.")
	o.uplink.Intercept(harness.Drop(harness.On(http.MethodPatch, "/status")))
	s.commit("Add a colour", files(next))
	f.eventually(o.keeps(3))
	o.cutOff()
	f.eventually(o.disconnected(v1alpha1.ReasonAgentDown, "Lease"), o.in(s, v1alpha1.StateUnknown))

	t.Log("Both restart. The hub does not take the old Lease for a sign of life.")
	o.agent.Kill()
	f.Kill()
	o.drift(first)
	f.hub = startHub(t, cluster, cluster.Access)
	o.start()
	f.eventuallyWhile(o.disconnected(v1alpha1.ReasonAgentDown, ""), o.has(first))
	o.server.DeleteCRD(t, first.Name)
	f.eventually(o.has(first))

	o.uplink.Intercept(nil)
	f.eventually(s.ready(), o.has(next), o.deleted(first.Name), f.announced(o.name, "DriftRepaired"))
}

func TestAnAgentDoesNotTakeAGatewaysNotFoundForItsDismissal(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	o, widget := f.outpost(), f.widget()
	s := f.publish(widget)
	f.eventually(s.ready(), o.keeps(2))

	// So answers an ingress or a tunnel that has lost its way to the hub.
	o.uplink.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(w, r) })
	o.agent.Kill()
	o.drift(widget)
	o.start()
	f.eventuallyWhile(o.keeps(2), o.has(widget))
	o.uplink.Intercept(nil)
}

// quietFor holds if for that long the agent sends the hub only renewals, and its member no write.
func (o *outpost) quietFor(period time.Duration) check {
	return func() error {
		others, since := make(chan string, 1), time.Now()
		o.uplink.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if !strings.Contains(r.URL.Path, "/leases/") {
				select {
				case others <- r.Method + " " + r.URL.Path:
				default:
				}
			}
			next.ServeHTTP(w, r)
		})
		defer o.uplink.Intercept(nil)
		select {
		case request := <-others:
			return fmt.Errorf("the agent sent %s", request)
		case <-time.After(period):
			return o.unwritten(since)()
		}
	}
}

func TestAMemberChangesItsKindWithNoCRDWritten(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m, widget := f.join(west), f.widget()
	s := f.publish(widget)
	f.eventually(s.ready())
	unchanged, version := time.Now(), m.server.GetCRD(t, widget.Name).ResourceVersion

	f.patch(m.object(), `{"spec":{"agent":true,"secretRef":null}}`)
	t.Cleanup(func() { cleanUp(t, f.cluster, m.object()) })
	f.eventually(m.disconnected(v1alpha1.ReasonAgentDown, ""), m.watches(0))
	f.patch(m.secret, `{"metadata":{"labels":{"crdfleet.io/cluster":null}}}`)
	o := m.withAgent()
	f.eventually(m.connected(), s.ready(), o.keeps(2))

	f.patch(m.object(), `{"spec":{"agent":false,"secretRef":{"name":"`+m.name+`"}}}`)
	f.eventually(o.keeps(0), m.connected(), m.watches(1), s.ready())
	f.consistently(m.watches(1)) // It is the hub's: the agent has let go of the member.
	f.now(f.none(m.server, harness.Filter{User: m.user.Name, Resource: "customresourcedefinitions", Verbs: harness.Writes, DryRun: new(false), Since: unchanged}))
	if now := m.server.GetCRD(t, widget.Name).ResourceVersion; now != version {
		t.Error("the CRD was written")
	}
}

func TestWhatAnAgentReportsChangesNoOtherMember(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	direct, honest, liar := f.join(east), f.outpost(), f.unregistered()
	s := f.publish(f.widget())
	f.eventually(s.ready(), direct.connected(), honest.connected())
	idOf := func(m *member) (id string) {
		f.now(m.status(func(status v1alpha1.ManagedClusterStatus) error { id = status.ClusterID; return nil }))
		return id
	}
	unmoved := all([]check{direct.connected(), direct.in(s, v1alpha1.StateSynced), honest.in(s, v1alpha1.StateSynced)})

	// Its agent keeps the Lease, and its reports are replaced on their way.
	f.create(&v1alpha1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: liar.name}, Spec: v1alpha1.ManagedClusterSpec{Agent: true}})
	o := liar.withAgent()
	f.eventually(liar.connected())
	o.uplink.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/status") {
			r.URL.RawQuery += "&dryRun=All"
		}
		next.ServeHTTP(w, r)
	})
	say := func(report string, then check) {
		t.Helper()
		patch, err := json.Marshal(map[string]v1alpha1.AssignmentStatus{"status": {Report: report}})
		must(t, err)
		must(t, f.cluster.Client.Status().Patch(t.Context(), &v1alpha1.Assignment{ObjectMeta: metav1.ObjectMeta{Name: liar.name}}, merge(string(patch))))
		f.eventuallyWhile(unmoved, then)
	}
	claim := func(id string) string { return `{"connection":{"reason":"Connected","clusterID":"` + id + `"}}` }
	say(claim(idOf(direct)), liar.disconnected(v1alpha1.ReasonDuplicate, direct.name))
	say(`{"sets":7`, liar.disconnected(v1alpha1.ReasonAgentFailing, "does not understand"))
	say(claim(idOf(honest.member)), liar.connected())

	t.Log("It has claimed a cluster before the hub reaches that itself.")
	id := idOf(direct)
	f.delete(direct.secret)
	f.eventually(f.gone(f.cluster, direct.object()))
	unmoved = honest.in(s, v1alpha1.StateSynced)
	say(claim(id), liar.status(func(status v1alpha1.ManagedClusterStatus) error {
		if status.ClusterID != id {
			return fmt.Errorf("has the ID %s", status.ClusterID)
		}
		return nil
	}))
	again := f.register(direct.proxy.Kubeconfig())
	f.eventually(again.connected(), again.in(s, v1alpha1.StateSynced), liar.disconnected(v1alpha1.ReasonDuplicate, again.name))
}

func TestAnAgentThatCannotKeepItsWorkSaysSoAndWritesNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.unregistered()
	f.enlist(m.name)
	s := f.publish(f.widget())
	harness.NewAgent(t, f.cluster.Access, m.proxy.Access, "--cluster", m.name, "--namespace", "default")
	f.eventually(m.disconnected(v1alpha1.ReasonAgentFailing, "configmaps"), m.in(s, v1alpha1.StateUnknown))
	f.now(f.gone(m.server, f.widget()))
	m.user.Grant(t, harness.Rule("", "configmaps", "*"))
	f.eventually(s.ready(), m.has(f.widget()))
}

func TestAClusterThatHasBecomeAnAgentsOutlastsADeregistrationUnderWay(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	front := harness.NewProxy(t, cluster.Access)
	f := newFleet(t, startHub(t, cluster, front.Access))
	m := f.join(home)
	f.eventually(m.connected())

	hold, arrived, release := harness.Hold(harness.On(http.MethodDelete, "/managedclusters/"))
	front.Intercept(hold)
	f.delete(m.secret)
	f.eventually(closed(arrived))
	f.patch(m.object(), `{"spec":{"agent":true,"secretRef":null}}`)
	release()
	f.eventually(m.disconnected(v1alpha1.ReasonAgentDown, ""))
	f.consistently(m.disconnected(v1alpha1.ReasonAgentDown, ""))
}
