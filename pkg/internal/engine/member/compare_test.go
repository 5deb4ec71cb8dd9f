package member

import (
	"testing"

	"github.com/crdfleet/crdfleet/pkg/manifest"
	"github.com/crdfleet/crdfleet/test/harness"
)

func widgets(t *testing.T, group string, options ...harness.CRDOption) *manifest.Bundle {
	t.Helper()
	bundle, err := manifest.New(harness.CRD(group, "Widget", options...))
	if err != nil {
		t.Fatal(err)
	}
	return bundle
}

func TestMembersWithTheSameCRDShareOneComparison(t *testing.T) {
	widget := func(options ...harness.CRDOption) *manifest.CRD {
		return widgets(t, "example.com", options...).CRDs()[0]
	}
	both := harness.WithVersions("v2", "v1")
	desired, one := widget(both), widget(both, harness.WithField("colour", "string")).Object()
	twin, older := one.DeepCopy(), one.DeepCopy()
	twin.UID, twin.Generation = "other", 7
	older.Status.StoredVersions = []string{"v1", "v2"}

	if compare(one, desired) != compare(twin, desired) {
		t.Error("equal CRDs were compared twice")
	}
	for name, other := range map[string]bool{
		"stored versions": compare(older, desired) == compare(one, desired),
		"live schema":     compare(widget(both).Object(), desired) == compare(one, desired),
		"desired CRD":     compare(one, widget(harness.WithVersions("v2"))) == compare(one, desired),
	} {
		if other {
			t.Errorf("a comparison is shared despite different %s", name)
		}
	}
}
