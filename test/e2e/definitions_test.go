package e2e

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// widgetDefinition is the short form of widget, with more in its spec's properties.
func (f *fleet) widgetDefinition(more string) v1alpha1.Definition {
	schema := `{"type":"object","properties":{"spec":{"type":"object","properties":{"size":{"type":"integer"}` + more + `}}}}`
	return v1alpha1.Definition{Group: f.group, Kind: "Widget", Versions: []v1alpha1.DefinitionVersion{
		{Name: "v1", Schema: &runtime.RawExtension{Raw: []byte(schema)}},
	}}
}

// define creates a set that has no repository.
func (f *fleet) define(name string, policy v1alpha1.Policy, definitions ...v1alpha1.Definition) *set {
	f.t.Helper()
	return f.newSet(name, v1alpha1.CRDSetSpec{Source: v1alpha1.Source{Definitions: definitions}, Policy: policy})
}

func TestDefinitionsFollowEditsAndRefuseAMisspeltSchema(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(west)
	s := f.define(harness.Name(t), v1alpha1.Policy{}, f.widgetDefinition(""))
	f.eventually(m.has(f.widget()), m.in(s, v1alpha1.StateSynced))
	edit := func(more string) {
		f.patch(s.object(), fmt.Sprintf(`{"spec":{"source":{"definitions":[{"group":%q,"kind":"Widget","versions":[{"name":"v1","schema":%s}]}]}}}`,
			f.group, f.widgetDefinition(more).Versions[0].Schema.Raw))
	}

	edit(`,"tags":{"type":"array","items":{"type":"string","maxlength":3}}`)
	f.eventually(s.notReady(v1alpha1.ReasonSourceInvalid), s.status(func(status v1alpha1.CRDSetStatus) error {
		if text := fmt.Sprint(status.Conditions); !strings.Contains(text, "definitions[0] (Widget): versions[0].schema") || !strings.Contains(text, `did you mean "maxLength"`) {
			return fmt.Errorf("the mistake is not located: %s", text)
		}
		return nil
	}))
	f.now(m.has(f.widget()))

	edit(`,"colour":{"type":"string"}`)
	f.eventually(m.has(f.widget(withColour)), s.counts(v1alpha1.ClusterCounts{Total: 1, Established: 1, Synced: 1}))
}
