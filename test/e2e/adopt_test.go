package e2e

import (
	"fmt"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestAnAdoptedCRDIsTakenAndStaysShieldedThroughARelease(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(east)
	widget, gadget := f.widget(withColour), harness.CRD(f.group, "Gadget")
	owned := f.widget()
	owned.Labels = map[string]string{"kustomize.toolkit.fluxcd.io/name": "toys", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}
	m.server.CreateCRD(t, owned)
	s := f.publish(widget, gadget)
	f.eventually(m.conflict(s, widget, "crdfleet adopt -f SOURCE --set "+s.name))
	shielded := func(set string) check {
		return m.live(widget.Name, func(live *apiextensionsv1.CustomResourceDefinition) error {
			if live.Labels[v1alpha1.LabelSet] != set || live.Annotations["kustomize.toolkit.fluxcd.io/prune"] != "disabled" {
				return fmt.Errorf("want it in the set %q and safe from Flux, have %v and %v", set, live.Labels, live.Annotations)
			}
			return nil
		})
	}

	if adopt := harness.Run(t, "adopt", "--kubeconfig", f.cluster.KubeconfigFile, "--selector", "fleet="+f.name, "--set", s.name,
		"-f", harness.TempFile(t, "crds.yaml", harness.YAML(widget, gadget))); adopt.ExitCode != 0 {
		t.Fatal(adopt)
	}
	f.eventually(s.ready(), m.has(widget), shielded(s.name))

	s.commit("Leave the widget out", files(gadget))
	f.eventually(shielded(""))
	s.commit("Bring it back", files(widget, gadget))
	f.eventually(shielded(s.name), s.ready())
}
