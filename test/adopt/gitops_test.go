package adopt_test

import (
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/test/harness"
)

// Flux's own engine is tried in test/bench/flux. Argo CD prunes unless the live
// object's sync options have Prune=false, and deletes unless they have Delete=false.
const syncOptions = "argocd.argoproj.io/sync-options"

// syncAsArgo applies the CRD as Argo CD does with ServerSideApply=true.
func (s *scene) syncAsArgo(annotations map[string]string) {
	s.t.Helper()
	crd := s.crd.DeepCopy()
	crd.Annotations = annotations
	must(s.t, s.server.Client.Patch(s.t.Context(), &apiextensionsv1.CustomResourceDefinition{ObjectMeta: crd.ObjectMeta},
		client.RawPatch(types.ApplyPatchType, harness.YAML(crd)), client.FieldOwner("argocd-controller"), client.ForceOwnership))
	s.server.WaitEstablished(s.t, crd.Name)
}

func TestArgoCDsOptionsOutlastItsNextSyncAndTheSetsWrites(t *testing.T) {
	t.Parallel()
	for before, want := range map[string]string{
		"ServerSideApply=true, Prune=confirm": "ServerSideApply=true,Prune=false,Delete=false",
		"Delete=false, Prune=false":           "Delete=false, Prune=false",
	} {
		t.Run(before, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			s.syncAsArgo(map[string]string{syncOptions: before, "argocd.argoproj.io/tracking-id": "toys:apiextensions.k8s.io/CustomResourceDefinition:default/toys"})
			wantText(t, s.run(0, "adopt").Stdout, "from Argo CD application toys", "remove the annotation argocd.argoproj.io/tracking-id", "Remove the CRDs from")
			s.syncAsArgo(nil)
			s.crd = harness.CRD(s.crd.Spec.Group, "Widget", harness.WithField("finish", "string"), harness.WithShortNames("wd"))
			s.apply()
			wantEqual(t, "the sync options", want, s.live().Annotations[syncOptions])
		})
	}
}

func TestASourceThatWouldTakeTheProtectionOffIsPointedOut(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.crd.Annotations = map[string]string{syncOptions: "Replace=true"}
	s.syncAsArgo(s.crd.Annotations)
	wantText(t, s.run(0, "adopt").Stdout, "In the set's source", `"Replace=true,Prune=false,Delete=false"`)
}
