package member

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// converge runs passes until the request is met, and returns the steps that they took.
func converge(t *testing.T, m *Member, req Request) (steps []string) {
	t.Helper()
	syncer := m.NewSyncer()
	req.Wake = func() {}
	harness.Eventually(t, func() error {
		snapshot, err := m.Snapshot(t.Context())
		if err != nil {
			return err
		}
		result := syncer.Sync(t.Context(), req, snapshot)
		for _, crd := range result.CRDs {
			if wait, waits := crd.Step.(plan.Wait); crd.Step != nil && (!waits || wait.Settle > 0) {
				steps = append(steps, crd.Step.String())
			}
		}
		if result.State != v1alpha1.StateSynced {
			return fmt.Errorf("%s: %s", result.State, result.Message)
		}
		return nil
	})
	return slices.Compact(steps)
}

func TestAPlanHasTheVeryStepsThatAreRun(t *testing.T) {
	colour := harness.WithField("colour", "string")
	converted := func(crd *apiextensionsv1.CustomResourceDefinition) {
		crd.Spec.Conversion = harness.NewConversionWebhook(t, func(*unstructured.Unstructured) {}).Conversion
	}
	for name, next := range map[string][]harness.CRDOption{
		"a new field":     {colour, harness.WithField("shape", "string")},
		"a removed field": nil,
		"a retirement":    {harness.WithVersions("v2")},
		"a webhook":       {colour, harness.WithVersions("v2", "v1"), converted},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, group := harness.Shared(t, 0), harness.Group(t)
			m, err := Connect(server.Config, nil)
			if err != nil {
				t.Fatal(err)
			}
			defer m.Close()
			req := Request{Bundle: widgets(t, group, colour)}
			// This outlasts the steps that come before the settling time is waited out.
			req.Set.Set, req.Settle = "toys", 8*time.Second
			converge(t, m, req)
			server.CreateObject(t, req.Bundle.CRDs()[0].Object(), "a", "{size: 1}")

			req.Bundle = widgets(t, group, next...)
			look := req
			look.ReadOnly, look.Explain = true, true
			planned := m.NewSyncer().Sync(t.Context(), look, Snapshot{}).CRDs[0].Steps
			if diff := cmp.Diff(planned, converge(t, m, req)); diff != "" || len(planned) == 0 {
				t.Errorf("steps (-planned +run):\n%s", diff)
			}
		})
	}
}

func TestAFieldThatASwitchBackHasSavedIsNotHiddenByDrift(t *testing.T) {
	t.Parallel()
	server, group := harness.Shared(t, 0), harness.Group(t)
	m, err := Connect(server.Config, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	req := Request{Bundle: widgets(t, group, harness.WithField("colour", "string")), Wake: func() {}}
	req.Set.Set, req.Settle = "toys", time.Second
	converge(t, m, req)
	old := req.Bundle.CRDs()[0].Object()

	req.Bundle = widgets(t, group)
	slipIn := sync.OnceFunc(func() { server.CreateObject(t, old, "late", "{colour: red}") })
	req.Begins = func(context.Context) error { slipIn(); return nil }
	syncer := m.NewSyncer()
	saved := func() error {
		result := syncer.Sync(t.Context(), req, Snapshot{})
		spec := server.GetCRD(t, old.Name).Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
		if _, kept := spec.Properties["colour"]; result.State != v1alpha1.StateBlocked || result.CRDs[0].Wrote != "" || !kept {
			return fmt.Errorf("%s (%s), with the fields %v", result.State, result.Message, slices.Collect(maps.Keys(spec.Properties)))
		}
		return nil
	}
	harness.Eventually(t, saved)

	live := server.GetCRD(t, old.Name)
	live.Spec = req.Bundle.CRDs()[0].Object().Spec
	if err := server.Client.Update(t.Context(), live); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, saved)
}
