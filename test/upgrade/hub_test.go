package upgrade

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestAHubTakesOverFromAReleasedOneThatWasKilled(t *testing.T) {
	t.Parallel()
	f := &fleet{t: t, binary: harness.Released(t).Binary, home: harness.Shared(t, 0), group: harness.Group(t)}
	crd := func(kind string, options ...harness.CRDOption) definition {
		return harness.CRD(f.group, kind, options...)
	}
	var (
		anvil1, anvil2   = crd("Anvil"), crd("Anvil", withShape)
		bolt1, bolt2     = crd("Bolt"), crd("Bolt", withShape)
		clamp1, clamp2   = crd("Clamp"), crd("Clamp", withShape)
		gadget1, gadget2 = crd("Gadget", withColour), crd("Gadget")
		widget1, widget2 = crd("Widget", harness.WithVersions("v1alpha1"), withColour), crd("Widget", withColour)
	)

	t.Log("The released hub installs four sets.")
	released := f.startHub()
	canary, rest := f.join("canary", f.home), f.join("rest", harness.Shared(t, 1))
	steady, rolling := f.publish("steady", anvil1), f.publish("rolling", bolt1, clamp1)
	waived, retiring := f.publish("waived", gadget1), f.publish("retiring", widget1)
	sets, members := []*set{steady, rolling, waived, retiring}, []member{canary, rest}
	for _, m := range members {
		eventually(t, has(t, m.Server, anvil1), has(t, m.Server, clamp1), has(t, m.Server, gadget1), has(t, m.Server, widget1))
		m.CreateObject(t, gadget1, "a", "{colour: red}")
		for _, name := range widgetNames {
			m.CreateObject(t, widget1, name, "{colour: red}")
		}
	}
	eventually(t, steady.synced(), rolling.synced(), waived.synced(), retiring.synced())

	t.Log("One gets a second revision. Another takes a waiver on the canary, and waits for approval.")
	const canaryWave = "{name: canary, clusterSelector: {matchLabels: {ring: canary}}}"
	rolling.edit("{rollout: {waves: [" + canaryWave + "]}}")
	waived.edit("{rollout: {waves: [" + canaryWave + ", {name: rest, clusterSelector: {}, approval: true}]}}")
	eventually(t, rolling.synced(), waived.synced())
	steady.commit(anvil2)
	waived.commit(gadget2)
	waived.edit(fmt.Sprintf("{waivers: [{id: %q}]}", waived.blocker(canary)))
	eventually(t, steady.synced(), waived.is(v1alpha1.ReasonAwaitingApproval), has(t, canary.Server, gadget2))

	t.Log("It is killed between two CRDs of a wave, between two objects, and before it trims the stored versions.")
	amongObjects := canary.swallow("/widgets/c")
	amongCRDs := rest.swallow("/"+clamp2.Name, "/"+widget2.Name+"/status")
	rolling.commit(bolt2, clamp2)
	retiring.commit(widget2)
	eventually(t, amongObjects, amongCRDs, has(t, rest.Server, bolt2), encodedAs(t, canary, widget2, "a"))
	released.Kill()
	eventually(t, has(t, rest.Server, clamp1), encodedAs(t, canary, widget1, "c"))
	histories := map[*set][]string{}
	for _, s := range sets {
		histories[s] = s.history()
	}
	for _, m := range members {
		m.proxy.Intercept(nil)
	}
	killed := time.Now()

	t.Log("The new hub finishes the rollout and the retirement, and keeps the other wave waiting.")
	f.binary = harness.Binary(t)
	f.startHub()
	eventually(t, rolling.synced(), has(t, rest.Server, clamp2), retiring.synced())
	for _, m := range members {
		eventually(t, has(t, m.Server, widget2), encodedAs(t, m, widget2, widgetNames...))
		wantAppliable(t, m, widget2)
	}
	for _, s := range sets {
		f.crdfleet("sync", s.name)
		if now := s.history(); !slices.Equal(now, histories[s]) {
			t.Errorf("set %s had the revisions %q, and now has %q", s.name, histories[s], now)
		}
	}
	eventually(t, steady.synced(), waived.is(v1alpha1.ReasonAwaitingApproval))
	wantUnwritten(t, rest.Server, killed, gadget1)

	t.Log("The waiver serves the member that had yet to meet its finding.")
	f.crdfleet("approve", waived.name, "rest")
	eventually(t, waived.synced(), has(t, rest.Server, gadget2))
	wantUnwritten(t, canary.Server, killed, anvil2, bolt2, clamp2, gadget2)
	wantUnwritten(t, rest.Server, killed, anvil2)

	t.Log("A revision that only the released hub has read can be rolled back to.")
	steady.git.SetDown(true)
	f.crdfleet("rollback", steady.name, "--to", "1")
	eventually(t, has(t, canary.Server, anvil1), has(t, rest.Server, anvil1))
}

var widgetNames = []string{"a", "b", "c"}

// encodedAs holds while etcd has these widgets, with their colour, in crd's version.
func encodedAs(t *testing.T, m member, crd definition, names ...string) check {
	return func() error {
		records := m.Etcd(t, crd.Spec.Group+"/widgets/")
		version := crd.Spec.Group + "/" + crd.Spec.Versions[0].Name
		for _, name := range names {
			value := records[m.EtcdPrefix+"/"+crd.Spec.Group+"/widgets/default/"+name].Value
			if !strings.HasPrefix(value, `{"apiVersion":"`+version+`"`) || !strings.Contains(value, `"colour":"red"`) {
				return fmt.Errorf("%s: want widget %s whole and in %s, have %s", m.name, name, version, value)
			}
		}
		return nil
	}
}

// wantAppliable finds managedFields that still name the retired version, on which
// a server-side apply fails.
func wantAppliable(t *testing.T, m member, crd definition) {
	t.Helper()
	for _, name := range widgetNames {
		object := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": crd.Spec.Group + "/v1", "kind": crd.Spec.Names.Kind,
			"metadata": map[string]any{"namespace": "default", "name": name}, "spec": map[string]any{"size": int64(1)},
		}}
		eventually(t, func() error {
			return m.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("user"))
		})
	}
}
