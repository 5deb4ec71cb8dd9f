package crdsync_test

import (
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/test/harness"
)

// edition is a CRD that its description tells from the others.
func (f *fixture) edition(description string) *crd {
	return f.crd("Widget", func(c *crd) { c.Spec.Versions[0].Schema.OpenAPIV3Schema.Description = description })
}

func (f *fixture) wantEdition(want string) {
	f.t.Helper()
	if got := f.GetCRD(f.t, "widgets."+f.group).Spec.Versions[0].Schema.OpenAPIV3Schema.Description; got != want {
		f.t.Fatalf("the cluster has the edition %q, want %q", got, want)
	}
}

func (f *fixture) ensureVersion(version, edition string) {
	f.t.Helper()
	result, err := crdsync.EnsureVersion(f.context(), f.config, version, f.edition(edition))
	if err != nil || result.State != v1alpha1.StateSynced {
		f.t.Fatalf("EnsureVersion %s: %s (%s), error %v", version, result.State, result.Message, err)
	}
}

func TestAnOlderVersionLeavesANewerAlone(t *testing.T) {
	f := newFixture(t)
	f.ensureVersion("v1.10.0", "newer")
	for _, older := range []string{"1.9.0", "v1.9.9", "v1.10.0-rc.1"} {
		f.writesNothing(func() { f.ensureVersion(older, "older") })
	}
	f.wantEdition("newer")
}

func TestTheSameVersionOrANewerIsApplied(t *testing.T) {
	f := newFixture(t)
	for _, version := range []string{"1.9.0", "v1.9.0", "v1.10.0-rc.1", "1.10.0"} {
		f.ensureVersion(version, "of "+version)
		f.wantEdition("of " + version)
	}
}

func TestANewerVersionCountsEvenIfItChangesNoCRD(t *testing.T) {
	f := newFixture(t)
	f.ensureVersion("1.0.0", "first")
	f.ensureVersion("1.2.0", "first")
	f.writesNothing(func() { f.ensureVersion("1.1.0", "second") })
	f.wantEdition("first")
}

func TestAMalformedVersionIsRefused(t *testing.T) {
	f := newFixture(t)
	for _, version := range []string{"latest", "1.2.x", "1.2.3.4"} {
		f.writesNothing(func() {
			if _, err := crdsync.EnsureVersion(f.context(), f.config, version, f.edition("any")); err == nil || !strings.Contains(err.Error(), version) {
				t.Errorf("error %v does not name the version %s", err, version)
			}
		})
	}
}

func TestEnsureWithNoVersionAppliesWhatItIsGiven(t *testing.T) {
	f := newFixture(t)
	f.ensureVersion("2.0.0", "versioned")
	if result, err := crdsync.Ensure(f.context(), f.config, f.edition("plain")); err != nil || result.State != v1alpha1.StateSynced {
		t.Fatalf("%s (%s), error %v", result.State, result.Message, err)
	}
	f.wantEdition("plain")
}

func TestApplyGoesByTheVersionOfASet(t *testing.T) {
	f := newFixture(t)
	apply := func(version string, crd *crd) {
		set := f.set(crd)
		set.Version = version
		f.apply(set, v1alpha1.StateSynced)
	}
	apply("2.0.0", f.edition("newer"))
	f.writesNothing(func() { apply("1.0.0", f.crd("Widget", harness.WithVersions("v1alpha1"))) })
	f.wantEdition("newer")
	apply("2.0.1", f.edition("newest"))
	f.wantEdition("newest")
}
