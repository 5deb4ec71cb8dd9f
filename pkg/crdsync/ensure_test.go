package crdsync_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestEnsureCreatesRefusesHarmAndDoesNotWaitOutAHold(t *testing.T) {
	f := newFixture(t)
	ensure := func(want v1alpha1.State, options ...harness.CRDOption) error {
		t.Helper()
		result, err := crdsync.Ensure(f.context(), f.config, f.crd("Widget", options...))
		if result.State != want {
			t.Fatalf("%s (%s), error %v; want %s", result.State, result.Message, err, want)
		}
		return err
	}
	f.must(ensure(v1alpha1.StateSynced, withColour))
	f.put("v1", "a", "{colour: red}")
	if err := ensure(v1alpha1.StateBlocked); err == nil || !strings.Contains(err.Error(), ".spec.colour") {
		t.Errorf("error %v does not name the field", err)
	}

	down := "https://" + strings.TrimPrefix(harness.NewProxy(t, f.user.Access).Config.Host, "https://") + "/convert"
	f.must(ensure(v1alpha1.StateHeld, withColour, harness.WithVersions("v2", "v1"), withWebhook(down, nil)))
	if stored := f.GetCRD(t, "widgets."+f.group).Status.StoredVersions; fmt.Sprint(stored) != "[v1]" {
		t.Errorf("stored versions %v", stored)
	}
}

func TestAVersionIsRetiredInOneApply(t *testing.T) {
	f := newFixture(t)
	f.sync(f.crd("Widget"))
	for i := range 20 {
		f.put("v1", fmt.Sprint("w", i), "{size: 3}")
	}
	set := f.set(f.crd("Widget", harness.WithVersions("v2")))
	set.MigrationSettle = time.Second
	f.apply(set, v1alpha1.StateSynced)
	f.settled(set)

	if live := f.GetCRD(t, "widgets."+f.group); len(live.Spec.Versions) != 1 || fmt.Sprint(live.Status.StoredVersions) != "[v2]" {
		t.Errorf("%d versions, stored %v", len(live.Spec.Versions), live.Status.StoredVersions)
	}
	obj := f.get("v2", "w7")
	if entries := obj.GetManagedFields(); fmt.Sprint(obj.Object["spec"]) != "map[size:3]" || len(entries) != 1 || entries[0].APIVersion != f.group+"/v2" {
		t.Errorf("object: %v", obj)
	}
}

func TestAWebhookThatWorksIsNeverReportedAsAHold(t *testing.T) {
	f := newFixture(t)
	f.sync(f.crd("Widget"))
	f.put("v1", "a", "{size: 3}")
	next := f.crd("Widget", harness.WithVersions("v2", "v1"))
	next.Spec.Conversion = harness.NewConversionWebhook(t, func(*unstructured.Unstructured) {}).Conversion
	set := f.set(next, f.crd("Gadget")) // Its writes are reported while the widgets wait.
	set.MigrationSettle = time.Second
	result, err := crdsync.Apply(f.context(), f.config, set, crdsync.Options{Progress: func(result crdsync.Result) {
		if result.State == v1alpha1.StateHeld {
			t.Errorf("Held: %s", result.Message)
		}
	}})
	if err != nil || result.State != v1alpha1.StateSynced {
		t.Errorf("%s (%s), error %v", result.State, result.Message, err)
	}
}

func TestAVersionThatWasNeverServedGoesWithNoWait(t *testing.T) {
	f := newFixture(t)
	f.sync(f.crd("Widget", harness.WithVersions("v2", "v1"), func(c *crd) { c.Spec.Versions[1].Served = false }))
	f.put("v2", "a", "{}")
	set := f.set(f.crd("Widget", harness.WithVersions("v2")))
	set.MigrationSettle = time.Hour
	f.apply(set, v1alpha1.StateSynced)
}

func TestAMisspeltPolicyIsRefused(t *testing.T) {
	f := newFixture(t)
	set := f.set(f.crd("Widget"))
	set.Policy.Migration = "never"
	_, applyErr := crdsync.Apply(f.context(), f.config, set, crdsync.Options{})
	_, planErr := crdsync.Plan(f.context(), f.config, set)
	if got := fmt.Sprint(errors.Join(applyErr, planErr)); strings.Count(got, `migration policy "never"`) != 2 {
		t.Errorf("errors: %s", got)
	}
}
