package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// withRelease runs a command on a published release. Each project is a set.
func withRelease(t *testing.T, wantExit int, command string, server *harness.Server, release string) harness.Result {
	t.Helper()
	project, _, _ := strings.Cut(release, "/")
	args := []string{command, "--kubeconfig", server.KubeconfigFile, "--set", project, "-f", harness.Corpus(t, release), "-o", "json"}
	if command == "apply" {
		args = append(args, "--migration-settle=0") // Nothing else writes the objects.
	}
	return run(t, wantExit, args...)
}

// upgradeThrough applies each release on top of the examples of those before it.
func upgradeThrough(t *testing.T, server *harness.Server, project string, versions ...string) {
	t.Helper()
	for i, version := range versions {
		withRelease(t, 0, "apply", server, project+"/"+version)
		if i < len(versions)-1 {
			server.LoadExamples(t, project+"/"+version)
		}
		if project+"/"+version == "prometheus-operator/v0.70.0" {
			reviewPrometheus(t, server)
		}
	}
}

func TestHarmlessReleasesPass(t *testing.T) {
	t.Parallel()
	for project, versions := range map[string][]string{
		"prometheus-operator": {"v0.70.0", "v0.79.2", "v0.93.0"},
		"cert-manager":        {"v1.19.6", "v1.21.1"},
		"kueue":               {"v0.16.0"},
	} {
		t.Run(project, func(t *testing.T) {
			t.Parallel()
			upgradeThrough(t, harness.Shared(t, 0), project, versions...)
		})
	}
	t.Run("gateway-api", func(t *testing.T) {
		t.Parallel()
		server := harness.Shared(t, 0)
		upgradeThrough(t, server, "gateway-api", "v0.6.2", "v1.0.0")
		// Going on from there would take a migration: v0.6.2 stores a version that v1.2.1 lacks.
		// DeleteAllOf would leave the CRDs' objects in etcd.
		var crds apiextensionsv1.CustomResourceDefinitionList
		check(t, server.Client.List(t.Context(), &crds, client.MatchingLabels{v1alpha1.LabelSet: "gateway-api"}))
		for _, crd := range crds.Items {
			check(t, server.Client.Delete(t.Context(), &crd))
		}
		harness.Eventually(t, func() error {
			if left := len(server.EtcdGroup(t, "gateway.networking.k8s.io")); left > 0 {
				return fmt.Errorf("%d CRDs and objects are left", left)
			}
			return nil
		})
		upgradeThrough(t, server, "gateway-api", "v1.0.0", "v1.1.0", "v1.2.1", "v1.6.1")
	})
}

func TestHarmfulReleasesAreBlockedWithEtcdUnchanged(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		project, group, from, to string
		rules                    []v1alpha1.Rule
		mention                  string
	}{
		{"flux-source-controller", "source.toolkit.fluxcd.io", "v1.0.0", "v1.6.2", []v1alpha1.Rule{v1alpha1.RuleDataLoss}, `"path": ".spec.valuesFile"`},
		{"karpenter", "karpenter.sh", "v0.37.0", "v1.0.9", []v1alpha1.Rule{v1alpha1.RuleDataLoss, v1alpha1.RuleInvalidObjects}, `"objects": 11`},
		{"gateway-api", "gateway.networking.k8s.io", "v1.0.0-experimental", "v1.1.0-experimental", []v1alpha1.Rule{v1alpha1.RuleSubresourceRemoved}, `"version": "v1alpha2"`},
	} {
		t.Run(tc.project, func(t *testing.T) {
			t.Parallel()
			server := harness.Shared(t, 1)
			withRelease(t, 0, "apply", server, tc.project+"/"+tc.from)
			examples := server.LoadExamples(t, tc.project+"/"+tc.from)
			before := server.EtcdGroup(t, tc.group)
			if len(before) <= len(examples) {
				t.Fatalf("etcd has %d records for %d objects and their CRDs", len(before), len(examples))
			}

			for _, command := range []string{"plan", "apply"} {
				result := withRelease(t, 2, command, server, tc.project+"/"+tc.to)
				for _, rule := range tc.rules {
					wantFinding(t, result, rule, v1alpha1.SeverityBlocker)
				}
				check(t, contains(result.Stdout, tc.mention))
				if command == "plan" {
					reviewBlocked(t, server, tc.project, tc.project+"/"+tc.to, result)
				}
			}
			if diff := cmp.Diff(before, server.EtcdGroup(t, tc.group)); diff != "" {
				t.Errorf("etcd changed:\n%s", diff)
			}
		})
	}
}

func TestCheckExplainsReleasesThatCannotBeRead(t *testing.T) {
	t.Parallel()
	run(t, 0, "check", "-f", harness.Corpus(t, "karpenter/v0.37.7"))
	check(t, contains(run(t, 1, "check", "-f", harness.Corpus(t, "cert-manager-helm-templated")).Stderr, "Helm"))
	check(t, contains(run(t, 1, "check", "-f", harness.Corpus(t, "legacy-v1beta1")).Stderr, "apiextensions.k8s.io/v1beta1", ".yaml", ".monitoring.coreos.com"))
}
