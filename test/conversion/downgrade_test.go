package conversion_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestGoingBackServesAgainAVersionThatLacksAField(t *testing.T) {
	t.Parallel()
	server, group := harness.Shared(t, 0), harness.Group(t)
	earlier := harness.CRD(group, "Widget", harness.WithField("colour", "string"), harness.WithVersions("v1beta2", "v1beta1"))
	delete(earlier.Spec.Versions[1].Schema.OpenAPIV3Schema.Properties["spec"].Properties, "colour")
	later := fmt.Appendf(harness.YAML(harness.CRD(group, "Widget", harness.WithField("paint", "string"))),
		"\n---\n{apiVersion: crdfleet.io/v1alpha1, kind: Conversion, metadata: {name: %s}, spec: {rules: [{from: .spec.colour, to: .spec.paint}]}}", earlier.Name)
	apply := func(wantExit int, release []byte, flags ...string) outcome {
		t.Helper()
		return run(t, wantExit, append([]string{
			"apply", "--kubeconfig", server.KubeconfigFile, "--set", group, "--migration-settle=1s", "-f", harness.TempFile(t, "crds.yaml", release),
		}, flags...)...)
	}
	apply(fine, harness.YAML(earlier))
	first := server.CreateObject(t, earlier, "a", "{colour: "+private+"}")
	apply(fine, later)

	downgrade := apply(blocked, harness.YAML(earlier)).finding(t, v1alpha1.RuleDowngrade)
	apply(fine, harness.YAML(earlier), "--waive", downgrade.ID)
	last := first.DeepCopy()
	must(t, server.Client.Get(t.Context(), client.ObjectKeyFromObject(first), last))
	if diff := cmp.Diff(first.Object["spec"], last.Object["spec"]); diff != "" {
		t.Errorf("(-first +last):\n%s", diff)
	}
}
