package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/crdfleet/crdfleet/test/chartrepo"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestPluginRendersWithNoPathAndNoTemporaryFolder(t *testing.T) {
	t.Parallel()
	chart := chartrepo.Chart("1.0.0", harness.YAML(harness.CRD("example.com", "Widget")))
	chart["values.yaml"] = []byte("crds: {enabled: true}")
	plugin := filepath.Join(t.TempDir(), "kubectl-crdfleet")
	check(t, os.Symlink(harness.Binary(t), plugin))

	cmd := exec.Command(plugin, "check", "-o", "json", "-f", folderOf(t, chart))
	cmd.Args[0], cmd.Env = "kubectl-crdfleet", []string{"TMPDIR=" + filepath.Join(t.TempDir(), "missing")}
	output, err := cmd.CombinedOutput()
	check(t, contains(string(output), "widgets.example.com"))
	check(t, err)
}
