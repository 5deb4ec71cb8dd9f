package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

const ifEmpty = `"policy":{"deletion":"IfEmpty"}`

// removals are the ways in which all of a set's CRDs leave it, for good. They do not wait.
var removals = map[string]func(*set){
	"from source": func(s *set) { s.commit("Replace the CRDs", files(harness.CRD(s.group, "Other"))) },
	"with set":    func(s *set) { s.delete(s.object()) },
}

// toldOf holds once the member's status, or an Event about it, has both texts.
func (m *member) toldOf(crd, text string) check {
	return m.status(func(status v1alpha1.ManagedClusterStatus) error {
		var events corev1.EventList
		if err := m.cluster.Client.List(m.t.Context(), &events, client.MatchingFields{"involvedObject.name": m.name}); err != nil {
			return err
		}
		said := []string{fmt.Sprintf("%+v", status.Sets)}
		for _, event := range events.Items {
			said = append(said, event.Message)
		}
		if !slices.ContainsFunc(said, func(s string) bool { return strings.Contains(s, crd) && strings.Contains(s, text) }) {
			return fmt.Errorf("nothing says %q of %s: %q", text, crd, said)
		}
		return nil
	})
}

func TestIfEmptyDeletesOnlyCRDsWithoutObjects(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(*set){
		"from source": func(s *set) {
			s.commit("Replace the CRDs", files(harness.CRD(s.group, "Other")))
		},
		"with set": func(s *set) {
			s.delete(s.object())
			s.eventually(s.gone(s.cluster, s.object()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, sharedHub(t))
			m := f.joinReader(east)
			empty, used := harness.CRD(f.group, "Gadget"), f.widget()
			s := f.publishWith(ifEmpty, empty, used)
			f.eventually(s.ready())
			m.server.CreateObject(t, used, "a", "{size: 1}")
			m.server.CreateObject(t, used, "b", "{size: 2}")

			remove(s)
			f.eventually(f.gone(m.server, empty), m.toldOf(used.Name, "2 objects"))
			f.now(m.has(used), f.none(m.server, harness.Filter{User: m.user.Name, Verbs: []string{"delete"}, Name: used.Name}))
		})
	}
}

func TestIfEmptyKeepsACRDWhoseObjectsCannotBeCounted(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(west)
	s := f.publishWith(ifEmpty, f.widget())
	f.eventually(s.ready())

	s.commit("Replace the Widget", files(harness.CRD(f.group, "Gadget")))
	f.eventually(m.toldOf(f.widget().Name, "list"))
	f.now(m.has(f.widget()), m.undeleted())
}

func TestLeavingASetOrTheFleetDeletesNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	deregistered, deselected := f.joinReader(east), f.joinReader(west)
	s := f.publishWith(ifEmpty, f.widget())
	f.eventually(s.counts(v1alpha1.ClusterCounts{Total: 2, Established: 2, Synced: 2}))

	f.delete(deregistered.secret)
	f.eventually(f.gone(f.cluster, deregistered.object()), deregistered.watches(0))
	f.patch(s.object(), `{"spec":{"clusterSelector":{"matchLabels":{"fleet":"none"}}}}`)
	f.eventually(deselected.forgot(s))
	f.delete(s.object())
	f.eventually(f.gone(f.cluster, s.object()))
	f.consistently(deregistered.has(f.widget()), deregistered.undeleted(), deselected.has(f.widget()), deselected.undeleted())
}
