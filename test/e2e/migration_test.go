package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// withOldWidgets returns a member with three objects, of a set that has only v1alpha1.
func withOldWidgets(t *testing.T) (*member, *set) {
	t.Helper()
	cluster := spareCluster(t)
	f := newFleet(t, startHub(t, cluster, cluster.Access, "--migration-settle=1s"))
	server := harness.Shared(t, home)
	m := f.joinAs(server, server.NewUser(t, harness.ManageCRDs, harness.Rule(f.group, "*", "get", "list", "patch")))
	old := f.widget(harness.WithVersions("v1alpha1"), withColour)
	s := f.publish(old)
	f.eventually(s.ready(), m.has(old))
	for _, name := range []string{"a", "b", "c"} {
		server.CreateObject(t, old, name, "{colour: "+private+"}")
	}
	return m, s
}

// encodedAs holds while etcd has the three objects, whole and in this version.
func (m *member) encodedAs(version string) check {
	return func() error {
		records := m.server.Etcd(m.t, m.group+"/widgets/")
		for key, record := range records {
			if !strings.HasPrefix(record.Value, `{"apiVersion":"`+m.group+"/"+version+`"`) || !strings.Contains(record.Value, private) {
				return fmt.Errorf("want %s whole and in %s, have %s", key, version, record.Value)
			}
		}
		if len(records) != 3 {
			return fmt.Errorf("etcd has %d objects", len(records))
		}
		return nil
	}
}

func TestOneCommitRetiresAVersion(t *testing.T) {
	t.Parallel()
	m, s := withOldWidgets(t)
	hold, _, release := harness.Hold(harness.On(http.MethodPatch, "/widgets/c"))
	defer release()
	m.proxy.Intercept(hold)

	next := m.widget(withColour)
	s.commit("Retire v1alpha1", files(next))
	progress := m.entry(s, func(entry v1alpha1.SetStatus) error {
		if len(entry.Attention) == 1 {
			if p := entry.Attention[0].Migration; p != nil && p.Total == 3 && p.Done < 3 {
				return nil
			}
		}
		return fmt.Errorf("want progress short of 3 objects, have %+v", entry)
	})
	m.eventually(s.at(s.head), m.in(s, v1alpha1.StateMigrating), progress, s.notReady("Migrating"), s.established(),
		s.counts(v1alpha1.ClusterCounts{Total: 1, Established: 1, Migrating: 1}))

	release()
	m.eventually(s.ready(), m.has(next))
	m.consistently(m.encodedAs("v1"), m.unwritten(time.Now()), s.ready())
	m.now(m.discreet())
}

func TestAWebhookThatIsDownHoldsOnlyItsOwnSet(t *testing.T) {
	t.Parallel()
	m, s := withOldWidgets(t)
	hook := harness.NewConversionWebhook(t, func(*unstructured.Unstructured) {})
	hook.Down.Store(true)
	next := m.widget(harness.WithVersions("v1", "v1alpha1"), withColour)
	next.Spec.Conversion = hook.Conversion

	s.commit("Store v1", files(next))
	m.eventually(s.at(s.head), m.in(s, v1alpha1.StateHeld), s.notReady("Held"), s.established())
	other := m.publish(harness.CRD(m.group, "Gadget"))
	m.eventually(other.ready())
	m.now(m.encodedAs("v1alpha1"), m.in(s, v1alpha1.StateHeld))

	hook.Down.Store(false)
	m.eventually(s.ready(), m.has(next), m.encodedAs("v1"))
}
