package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// onTwoHubs returns one server as a member of each of two hubs, with one API group.
// The first hub is the test's own.
func onTwoHubs(t *testing.T) (first, second *member) {
	t.Helper()
	cluster := spareCluster(t)
	f, g := newFleet(t, startHub(t, cluster, cluster.Access)), newFleet(t, sharedHub(t))
	g.group = f.group
	return f.joinReader(home), g.joinReader(home)
}

// writer returns the name of a hub that has had work to do.
func (f *fleet) writer() string {
	f.t.Helper()
	anchor := &corev1.ConfigMap{}
	f.eventually(func() error {
		return f.cluster.Client.Get(f.t.Context(), client.ObjectKey{Namespace: namespace, Name: "crdfleet-writer"}, anchor)
	})
	return fmt.Sprintf("%s@%.8s", namespace, anchor.UID)
}

func (m *member) writtenBy(writer string, crd *apiextensionsv1.CustomResourceDefinition) check {
	return m.live(crd.Name, func(live *apiextensionsv1.CustomResourceDefinition) error {
		if live.Annotations["crdfleet.io/writer"] != writer {
			return fmt.Errorf("annotations are %v, want the writer %s", live.Annotations, writer)
		}
		return nil
	})
}

func (m *member) failed(s *set, inMessage string) check {
	return m.entry(s, func(entry v1alpha1.SetStatus) error {
		if entry.State != v1alpha1.StateFailed || !strings.Contains(entry.Message, inMessage) {
			return fmt.Errorf("want Failed, mentioning %q; have %+v", inMessage, entry)
		}
		return nil
	})
}

func TestTwoHubsThatWantDifferentContentBackOffAndNameEachOther(t *testing.T) {
	t.Parallel()
	// Each hub may write its content, and repair it a few times.
	const mostWrites = 12
	first, second := onTwoHubs(t)
	ours := first.define(harness.Name(t), v1alpha1.Policy{}, first.widgetDefinition(`,"colour":{"type":"string"}`))
	first.eventually(first.in(ours, v1alpha1.StateSynced))

	since := time.Now()
	theirs := second.define(ours.name, v1alpha1.Policy{}, second.widgetDefinition(`,"shape":{"type":"string"}`))
	fewWrites := func() error {
		filter := harness.Filter{Verbs: harness.Writes, Resource: "customresourcedefinitions", Name: first.widget().Name, DryRun: new(false), Since: since}
		if writes := len(first.server.Requests(t, filter)); writes > mostWrites {
			return fmt.Errorf("the hubs have written the CRD %d times", writes)
		}
		return nil
	}
	one, other := first.writer(), second.writer()
	if one == other {
		t.Fatalf("both hubs are called %s", one)
	}
	bothFailed := all([]check{first.failed(ours, other), second.failed(theirs, one)})
	first.eventuallyWhile(fewWrites, bothFailed)
	first.consistently(fewWrites, bothFailed)

	if first.has(first.widget(withColour))() == nil {
		first.now(first.writtenBy(one, first.widget()))
	} else {
		first.now(first.has(first.widget(withShape)), first.writtenBy(other, first.widget()))
	}
}

func TestARebuiltHubTakesOverAndWritesNoCRDThatIsInSync(t *testing.T) {
	t.Parallel()
	old, rebuilt := onTwoHubs(t)
	gadget := old.widgetDefinition("")
	gadget.Kind = "Gadget"
	s := old.define(harness.Name(t), v1alpha1.Policy{}, gadget, old.widgetDefinition(""))
	old.eventually(old.in(s, v1alpha1.StateSynced))
	old.Kill()

	same, changed := harness.CRD(old.group, "Gadget"), old.widget(withColour)
	s = rebuilt.define(s.name, v1alpha1.Policy{}, gadget, rebuilt.widgetDefinition(`,"colour":{"type":"string"}`))
	rebuilt.eventually(rebuilt.in(s, v1alpha1.StateSynced), rebuilt.has(changed))
	rebuilt.consistently(rebuilt.in(s, v1alpha1.StateSynced),
		rebuilt.none(rebuilt.server, harness.Filter{User: rebuilt.user.Name, Verbs: harness.Writes, Name: same.Name, DryRun: new(false)}))
	rebuilt.now(rebuilt.writtenBy(old.writer(), same), rebuilt.writtenBy(rebuilt.writer(), changed))

	rebuilt.drift(same)
	rebuilt.eventually(rebuilt.has(same), rebuilt.writtenBy(rebuilt.writer(), same), rebuilt.in(s, v1alpha1.StateSynced))
}
