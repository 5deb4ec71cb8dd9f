package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// private is the value of a field in a user's object.
const private = "ultramarine"

// discreet holds while nothing that the hub stores, logs or exports has the private value.
func (f *fleet) discreet() check {
	return func() error {
		metrics, err := harness.Get(f.MetricsURL + "/metrics")
		if err != nil {
			return err
		}
		for place, text := range map[string]string{
			"status":  fmt.Sprint(f.cluster.Etcd(f.t, v1alpha1.GroupVersion.Group+"/")),
			"events":  fmt.Sprint(f.cluster.Etcd(f.t, "events/")),
			"log":     f.Log(),
			"metrics": string(metrics),
		} {
			if strings.Contains(text, private) {
				return fmt.Errorf("a field's value is in the %s", place)
			}
		}
		return nil
	}
}

func TestABlockerHoldsOneMemberUntilItsObjectsAreMended(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	harmed, spared := f.joinReader(east), f.joinReader(west)
	coloured, gadget := f.widget(withColour), harness.CRD(f.group, "Gadget")
	s := f.publish(coloured)
	f.eventually(s.ready(), harmed.has(coloured), spared.has(coloured))
	object := harmed.server.CreateObject(t, coloured, "web", "{colour: "+private+"}")
	spared.server.CreateObject(t, coloured, "web", "{size: 1}")

	since := time.Now()
	s.commit("Drop the colour", files(gadget, f.widget()))
	var loss v1alpha1.Finding
	f.eventually(harmed.blockedBy(s, v1alpha1.RuleDataLoss, &loss), f.announced(harmed.name, "Blocked"), s.notReady("Blocked"),
		spared.has(f.widget()), spared.has(gadget), spared.in(s, v1alpha1.StateSynced))
	if loss.Path != ".spec.colour" || loss.Objects != 1 || !slices.Equal(loss.Examples, []string{"default/web"}) {
		t.Errorf("got %+v", loss)
	}
	f.now(harmed.unwritten(since), f.discreet())

	must(t, harmed.server.Client.Patch(t.Context(), object, merge(`{"spec":{"colour":null}}`)))
	f.eventually(s.ready(), harmed.has(f.widget()), harmed.has(gadget))
}

func TestAWaiverLetsItsFindingThrough(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.joinReader(east)
	named, numbered := f.widget(withColour), f.widget(harness.WithField("colour", "integer"))
	s := f.publish(named)
	f.eventually(s.ready(), m.has(named))
	m.server.CreateObject(t, named, "web", "{colour: "+private+"}")

	s.commit("Number the colours", files(numbered))
	var invalid v1alpha1.Finding
	f.eventually(m.blockedBy(s, v1alpha1.RuleInvalidObjects, &invalid), f.announced(m.name, "Blocked"))
	f.now(m.has(named), f.discreet())

	f.patch(s.object(), fmt.Sprintf(`{"spec":{"waivers":[{"id":%q,"reason":"nothing reads it"}]}}`, invalid.ID))
	f.eventually(s.ready(), m.has(numbered))
}

func TestStrictBlocksAChangeThatHarmsNoObject(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m, coloured := f.joinReader(west), f.widget(withColour)
	s := f.publish(coloured)
	f.patch(s.object(), `{"spec":{"policy":{"upgrade":"Strict"}}}`)
	f.eventually(s.ready(), m.has(coloured))

	s.commit("Drop the colour", files(f.widget()))
	f.eventually(m.blockedBy(s, v1alpha1.RuleSchemaChange, &v1alpha1.Finding{}))
	f.now(m.has(coloured))

	f.patch(s.object(), `{"spec":{"policy":{"upgrade":"Safe"}}}`)
	f.eventually(s.ready(), m.has(f.widget()))
}

func TestDriftIsNotRepairedAtTheCostOfData(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m, newer := f.joinReader(west), f.widget(withColour)
	s := f.publish(f.widget())
	f.eventually(s.ready(), m.has(f.widget()))

	// A hub that is free to write would undo the edit before any object used it.
	f.patch(s.object(), `{"spec":{"mode":"Observe"}}`)
	f.eventually(s.ready())
	live := m.server.GetCRD(t, newer.Name)
	live.Spec.Versions = newer.Spec.Versions
	must(t, m.server.Client.Update(t.Context(), live))
	m.server.CreateObject(t, newer, "web", "{colour: "+private+"}")

	since := time.Now()
	f.patch(s.object(), `{"spec":{"mode":"Enforce"}}`)
	f.eventually(s.notReady("Blocked"), m.blockedBy(s, v1alpha1.RuleDataLoss, &v1alpha1.Finding{}))
	f.consistently(m.has(newer), m.unwritten(since))
}
