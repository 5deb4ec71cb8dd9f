package adopt_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/test/harness"
)

// secretValue is in every release's values and manifest.
const secretValue = "hunter2-s3cret"

// chart returns a chart that renders a ConfigMap and, while crds.enabled holds, the text.
func (s *scene) chart(crds []byte) string {
	s.t.Helper()
	folder := s.t.TempDir()
	must(s.t, os.CopyFS(folder, fstest.MapFS{
		"Chart.yaml":          {Data: []byte("{apiVersion: v2, name: toys, version: 1.0.0}")},
		"values.yaml":         {Data: []byte("{crds: {enabled: true}, password: " + secretValue + "}")},
		"templates/crds.yaml": {Data: fmt.Appendf(nil, "{{ if .Values.crds.enabled }}\n%s\n{{ end }}\n", crds)},
		"templates/app.yaml":  {Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {password: '{{ .Values.password }}'}}")},
	}))
	return folder
}

// oldChart has the CRD as it was before the source's.
func (s *scene) oldChart() string {
	return s.chart(harness.YAML(harness.CRD(s.crd.Spec.Group, "Widget")))
}

// tryHelm runs a verb of Helm on the scene's release. CRDFLEET_TEST_HELM names another Helm than the project's.
func (s *scene) tryHelm(verb string, args ...string) (string, error) {
	s.t.Helper()
	root, err := harness.Root()
	must(s.t, err)
	command := []string{filepath.Join(root, "hack", "tool.sh"), "helm"}
	if other := os.Getenv("CRDFLEET_TEST_HELM"); other != "" {
		command = []string{other}
	}
	command = slices.Concat(command, strings.Fields(verb), []string{s.name, "--namespace", s.name, "--kubeconfig", s.server.KubeconfigFile}, args)
	cmd, home := exec.CommandContext(s.t.Context(), command[0], command[1:]...), s.t.TempDir()
	// The developer's own settings could point Helm at another cluster.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "HELM_") })
	cmd.Env = slices.Concat(cmd.Env, s.helmEnv, []string{"HELM_CACHE_HOME=" + home, "HELM_CONFIG_HOME=" + home, "HELM_DATA_HOME=" + home, "KUBECACHEDIR=" + home})
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (s *scene) helm(verb string, args ...string) string {
	s.t.Helper()
	out, err := s.tryHelm(verb, args...)
	if err != nil {
		s.t.Fatalf("helm %s %v: %v\n%s", verb, args, err, out)
	}
	return out
}

func (s *scene) install(chart string) {
	s.t.Helper()
	s.helm("install", chart, "--create-namespace", "--disable-openapi-validation")
	s.populate()
}

func (s *scene) upgrade(chart string, flags ...string) {
	s.t.Helper()
	s.helm("upgrade", append(flags, chart, "--disable-openapi-validation")...)
}

// stored returns the Secrets of the release's revisions.
func (s *scene) stored() []corev1.Secret {
	s.t.Helper()
	var secrets corev1.SecretList
	must(s.t, s.server.Client.List(s.t.Context(), &secrets, client.MatchingLabels{"owner": "helm", "name": s.name}))
	return secrets.Items
}
