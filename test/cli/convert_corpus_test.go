package cli_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/test/harness"
)

func TestTheExampleRulesConvertEachProjectsExamples(t *testing.T) {
	t.Parallel()
	harness.Corpus(t, "")
	server := harness.New(t, harness.Options{})
	for _, tc := range []struct {
		project, group, from, to string
		// drafted is what --suggest has to find with no rules.
		drafted []string
	}{
		{"karpenter", "karpenter.sh", "v0.37.0", "v1.1.5", []string{"  to: .spec.template.spec.expireAfter", `  value: "'WhenEmptyOrUnderutilized'"`}},
		{"flux-source-controller", "source.toolkit.fluxcd.io", "v0.36.1", "v1.8.5", []string{"  to: .spec.valuesFiles", "# - from: .spec.gitImplementation"}},
		{"gateway-api", "gateway.networking.k8s.io", "v1.0.0-experimental", "v1.2.1-experimental", []string{
			"  to: .spec.targetRefs", "  to: .spec.validation.caCertificateRefs", "  to: .spec.validation.wellKnownCACertificates", "# - from: .spec.targetRefs[*].namespace",
		}},
		{"kueue", "kueue.x-k8s.io", "v0.14.0", "v0.16.0", []string{"  to: .spec.cohortName", "  to: .spec.admissionChecksStrategy.admissionChecks", `  value: "'MayStopSearch'"`}},
	} {
		t.Run(tc.project, func(t *testing.T) {
			from, to, rules := harness.Corpus(t, tc.project+"/"+tc.from), harness.Corpus(t, tc.project+"/"+tc.to), example(t, "conversions/"+tc.project+".yaml")
			drafts := run(t, 0, "check", "-f", to, "--against", from, "--suggest").Stdout
			check(t, contains(drafts, tc.drafted...))
			run(t, 0, "convert", "-f", to, "-f", harness.TempFile(t, "drafts.yaml", []byte(drafts)), "-")
			if left := run(t, 0, "check", "-f", to, "-f", rules, "--against", from, "--suggest"); strings.Contains(left.Stdout, "# - from:") ||
				left.Stdout != "" && !strings.Contains(left.Stderr, "drafted 0 rules") {
				t.Errorf("the rules miss a field: %v", left)
			}

			folder := t.TempDir()
			check(t, os.CopyFS(folder, os.DirFS(filepath.Join(from, "examples"))))
			convert := func(wantExit int, mode string) string {
				return run(t, wantExit, "convert", "-f", to, "-f", rules, mode, folder).Stdout
			}
			convert(2, "--check")
			convert(0, "--write")
			convert(0, "--check")

			run(t, 0, "apply", "--kubeconfig", server.KubeconfigFile, "--set", tc.project, "-f", to)
			valid := 0
			for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(convert(0, "--"))); ; {
				object := &unstructured.Unstructured{}
				if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
					break
				} else if check(t, err); object.GroupVersionKind().Group == tc.group {
					object.SetNamespace("default")
					harness.Eventually(t, func() error {
						return server.Client.Create(t.Context(), object.DeepCopy(), client.DryRunAll, client.FieldValidation("Strict"))
					})
					valid++
				}
			}
			if valid < 10 {
				t.Errorf("only %d examples were printed", valid)
			}
		})
	}
}
