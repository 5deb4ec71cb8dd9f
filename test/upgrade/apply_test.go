package upgrade

import (
	"encoding/json"
	"path/filepath"
	"testing"
	"time"

	"github.com/crdfleet/crdfleet/test/harness"
)

func TestApplyTakesOverFromTheReleasedOne(t *testing.T) {
	t.Parallel()
	released, current, server, group := harness.Released(t).Binary, harness.Binary(t), harness.Shared(t, 1), harness.Group(t)
	apply := func(binary string, exitCode int, crd definition, flags ...string) harness.Result {
		t.Helper()
		file := harness.TempFile(t, "crds.yaml", harness.YAML(crd))
		return run(t, binary, exitCode, append([]string{"apply", "-f", file, "--set", "tools", "--kubeconfig", server.KubeconfigFile, "-o", "json"}, flags...)...)
	}
	first, second := harness.CRD(group, "Widget", withColour), harness.CRD(group, "Widget")
	apply(released, 0, first)
	server.CreateObject(t, first, "a", "{colour: red}")
	var blocked struct {
		Clusters []struct {
			CRDs []struct{ Findings []struct{ ID string } }
		}
	}
	must(t, json.Unmarshal([]byte(apply(released, 2, second).Stdout), &blocked))

	since := time.Now()
	apply(current, 0, first)
	apply(current, 2, second)
	wantUnwritten(t, server, since, first)
	apply(current, 0, second, "--waive", blocked.Clusters[0].CRDs[0].Findings[0].ID)
	eventually(t, has(t, server, second))
}

// Stamps, pins and approvals hold digests.
func TestDigestsAreTheReleasedOnes(t *testing.T) {
	t.Parallel()
	released := harness.Released(t)
	for _, folder := range []string{"manifests/crds", "manifests/examples/crds/v1.1.0"} {
		digest := func(binary string) string {
			var report struct{ Digest string }
			must(t, json.Unmarshal([]byte(run(t, binary, 0, "check", "-f", filepath.Join(released.Root, folder), "-o", "json").Stdout), &report))
			return report.Digest
		}
		if before, now := digest(released.Binary), digest(harness.Binary(t)); before == "" || now != before {
			t.Errorf("%s had the digest %q, and now has %q", folder, before, now)
		}
	}
}
