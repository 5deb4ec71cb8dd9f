package e2e

import (
	"errors"
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestDriftAndDeletionAreRepaired(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(east)
	widget := f.widget()
	s := f.publish(widget)
	f.eventually(s.ready())

	m.drift(widget)
	f.eventually(m.has(widget), f.metric(1, "crdfleet_drift_repairs_total", "cluster", m.name, "set", s.name))

	// Without its label, the CRD leaves the hub's watch.
	must(t, m.server.Client.Patch(t.Context(), widget.DeepCopy(), merge(`{"metadata":{"labels":null}}`)))
	f.eventually(m.controlledBy(s, widget))

	m.server.DeleteCRD(t, widget.Name)
	f.eventually(m.has(widget), s.ready())
}

func TestDriftDuringAnOutageIsRepairedAfterIt(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(west)
	s := f.publish(f.widget())
	f.eventually(s.ready())

	m.proxy.Intercept(harness.Drop(harness.Any))
	m.proxy.Cut()
	f.eventually(s.counts(v1alpha1.ClusterCounts{Total: 1, Unknown: 1}), s.notReady())
	f.now(m.status(func(status v1alpha1.ManagedClusterStatus) error {
		if meta.IsStatusConditionTrue(status.Conditions, s.name+"/"+v1alpha1.ConditionSynced) {
			return errors.New("a member that cannot be seen is shown as Synced")
		}
		return nil
	}))
	m.drift(f.widget())

	m.proxy.Intercept(nil)
	f.eventually(m.has(f.widget()), s.ready())
}

func TestTerminatingCRDIsCreatedAgainOnceItIsGone(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(west)
	widget := f.widget()
	s := f.publish(widget)
	f.eventually(s.ready())

	const finalizer = "example.test/hold"
	must(t, m.server.Client.Patch(t.Context(), widget.DeepCopy(), merge(`{"metadata":{"finalizers":["`+finalizer+`"]}}`)))
	m.server.DeleteCRD(t, widget.Name)
	f.eventually(m.stuck(s, widget.Name), s.notReady())
	f.consistently(m.stuck(s, widget.Name), m.live(widget.Name, func(live *apiextensionsv1.CustomResourceDefinition) error {
		if !slices.Contains(live.Finalizers, finalizer) {
			return errors.New("lost the finalizer that someone else set")
		}
		return nil
	}))

	must(t, m.server.Client.Patch(t.Context(), widget.DeepCopy(), merge(`{"metadata":{"finalizers":null}}`)))
	f.eventually(m.has(widget), s.ready())
}
