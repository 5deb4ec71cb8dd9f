package cli_test

import (
	"slices"
	"testing"

	"github.com/crdfleet/crdfleet/test/harness"
)

func TestFlagsSayWhenObjectsAreMigratedAndWhoWaits(t *testing.T) {
	t.Parallel()
	server, group := harness.Shared(t, 1), harness.Group(t)
	old := harness.CRD(group, "Widget")
	both, last := release(t, harness.CRD(group, "Widget", harness.WithVersions("v2", "v1"))), release(t, harness.CRD(group, "Widget", harness.WithVersions("v2")))
	crdfleet := func(wantExit int, args ...string) harness.Result {
		return run(t, wantExit, append(args, "--kubeconfig", kubeconfig(t, map[string]harness.Access{"eu": server.Access}))...)
	}
	wantStored := func(want ...string) {
		t.Helper()
		if got := server.GetCRD(t, old.Name).Status.StoredVersions; !slices.Equal(got, want) {
			t.Fatalf("storedVersions is %v, want %v", got, want)
		}
	}
	crdfleet(0, "apply", "-f", release(t, old))
	server.CreateObject(t, old, "a", "{size: 1}")

	wantOutline(t, crdfleet(0, "apply", "-f", both, "--migration=onremoval", "-o", "json"), "eu Synced update")
	wantStored("v1", "v2")
	wantOutline(t, crdfleet(0, "plan", "-f", both, "-o", "json"), "eu OutOfSync none")
	check(t, contains(crdfleet(0, "plan", "-f", both).Stdout, old.Name, "1. ", "storedVersions"))
	crdfleet(2, "apply", "-f", last, "--migration=never")

	wantOutline(t, crdfleet(0, "apply", "-f", last, "--wait=established", "-o", "json"), "eu Migrating update")
	wantStored("v1", "v2")
	check(t, contains(crdfleet(1, "apply", "-f", last, "--migration-settle=-1s").Stderr, "may not be negative"))
	check(t, contains(crdfleet(1, "hub", "--migration-settle=-1s").Stderr, "may not be negative"))
	// The default settling time would outlast this timeout.
	crdfleet(0, "apply", "-f", last, "--migration-settle=0", "--timeout=1m")
	wantStored("v2")
}
