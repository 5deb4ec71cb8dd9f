package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// overwrite gives a CRD on the member other versions, as a rival's apply would.
func (m *member) overwrite(crd *apiextensionsv1.CustomResourceDefinition) {
	m.t.Helper()
	versions, err := json.Marshal(crd.Spec.Versions)
	must(m.t, err)
	must(m.t, m.server.Client.Patch(m.t.Context(), crd.DeepCopy(), merge(`{"spec":{"versions":`+string(versions)+`}}`), client.FieldOwner("rival")))
}

// shows holds while a read of the object has the private value in that field of its spec.
func (m *member) shows(object *unstructured.Unstructured, field string) check {
	return inspect(m.fleet, m.server, object, func(live *unstructured.Unstructured) error {
		if value, _, _ := unstructured.NestedString(live.Object, "spec", field); value != private {
			return fmt.Errorf("lacks its %s: %v", field, live.Object["spec"])
		}
		return nil
	})
}

func TestABlockedMemberIsRepairedToTheRevisionThatItLastHad(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(*member){
		"the blocked CRD hides a field": func(m *member) { m.overwrite(m.widget(withShape)) },
		"another CRD hides a field":     func(m *member) { m.overwrite(harness.CRD(m.group, "Gadget")) },
		"a CRD is deleted":              func(m *member) { m.server.DeleteCRD(m.t, harness.CRD(m.group, "Gizmo").Name) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := spareCluster(t)
			f := newFleet(t, startHub(t, cluster, cluster.Access))
			m := f.joinReader(home)
			widget, gadget, gizmo := f.widget(withColour, withShape), harness.CRD(f.group, "Gadget", withColour), harness.CRD(f.group, "Gizmo")
			s := f.publish(widget, gadget, gizmo)
			f.eventually(s.ready())
			first := m.server.CreateObject(t, widget, "web", "{colour: "+private+", shape: "+private+"}")
			second := m.server.CreateObject(t, gadget, "web", "{colour: "+private+"}")

			// Every CRD changes, so that a repair to the new revision would show.
			s.commit("Drop the Widget's shape", files(f.widget(withColour), harness.CRD(f.group, "Gadget", withColour, withShape), harness.CRD(f.group, "Gizmo", withColour)))
			asBefore := all([]check{
				m.has(widget), m.has(gadget), m.has(gizmo), m.controlledBy(s, gizmo),
				m.shows(first, "colour"), m.shows(first, "shape"), m.shows(second, "colour"),
				m.blockedBy(s, v1alpha1.RuleDataLoss, &v1alpha1.Finding{}), m.applied(s, f.digest(widget, gadget, gizmo)),
			})
			f.eventually(s.at(s.head), asBefore)

			damage(m)
			f.eventually(asBefore)

			t.Log("It happens again while no hub runs.")
			f.Kill()
			damage(m)
			f.hub = startHub(t, cluster, cluster.Access)
			f.eventually(asBefore, f.metric(1, "crdfleet_set_state", "cluster", m.name, "set", s.name, "state", "Blocked"), s.notReady("Blocked"))
			f.consistently(m.has(widget), m.has(gadget), m.has(gizmo), m.in(s, v1alpha1.StateBlocked))
		})
	}
}

func TestARevertThatHidesAFieldIsAlwaysRepaired(t *testing.T) {
	t.Parallel()
	// A repair that waited for the shortest pause in a harmless fight would miss this.
	const limit = 45 * time.Second
	f := newFleet(t, sharedHub(t))
	m, coloured := f.joinReader(east), f.widget(withColour)
	s := f.publish(coloured)
	f.eventually(s.ready())
	object := m.server.CreateObject(t, coloured, "web", "{colour: "+private+"}")

	for i := range 5 {
		t.Log("Revert", i+1)
		m.overwrite(f.widget())
		harness.Within(t, limit, all([]check{m.has(coloured), m.shows(object, "colour")}))
	}
}

func TestAHarmfulCRDIsRepairedWhileTheObjectsOfAnotherAreRewritten(t *testing.T) {
	t.Parallel()
	m, s := withOldWidgets(t)
	gadget := harness.CRD(m.group, "Gadget", withColour)
	s.commit("Add the Gadget", files(m.widget(harness.WithVersions("v1alpha1"), withColour), gadget))
	m.eventually(s.ready())
	object := m.server.CreateObject(t, gadget, "web", "{colour: "+private+"}")

	rewrite := writing("/widgets/c")
	hold, arrived, release := harness.Hold(rewrite)
	defer release()
	var ended atomic.Bool
	m.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		// The server notices that a client has gone only once the body has been read.
		harness.Body(r)
		if hold(w, r, next); rewrite(r) {
			ended.Store(true)
		}
	})
	next := m.widget(withColour)
	s.commit("Retire v1alpha1", files(next, gadget))
	m.eventually(closed(arrived))

	m.overwrite(harness.CRD(m.group, "Gadget"))
	m.eventuallyWhile(func() error {
		if ended.Load() {
			return errors.New("the repair has waited for the rewrite to end")
		}
		return nil
	}, m.has(gadget), m.shows(object, "colour"))

	release()
	m.eventually(s.ready(), m.has(next), m.encodedAs("v1"))
}
