package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// conflict holds while a Conflict that has the text keeps the set from the CRD.
func (m *member) conflict(s *set, crd *apiextensionsv1.CustomResourceDefinition, text string) check {
	return m.entry(s, func(entry v1alpha1.SetStatus) error {
		for _, status := range entry.Attention {
			if entry.State == v1alpha1.StateBlocked && status.Name == crd.Name && slices.ContainsFunc(status.Findings, func(f v1alpha1.Finding) bool {
				return f.Rule == v1alpha1.RuleConflict && f.Severity == v1alpha1.SeverityBlocker && strings.Contains(f.Message, text)
			}) {
				return nil
			}
		}
		return fmt.Errorf("want a Conflict over %s that mentions %q, have %+v", crd.Name, text, entry)
	})
}

func (s *set) lists(names ...string) check {
	return s.status(func(status v1alpha1.CRDSetStatus) error {
		if !slices.Equal(status.CRDNames, names) {
			return fmt.Errorf("crdNames is %v, want %v", status.CRDNames, names)
		}
		return nil
	})
}

// age waits until a new set would be younger than s. Creation times are whole seconds.
func (s *set) age() {
	s.t.Helper()
	s.eventually(inspect(s.fleet, s.cluster, s.object(), func(o *v1alpha1.CRDSet) error {
		if time.Since(o.CreationTimestamp.Time) < time.Second {
			return fmt.Errorf("was created in this second, at %v", o.CreationTimestamp)
		}
		return nil
	}))
}

func TestOtherOwnersAreNamedAndOnlyAlwaysTakesTheirCRDs(t *testing.T) {
	t.Parallel()
	type marks = map[string]string
	owners := map[string]metav1.ObjectMeta{
		"Helm":          {Annotations: marks{"meta.helm.sh/release-name": "toys", "meta.helm.sh/release-namespace": "default"}},
		"Argo CD":       {Annotations: marks{"argocd.argoproj.io/tracking-id": "toys:apiextensions.k8s.io/CustomResourceDefinition:default/toys"}},
		"Flux":          {Labels: marks{"kustomize.toolkit.fluxcd.io/name": "toys", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}},
		"OLM":           {Labels: marks{"olm.managed": "true"}},
		"Lifecycle":     {Labels: marks{"operators.coreos.com/toys.operators": ""}},
		"addon manager": {Labels: marks{"addonmanager.kubernetes.io/mode": "Reconcile"}},
		"Karmada":       {Labels: marks{"karmada.io/managed": "true"}},
		"k3s": {Annotations: marks{
			"objectset.rio.cattle.io/owner-gvk": "k3s.cattle.io/v1, Kind=Addon", "objectset.rio.cattle.io/owner-name": "toys",
			"objectset.rio.cattle.io/owner-namespace": "kube-system",
		}},
		"ApplySet":     {Labels: marks{"applyset.kubernetes.io/part-of": "applyset-0eFHV8ySqp7XoShsGvyWFQD3s96yqwHmzc4e0HR1dsY-v1"}},
		"toy-operator": {OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: "toy-operator", UID: "1"}}},
	}
	f := newFleet(t, sharedHub(t))
	m := f.join(east)
	crds := map[string]*apiextensionsv1.CustomResourceDefinition{}
	var wanted []*apiextensionsv1.CustomResourceDefinition
	for owner, meta := range owners {
		crds[owner] = harness.CRD(f.group, fmt.Sprint("Toy", len(crds)))
		wanted = append(wanted, crds[owner])
		live := crds[owner].DeepCopy()
		live.Labels, live.Annotations, live.OwnerReferences = meta.Labels, meta.Annotations, meta.OwnerReferences
		m.server.CreateCRD(t, live)
	}

	s := f.publish(wanted...)
	for owner, crd := range crds {
		f.eventually(m.conflict(s, crd, owner))
	}
	f.now(m.unwritten(time.Time{}))

	f.patch(s.object(), `{"spec":{"policy":{"adoption":"Always"}}}`)
	f.eventually(s.ready(), f.announced(m.name, "AppliedWithFindings"))
	for _, crd := range crds {
		f.now(m.controlledBy(s, crd))
	}

	// The marks stay, and the set's own label outranks them.
	f.patch(s.object(), `{"spec":{"policy":{"adoption":"IfUnowned"}}}`)
	m.drift(crds["Helm"])
	f.eventually(m.has(crds["Helm"]), s.ready())
}

func TestUnownedCRDsAreTakenUnlessAdoptionIsNever(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(west)
	bare, rendered, leftover := harness.CRD(f.group, "Bare"), harness.CRD(f.group, "Rendered"), harness.CRD(f.group, "Leftover")
	// helm template puts this label into manifests that no release owns.
	rendered.Labels = map[string]string{"app.kubernetes.io/managed-by": "Helm"}
	m.server.CreateCRD(t, bare)
	m.server.CreateCRD(t, rendered)
	labelled := leftover.DeepCopy()
	labelled.Labels = map[string]string{v1alpha1.LabelSet: "long-gone"}
	m.server.CreateCRD(t, labelled)

	s := f.publishWith(`"policy":{"adoption":"Never"}`, bare, rendered, leftover)
	f.eventually(m.conflict(s, bare, "Never"), m.conflict(s, rendered, "Never"), m.conflict(s, leftover, "Never"))
	f.now(m.unwritten(time.Time{}))

	f.patch(s.object(), `{"spec":{"policy":{"adoption":"IfUnowned"}}}`)
	f.eventually(s.ready(), s.lists(bare.Name, leftover.Name, rendered.Name))
	f.now(m.controlledBy(s, bare), m.controlledBy(s, rendered), m.controlledBy(s, leftover))
}

