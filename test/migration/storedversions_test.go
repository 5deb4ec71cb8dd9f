package migration_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/test/harness"
)

// trimmedByHand returns objects that are stored as v1alpha1, although neither
// storedVersions nor their managedFields say so.
func trimmedByHand(t *testing.T, stillServed bool) *widgets {
	t.Helper()
	w := newWidgets(t, harness.Shared(t, 0))
	w.apply(fine, w.release("v1alpha1", "v1"))
	w.populate("v1", 3)
	next := w.release("v1", "v1alpha1")
	next.Spec.Versions[1].Served = stillServed
	w.edit("admin", func(live *definition) { live.Spec.Versions = next.Spec.Versions })
	trim := client.RawPatch(types.MergePatchType, []byte(`{"status":{"storedVersions":["v1"]}}`))
	must(t, w.server.Client.Status().Patch(t.Context(), w.live(), trim))
	w.wantStorage("v1", "v1")
	w.wantEncoded("v1alpha1")
	return w
}

func TestObjectsAreRewrittenWhateverStoredVersionsSays(t *testing.T) {
	t.Parallel()
	for name, served := range map[string]bool{"the old version is served": true, "it is no longer served": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := trimmedByHand(t, served)
			w.apply(fine, w.release("v1"))
			if w.wantMigrated(w.release("v1")); !t.Failed() {
				w.wantListed("v1")
			}
		})
	}
}

func TestNeverBlocksARemovalWhateverStoredVersionsSays(t *testing.T) {
	t.Parallel()
	w := trimmedByHand(t, true)
	unchanged(t, w.server, w.group, func() { w.apply(blocked, w.release("v1"), "--migration=Never").mentions(t, "v1alpha1") })
}
