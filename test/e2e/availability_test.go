package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestOnlyTheLeaderWorksAndAStandbyTakesOver(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	f := newFleet(t, startHub(t, cluster, cluster.Access, "--leader-elect"))
	m := f.join(home)
	s := f.publish(f.widget())
	f.eventually(s.ready())
	lease := &coordinationv1.Lease{}
	must(t, cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "crdfleet"}, lease))

	user := cluster.NewUser(t, harness.Everything)
	standby := startHub(t, cluster, user.Access, "--leader-elect")
	// A standby that is not ready would stall a rolling update.
	f.eventually(standby.healthy)
	m.drift(f.widget())
	f.eventually(m.has(f.widget()))
	f.consistently(m.watches(1), f.none(cluster, harness.Filter{User: user.Name, Verbs: harness.Writes}))

	must(t, f.Stop())
	m.drift(f.widget())
	f.eventually(m.has(f.widget()), inspect(f, cluster, &coordinationv1.Lease{ObjectMeta: lease.ObjectMeta}, func(now *coordinationv1.Lease) error {
		if holder := now.Spec.HolderIdentity; holder == nil || *holder == "" || *holder == *lease.Spec.HolderIdentity {
			return fmt.Errorf("has not changed hands: %+v", now.Spec)
		}
		return nil
	}))
	must(t, standby.Stop())
}

func TestAStandbyTakesOverFromALeaderThatIsCutOffOrKilled(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	link := harness.NewProxy(t, cluster.Access)
	first := startHub(t, cluster, link.Access, "--leader-elect")
	f := newFleet(t, first)
	m := f.join(home)
	s := f.publish(f.widget())
	f.eventually(s.ready(), m.has(f.widget()))

	// A leader that cannot renew its Lease ends, although it still reaches the member.
	second := startHub(t, cluster, cluster.Access, "--leader-elect")
	link.Intercept(harness.Fail(harness.On("", "/leases/"), http.StatusServiceUnavailable))
	f.eventually(func() error {
		if _, err := harness.Get(first.HealthURL + "/healthz"); err == nil {
			return errors.New("the first hub still runs")
		}
		return nil
	})
	f.hub = second
	s.commit("Add a colour", files(f.widget(withColour)))
	f.eventually(s.ready(), m.has(f.widget(withColour)))

	f.hub = startHub(t, cluster, cluster.Access, "--leader-elect")
	second.Kill()
	m.drift(f.widget())
	harness.Within(t, 20*time.Second, m.has(f.widget(withColour)))
}

func TestAHubKilledMidWaveResumesWithItsSourceDown(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	f := newFleet(t, startHub(t, cluster, cluster.Access))
	s, canary, rest := f.twoRings(canaryWave, approvalWave)

	hold, arrived, release := harness.Hold(harness.IsWrite)
	canary.proxy.Intercept(hold)
	s.commit("Add a colour", files(f.widget(withColour)))
	<-arrived
	f.Kill()
	canary.proxy.Cut()
	canary.proxy.Intercept(nil)
	release()
	s.git.SetDown(true)
	rest.drift(f.widget())

	f.hub = startHub(t, cluster, cluster.Access)
	f.eventually(canary.has(f.widget(withColour)), rest.has(f.widget()), rest.in(s, v1alpha1.StatePending), s.notReady(v1alpha1.ReasonSourceUnavailable))
	s.run("approve", "rest")
	f.eventually(rest.has(f.widget(withColour)), rest.in(s, v1alpha1.StateSynced))
}

func TestTwoShardsServeOneRollout(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	f := newFleet(t, startHub(t, cluster, cluster.Access))
	s, canary, rest := f.twoRings(canaryWave, approvalWave)

	canary.label(v1alpha1.LabelShard, "edge")
	f.eventually(canary.disconnected(v1alpha1.ReasonShardDown, "edge"), canary.in(s, v1alpha1.StateUnknown), canary.watches(0))
	edge := newFleet(t, startHub(t, cluster, cluster.Access, "--shard=edge"))
	f.eventually(canary.connected(), s.ready())

	s.commit("Add a colour", files(f.widget(withColour)))
	f.eventually(s.notReady(v1alpha1.ReasonAwaitingApproval), canary.has(f.widget(withColour)), rest.has(f.widget()))
	s.run("approve", "rest")
	f.eventually(s.ready(), rest.has(f.widget(withColour)), canary.watches(1), rest.watches(1), edge.metric(1, "crdfleet_writes_total", "cluster", canary.name))
	if strays := edge.Metrics(t).With("cluster", rest.name); len(strays) > 0 {
		t.Errorf("the shard works on another's cluster: %v", strays)
	}

	edge.Kill()
	f.eventually(canary.in(s, v1alpha1.StateUnknown), s.notReady(), canary.status(func(status v1alpha1.ManagedClusterStatus) error {
		return hasCondition(status.Conditions, s.name+"/Synced", metav1.ConditionUnknown, "")
	}))
	canary.label(v1alpha1.LabelShard, "")
	f.eventually(canary.connected(), s.ready())
}
