package adopt_test

import (
	"testing"
)

// Such a source is what kubectl get gives.
func TestASourceThatCarriesTheOldOwnersMarks(t *testing.T) {
	t.Parallel()
	t.Run("Flux is still stopped", func(t *testing.T) {
		s := newScene(t)
		s.crd.Labels = map[string]string{"kustomize.toolkit.fluxcd.io/name": "toys", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}
		s.server.CreateCRD(t, s.crd)
		s.adopt()
		s.apply()
		wantEqual(t, "Flux's pruning", "disabled", s.live().Annotations["kustomize.toolkit.fluxcd.io/prune"])
	})
	t.Run("the set would give Helm its marks back", func(t *testing.T) {
		s := newScene(t)
		s.crd.Annotations = map[string]string{"meta.helm.sh/release-name": s.name, "meta.helm.sh/release-namespace": s.name}
		s.server.CreateCRD(t, s.crd)
		wantText(t, s.run(0, "adopt").Stdout, "In the set's source, remove the annotation meta.helm.sh/release-name")
	})
}
