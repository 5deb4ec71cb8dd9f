package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// runTool runs another project's command against server, and requires success.
func runTool(t *testing.T, server *harness.Server, command ...string) {
	t.Helper()
	home := t.TempDir()
	cmd := exec.CommandContext(t.Context(), command[0], slices.Concat(command[1:], []string{"--kubeconfig", server.KubeconfigFile})...)
	// The developer's own settings could point Helm at another cluster.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "HELM_") })
	cmd.Env = append(cmd.Env, "HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home, "HELM_DATA_HOME="+home, "KUBECACHEDIR="+home)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(command, " "), err, out)
	}
}

// chartOf returns a chart that has crd among its templates while crds.enabled is true.
func chartOf(t *testing.T, crd *apiextensionsv1.CustomResourceDefinition) string {
	t.Helper()
	return folderOf(t, map[string][]byte{
		"Chart.yaml":          []byte("{apiVersion: v2, name: toys, version: 1.0.0}"),
		"values.yaml":         []byte("crds: {enabled: true}"),
		"templates/crds.yaml": fmt.Appendf(nil, "{{ if .Values.crds.enabled }}\n%s{{ end }}\n", harness.YAML(crd)),
	})
}

// A handover by hand leaves a CRD with no owner. test/adopt has the command.
func TestHandOverFromHelmKeepsEveryObject(t *testing.T) {
	t.Parallel()
	root, err := harness.Root()
	check(t, err)
	assets, err := harness.Assets("")
	check(t, err)
	server, group, name := harness.Shared(t, 0), harness.Group(t), harness.Name(t)
	helm := func(args ...string) {
		runTool(t, server, append([]string{filepath.Join(root, "hack", "tool.sh"), "helm"}, args...)...)
	}
	widget := harness.CRD(group, "Widget")
	annotate := func(changes ...string) {
		runTool(t, server, append([]string{filepath.Join(assets, "kubectl"), "annotate", "crd", widget.Name}, changes...)...)
	}
	chart, apply := chartOf(t, widget), []string{"apply", "-f", release(t, widget), "--set", name, "--kubeconfig", server.KubeconfigFile, "-o", "json"}

	helm("install", name, chart)
	uid := server.WaitEstablished(t, widget.Name).UID
	object := server.CreateObject(t, widget, "a", "{size: 1}")
	check(t, contains(wantFinding(t, run(t, 2, apply...), v1alpha1.RuleConflict, v1alpha1.SeverityBlocker).Message, "Helm", name))

	annotate("helm.sh/resource-policy=keep")
	helm("upgrade", name, chart, "--reuse-values", "--set", "crds.enabled=false")
	annotate("meta.helm.sh/release-name-", "meta.helm.sh/release-namespace-")
	if findings := decode[judged](t, run(t, 0, apply...).Stdout).findings(); len(findings) > 0 {
		t.Errorf("the hand-over left findings: %+v", findings)
	}
	helm("uninstall", name)

	if live := server.GetCRD(t, widget.Name); live.UID != uid || live.DeletionTimestamp != nil || live.Labels[v1alpha1.LabelSet] != name {
		t.Errorf("want the CRD %s, kept and in set %s; have %+v", uid, name, live.ObjectMeta)
	}
	after := object.DeepCopy()
	check(t, server.Client.Get(t.Context(), client.ObjectKeyFromObject(object), after))
	if diff := cmp.Diff(object, after); diff != "" {
		t.Errorf("the object changed:\n%s", diff)
	}
}

func TestForcedAdoptionWarnsThatTheOldOwnerCanStillDelete(t *testing.T) {
	t.Parallel()
	server, widget := harness.Shared(t, 1), harness.CRD(harness.Group(t), "Widget")
	args := []string{"-f", release(t, widget), "--kubeconfig", server.KubeconfigFile, "-o", "json"}
	crdfleet := func(wantExit int, more ...string) harness.Result { return run(t, wantExit, append(more, args...)...) }
	widget.Annotations = map[string]string{"meta.helm.sh/release-name": "toys"}
	server.CreateCRD(t, widget)

	crdfleet(2, "plan")
	crdfleet(2, "apply", "--adoption=never")
	crdfleet(0, "plan", "--adoption=always")
	warning := wantFinding(t, crdfleet(0, "apply", "--adoption=always"), v1alpha1.RuleConflict, v1alpha1.SeverityWarning)
	check(t, contains(warning.Message, "Helm", "toys", "delete"))
	crdfleet(0, "apply", "--adoption=never")
}
