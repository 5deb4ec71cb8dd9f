package cli_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crdfleet/crdfleet/test/harness"
)

// sloppyCRD has a key twice at line 15, and takes one more key at line 18.
func sloppyCRD(group, key string) []byte {
	return fmt.Appendf(nil, `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%[1]s}
spec:
  group: %[1]s
  names: {kind: Widget, plural: widgets}
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: first
        description: last
        type: object
        properties:
          parts: {type: array, items: {type: string, %[2]s: merge}}
`, group, key)
}

func TestASloppyCRDIsAppliedAsKubectlAppliesItWithWarnings(t *testing.T) {
	t.Parallel()
	server, ours, theirs := harness.Shared(t, 0), "a."+harness.Group(t), "b."+harness.Group(t)
	contexts := map[string]harness.Access{"one": server.Access}
	folder := folderOf(t, map[string][]byte{
		"ours.yaml":   sloppyCRD(ours, "x-kubernetes-patch-strategy"),
		"theirs.yaml": sloppyCRD(theirs, "x-kubernetes-patch-strategy"),
		"unused.yaml": sloppyCRD("unused.test", "maxLenght"),
	})
	if result := harness.Shell(t, contexts, "kubectl apply -f "+filepath.Join(folder, "theirs.yaml")); result.ExitCode != 0 {
		t.Fatal(result)
	}
	wantRefusal(t, harness.Run(t, "check", "-f", folder), `unused.yaml:18: unknown field "maxLenght"`)
	onServer := []string{"--kubeconfig", kubeconfig(t, contexts), "--set", harness.Name(t)}
	for _, args := range [][]string{{"check", "--against", folder}, append([]string{"plan"}, onServer...), append([]string{"apply"}, onServer...)} {
		said := run(t, 0, append(args, "-f", folder, "--include", "*."+ours)...).Stderr
		check(t, contains(said, "warning: ", `ours.yaml:15: "description" is given twice`, `ours.yaml:18: "x-kubernetes-patch-strategy" has no place`))
		if strings.Contains(said, "theirs.yaml") || strings.Contains(said, "unused.yaml") {
			t.Errorf("%s judges a CRD that is not selected:\n%s", args[0], said)
		}
	}
	if diff := cmp.Diff(server.GetCRD(t, "widgets."+theirs).Spec.Versions, server.GetCRD(t, "widgets."+ours).Spec.Versions); diff != "" {
		t.Errorf("-kubectl +crdfleet:\n%s", diff)
	}
}

func TestAFileIsNamedOnOneLine(t *testing.T) {
	t.Parallel()
	folder := folderOf(t, map[string][]byte{"empty.yaml": nil, "bad/a\nb.yaml": []byte("a: [")})
	for path, want := range map[string]string{
		"empty.yaml":    "empty.yaml, which is empty",
		"bad":           `a\nb.yaml:1: not valid YAML`,
		"bad/a\nb.yaml": `a\nb.yaml:1: not valid YAML`,
		"c\nd.yaml":     `c\nd.yaml does not exist`,
	} {
		if err := contains(run(t, 1, "check", "-f", filepath.Join(folder, path)).Stderr, want); err != nil {
			t.Error(err)
		}
	}
}
