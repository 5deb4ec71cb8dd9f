package migration_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// wantHeldFor requires the retirement of v1alpha1 to wait for a Helm release.
func (w *widgets) wantHeldFor(release string) v1alpha1.Finding {
	w.t.Helper()
	got := w.apply(fine, w.release("v1"), "--wait=established")
	findings := got.findings()
	i := slices.IndexFunc(findings, func(f v1alpha1.Finding) bool {
		return f.Rule == v1alpha1.RuleVersionRemoved && f.Path == `.metadata.annotations["meta.helm.sh/release-name"]`
	})
	if got.State != v1alpha1.StateHeld || i < 0 {
		w.t.Fatalf("want Held, with a finding about Helm, got %v", got.printed)
	}
	got.mentions(w.t, release)
	w.wantServed("v1", "v1alpha1")
	return findings[i]
}

func (w *widgets) wantOnlyV1() {
	w.t.Helper()
	w.wantServed("v1")
	w.wantStorage("v1", "v1")
	w.wantEncoded("v1")
	w.wantWhole()
}

// writeAsHelm applies an object of the release "storefront".
func (w *widgets) writeAsHelm(version string) {
	w.t.Helper()
	object := w.object(version, "charted")
	object.SetLabels(map[string]string{"app.kubernetes.io/managed-by": "Helm"})
	object.SetAnnotations(map[string]string{"meta.helm.sh/release-name": "storefront", "meta.helm.sh/release-namespace": "default"})
	w.specs["charted"] = fields{"colour": private}
	harness.Eventually(w.t, func() error { return serverSideApply(w.t, w.server, "helm", object, w.specs["charted"]) })
}

func TestARetirementWaitsUntilAHelmReleaseHasMoved(t *testing.T) {
	t.Parallel()
	w := populated(t, harness.Shared(t, 0), 2)
	w.writeAsHelm("v1alpha1")
	w.wantHeldFor("storefront")
	// An apply that goes on to work on objects must not wipe the trace that Helm left.
	w.apply(failed, w.release("v1"), "--timeout=5s")
	w.wantHeldFor("storefront")

	w.writeAsHelm("v1")
	w.apply(fine, w.release("v1"))
	w.wantOnlyV1()
}

func TestTheWaitForAHelmReleaseCanBeWaived(t *testing.T) {
	t.Parallel()
	w := populated(t, harness.Shared(t, 0), 2)
	w.writeAsHelm("v1alpha1")

	w.apply(fine, w.release("v1"), "--waive", w.wantHeldFor("storefront").ID)
	w.wantOnlyV1()
}

// helm runs Helm until it succeeds, since discovery lags behind a CRD's versions.
func (w *widgets) helm(args ...string) {
	w.t.Helper()
	root, err := harness.Root()
	must(w.t, err)
	harness.Eventually(w.t, func() error {
		cmd := exec.CommandContext(w.t.Context(), filepath.Join(root, "hack", "tool.sh"),
			append([]string{"helm", "--kubeconfig", w.server.KubeconfigFile, "--namespace", "default"}, args...)...)
		cmd.Env = append(os.Environ(), "HELM_CACHE_HOME="+w.t.TempDir(), "KUBECACHEDIR="+w.t.TempDir())
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("helm %v: %w\n%s", args, err, out)
		}
		return nil
	})
}

func TestHelmUpgradesDuringTheHoldAndUninstallsAfterIt(t *testing.T) {
	t.Parallel()
	w := populated(t, harness.Shared(t, 0), 1)
	release, chart := "storefront-"+w.set, t.TempDir()
	must(t, os.CopyFS(chart, fstest.MapFS{
		"Chart.yaml": {Data: []byte("{apiVersion: v2, name: storefront, version: 1.0.0}")},
		"templates/widget.yaml": {Data: []byte(
			"apiVersion: " + w.group + "/{{ .Values.version }}\nkind: Widget\nmetadata: {name: charted}\nspec: {colour: " + private + "}\n")},
	}))
	w.helm("upgrade", "--install", release, chart, "--set", "version=v1alpha1")
	w.specs["charted"] = fields{"colour": private}
	w.wantHeldFor(release)

	w.helm("upgrade", release, chart, "--set", "version=v1")
	w.apply(fine, w.release("v1"))
	w.wantOnlyV1()

	w.helm("uninstall", release)
	delete(w.specs, "charted")
	w.wantWhole()
}
