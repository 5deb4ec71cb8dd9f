package docs_test

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestGettingStartedTakesAHelmOwnedCRDToAGuardedSet(t *testing.T) {
	t.Parallel()
	servers, contexts := map[string]*harness.Server{}, map[string]harness.Access{}
	for i, name := range []string{"staging", "eu", "us"} {
		servers[name] = harness.Shared(t, 1+i)
		contexts[name] = servers[name].Access
	}
	var scripts []string
	for _, block := range readPage(t, root+"/docs/getting-started.md").blocks {
		scripts = append(scripts, block.text)
	}
	follow := func(scripts []string, wantOrigin string) {
		t.Helper()
		result := harness.Shell(t, contexts, strings.Join(scripts, ""))
		if result.ExitCode != 0 {
			t.Fatal(result)
		}
		for name, server := range servers {
			crd := server.GetCRD(t, "databases.data.example.com")
			if crd.Labels[v1alpha1.LabelSet] != "data" || !strings.Contains(crd.Annotations["crdfleet.io/origin"], wantOrigin) {
				t.Errorf("%s: want the CRD in set data, from %q; have %+v", name, wantOrigin, crd.ObjectMeta)
			}
			if err := server.Client.Delete(t.Context(), crd, client.DryRunAll); !apierrors.IsForbidden(err) {
				t.Errorf("%s: deleting the CRD: %v", name, err)
			}
			if stored := server.Etcd(t, "data.example.com/"); len(stored) != 1 {
				t.Errorf("%s: want the one object, have %v", name, stored)
			}
		}
	}
	if commands := strings.Count(scripts[1], "\n"); commands != 3 {
		t.Errorf("taking over takes %d commands", commands)
	}
	follow(scripts[:2], "")
	follow(scripts[2:], "v1.1.0")
}
