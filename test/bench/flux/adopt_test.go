// Package flux_test runs adopt against the engine that Flux applies and prunes with. It is
// in this module so that Flux's dependencies stay out of crdfleet's.
package flux_test

import (
	"strings"
	"testing"

	"github.com/fluxcd/pkg/ssa"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/test/harness"
)

const group = "kustomize.toolkit.fluxcd.io"

func TestMain(m *testing.M) { harness.Main(m) }

func TestFluxNeitherAppliesNorPrunesAnAdoptedCRD(t *testing.T) {
	server, apiGroup := harness.Shared(t, 0), harness.Group(t)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	widget, control := harness.CRD(apiGroup, "Widget"), harness.CRD(apiGroup, "Gadget")
	inGit, err := ssautils.ReadObjects(strings.NewReader(string(harness.YAML(widget, control))))
	must(err)

	// The options are those of kustomize-controller.
	flux := ssa.NewResourceManager(server.Client, nil, ssa.Owner{Field: "kustomize-controller", Group: group})
	flux.SetOwnerLabels(inGit, "toys", "flux-system")
	apply, prune := ssa.DefaultApplyOptions(), ssa.DefaultDeleteOptions()
	apply.ExclusionSelector = map[string]string{group + "/reconcile": "disabled", group + "/ssa": "Ignore"}
	prune.Inclusions = flux.GetOwnerLabels("toys", "flux-system")
	prune.Exclusions = map[string]string{group + "/prune": "disabled", group + "/reconcile": "disabled", group + "/ssa": "Ignore"}
	_, err = flux.ApplyAll(t.Context(), inGit, apply)
	must(err)
	server.WaitEstablished(t, widget.Name)
	object := server.CreateObject(t, widget, "precious", "{size: 1}")

	source := harness.TempFile(t, "crds.yaml", harness.YAML(harness.CRD(apiGroup, "Widget", harness.WithField("finish", "string"))))
	for _, step := range []struct {
		command string
		exit    int
		says    string
	}{
		{"plan", 2, "crdfleet adopt"},
		{"adopt", 0, "adopted from Flux Kustomization flux-system/toys"},
		{"apply", 0, ""},
	} {
		result := harness.Run(t, step.command, "-f", source, "--set", "toys", "--kubeconfig", server.KubeconfigFile)
		if result.ExitCode != step.exit || !strings.Contains(strings.Join(strings.Fields(result.Stdout), " "), step.says) {
			t.Fatalf("%s: want exit status %d and %q, got %v", step.command, step.exit, step.says, result)
		}
	}
	before := server.GetCRD(t, widget.Name)

	_, err = flux.ApplyAll(t.Context(), inGit, apply)
	must(err)
	pruned, err := flux.DeleteAll(t.Context(), inGit, prune)
	must(err)
	for _, entry := range pruned.Entries {
		if deleted := entry.Action == ssa.DeletedAction; deleted != (entry.ObjMetadata.Name == control.Name) {
			t.Errorf("Flux should delete only the CRD that was not adopted: %s", entry)
		}
	}
	if after := server.GetCRD(t, widget.Name); after.ResourceVersion != before.ResourceVersion {
		t.Errorf("Flux changed the CRD from %+v to %+v", before, after)
	}
	must(server.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object))
}
