package migration_test

import (
	"fmt"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/test/harness"
)

// shaped returns a release with the field shape, which has a default unless that is nil.
func (w *widgets) shaped(byDefault any) *definition {
	crd, shape := w.release("v1alpha1"), apiextensionsv1.JSONSchemaProps{Type: "string"}
	if byDefault != nil {
		shape.Default = &apiextensionsv1.JSON{Raw: fmt.Appendf(nil, "%q", byDefault)}
	}
	properties(crd)["shape"] = shape
	return crd
}

func TestAnObjectKeepsADefaultThatItShowedButNeverStored(t *testing.T) {
	t.Parallel()
	for name, newDefault := range map[string]any{"changed": "square", "removed": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := populated(t, harness.Shared(t, 0), 2)
			w.apply(fine, w.shaped("round"))
			w.awaitShown("w0", "shape", "round")
			w.wantWhole() // No shape is stored.

			next := w.shaped(newDefault)
			w.apply(fine, next)
			harness.Eventually(t, func() error {
				fresh := w.object("v1alpha1", "fresh")
				fresh.Object["spec"] = fields{}
				fresh, err := resource(w.server, fresh).Apply(t.Context(), "fresh", fresh, metav1.ApplyOptions{FieldManager: "gitops", DryRun: []string{metav1.DryRunAll}})
				if err == nil && fresh.Object["spec"].(fields)["shape"] != newDefault {
					err = fmt.Errorf("a new object gets %v, want the shape %v", fresh.Object["spec"], newDefault)
				}
				return err
			})
			for _, spec := range w.specs {
				spec["shape"] = "round"
			}
			if w.wantMigrated(next); !t.Failed() {
				w.awaitShown("w0", "shape", "round")
			}
		})
	}
}
