package migration_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// managers returns the fields that each manager of an object owns.
func managers(object *unstructured.Unstructured) map[string]string {
	owned := map[string]string{}
	for _, entry := range object.GetManagedFields() {
		owned[entry.Manager+"/"+string(entry.Operation)] += string(entry.FieldsV1.GetRawBytes())
	}
	return owned
}

// The garbage collector cannot find an owner by a version that is gone.
func TestOwnerReferencesFollowARetiredVersion(t *testing.T) {
	t.Parallel()
	w := newWidgets(t, harness.Shared(t, 0))
	gadgets := w.also(harness.CRD(w.group, "Gadget"))
	w.apply(fine, w.release("v1alpha1"), gadgets)
	w.populate("v1alpha1", 1)
	references := []metav1.OwnerReference{
		{APIVersion: w.group + "/v1alpha1", Kind: "Widget", Name: "w0", UID: w.stored()["w0"].GetUID(), Controller: new(true)},
		{APIVersion: w.group + "/v1alpha1", Kind: "Stranger", Name: "s", UID: "of-another-kind"},
		{APIVersion: "example.com/v1alpha1", Kind: "Widget", Name: "w", UID: "of-another-group"},
	}
	gadget := w.object("v1", "gadget")
	gadget.SetKind("Gadget")
	dependents := []*unstructured.Unstructured{gadget, w.object("v1alpha1", "widget")}
	for _, dependent := range dependents {
		dependent.SetOwnerReferences(references)
		w.create(dependent, fields{"size": int64(1)})
	}
	before := w.stored()

	got := w.apply(fine, w.release("v1"), gadgets)
	w.wantMigrated(w.release("v1"))
	references[0].APIVersion = w.group + "/v1"
	for _, dependent := range dependents {
		name := dependent.GetName()
		was, is := before[name], w.stored()[name]
		if diff := cmp.Diff(references, is.GetOwnerReferences()); diff != "" {
			t.Errorf("the references of %s (-want +got):\n%s", name, diff)
		}
		if diff := cmp.Diff(managers(was), managers(is)); diff != "" || is.GetUID() != was.GetUID() {
			t.Errorf("%s went from the UID %s to %s, and its managers (-before +after):\n%s", name, was.GetUID(), is.GetUID(), diff)
		}
	}
	if !slices.ContainsFunc(got.findings(), func(f v1alpha1.Finding) bool {
		return f.Rule == v1alpha1.RuleVersionRemoved && strings.Contains(f.Message, "ownerReferences")
	}) {
		t.Errorf("no finding tells of the ownerReferences of other kinds: %v", got.printed)
	}
}