func TestBlockedSetAdoptsNotEvenTheCRDsThatNobodyOwns(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(west)
	gadget, owned := harness.CRD(f.group, "Gadget"), f.widget()
	owned.Annotations = map[string]string{"meta.helm.sh/release-name": "toys"}
	m.server.CreateCRD(t, gadget)
	m.server.CreateCRD(t, owned)

	s := f.publish(gadget, f.widget())
	f.eventually(m.conflict(s, owned, "Helm"))
	// A further pass must not take the missing label for one that was wiped.
	must(t, m.server.Client.Patch(t.Context(), owned, merge(`{"metadata":{"annotations":{"meta.helm.sh/release-name":"games"}}}`)))
	f.eventually(m.conflict(s, owned, "games"))
	f.consistently(m.unwritten(time.Time{}))
}

func TestOlderSetWinsWhateverThePolicyAndNobodyFights(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(east)
	gadget := harness.CRD(f.group, "Gadget")
	older := f.publishWith(`"policy":{"adoption":"Never"}`, gadget)
	older.age()
	// Its name sorts first, so that only age can explain the outcome.
	younger := f.define("a-"+older.name, v1alpha1.Policy{Adoption: v1alpha1.AdoptionAlways}, f.widgetDefinition(""))
	f.eventually(older.ready(), m.in(younger, v1alpha1.StateSynced), m.controlledBy(younger, f.widget()))

	since := time.Now()
	widget := f.widget(withColour)
	older.commit("Take the Widget", files(gadget, widget))
	f.eventually(older.ready(), m.conflict(younger, widget, older.name))
	f.consistently(m.has(widget), m.controlledBy(older, widget), func() error {
		writes := m.server.Requests(t, harness.Filter{User: m.user.Name, Verbs: harness.Writes, DryRun: new(false), Since: since})
		if len(writes) != 1 {
			return fmt.Errorf("want the one write that takes the CRD, have %v", writes)
		}
		return nil
	})
}

func TestCRDMovesBetweenSetsWithNoGap(t *testing.T) {
	t.Parallel()
	for _, deletion := range []v1alpha1.DeletionPolicy{v1alpha1.DeletionOrphan, v1alpha1.DeletionIfEmpty} {
		t.Run(string(deletion), func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, sharedHub(t))
			m := f.joinReader(west)
			policy := fmt.Sprintf(`"policy":{"deletion":%q}`, deletion)
			gadget, widget := harness.CRD(f.group, "Gadget"), f.widget()
			from := f.publishWith(policy, gadget, widget)
			f.eventually(from.ready(), from.lists(gadget.Name, widget.Name))
			uid := m.server.GetCRD(t, widget.Name).UID
			from.age()

			to := f.publishWith(policy, widget)
			f.eventually(m.conflict(to, widget, from.name))
			from.commit("Hand the Widget over", files(gadget))
			f.eventually(from.ready(), to.ready(), from.lists(gadget.Name), to.lists(widget.Name))
			f.now(m.controlledBy(to, widget), m.undeleted())
			if now := m.server.GetCRD(t, widget.Name).UID; now != uid {
				t.Errorf("the UID went from %s to %s", uid, now)
			}
		})
	}
}

func TestHubStopsRepairingACRDThatAProviderKeepsReverting(t *testing.T) {
	t.Parallel()
	const provider = "cloud-provider"
	f := newFleet(t, sharedHub(t))
	m := f.join(east)
	s := f.publish(f.widget())
	f.eventually(s.ready())
	revert := func() {
		theirs := `[{"op":"add","path":"/spec/versions/0/schema/openAPIV3Schema/description","value":"theirs"}]`
		must(t, m.server.Client.Patch(t.Context(), f.widget(), client.RawPatch(types.JSONPatchType, []byte(theirs)), client.FieldOwner(provider)))
	}

	since := time.Now()
	for range 3 {
		revert()
		f.eventually(m.has(f.widget()), s.ready())
	}
	revert()
	f.eventually(m.in(s, v1alpha1.StateFailed), m.stuck(s, provider))
	harness.Consistently(t, time.Minute, func() error {
		repairs := m.server.Requests(t, harness.Filter{User: m.user.Name, Verbs: harness.Writes, DryRun: new(false), Since: since})
		if len(repairs) < 3 || len(repairs) > 3 && repairs[3].Received.Sub(repairs[2].Received) < time.Minute {
			return fmt.Errorf("want three repairs and then a minute without a write, have %v", repairs)
		}
		return nil
	})
}
