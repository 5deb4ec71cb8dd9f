package migration_test

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/test/harness"
)

// stored returns the objects under a prefix as etcd has them, by the rest of their keys.
func stored(t *testing.T, server *harness.Server, prefix string) map[string]*unstructured.Unstructured {
	t.Helper()
	objects := map[string]*unstructured.Unstructured{}
	for key, record := range server.Etcd(t, prefix) {
		object := &unstructured.Unstructured{}
		must(t, object.UnmarshalJSON([]byte(record.Value)))
		objects[strings.TrimPrefix(key, server.EtcdPrefix+"/"+prefix)] = object
	}
	return objects
}

func (w *widgets) stored() map[string]*unstructured.Unstructured {
	w.t.Helper()
	objects := map[string]*unstructured.Unstructured{}
	for _, object := range stored(w.t, w.server, w.group+"/") {
		objects[object.GetName()] = object
	}
	return objects
}

// wantWhole requires etcd to hold exactly the expected objects and fields.
func (w *widgets) wantWhole() {
	w.t.Helper()
	got := map[string]fields{}
	for name, object := range w.stored() {
		got[name], _ = object.Object["spec"].(fields)
	}
	if diff := cmp.Diff(w.specs, got); diff != "" {
		w.t.Errorf("specs in etcd (-want +got):\n%s", diff)
	}
}

// wantEncoded requires the named objects, or else all, to be stored in version.
func (w *widgets) wantEncoded(version string, names ...string) {
	w.t.Helper()
	for name, object := range w.stored() {
		if got := path.Base(object.GetAPIVersion()); got != version && (len(names) == 0 || slices.Contains(names, name)) {
			w.t.Errorf("%s is stored as %s, want %s", name, got, version)
		}
	}
}

func (w *widgets) live() *definition {
	w.t.Helper()
	return w.server.GetCRD(w.t, "widgets."+w.group)
}

func storageOf(crd *definition) string {
	i := slices.IndexFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Storage })
	return crd.Spec.Versions[i].Name
}

func (w *widgets) wantStorage(storage string, storedVersions ...string) {
	w.t.Helper()
	if live := w.live(); storageOf(live) != storage || !slices.Equal(live.Status.StoredVersions, storedVersions) {
		w.t.Errorf("storage is %s of %v, want %s of %v", storageOf(live), live.Status.StoredVersions, storage, storedVersions)
	}
}

// wantMigrated requires the cluster to have the CRD as given, and its objects
// to be whole, owned, and free of every other version.
func (w *widgets) wantMigrated(crd *definition) {
	w.t.Helper()
	want, storage := crd.DeepCopy(), storageOf(crd)
	apiextensionsv1.SetDefaults_CustomResourceDefinition(want)
	if diff := cmp.Diff(want.Spec, w.live().Spec); diff != "" {
		w.t.Errorf("the CRD (-want +got):\n%s", diff)
	}
	w.wantStorage(storage, storage)
	w.wantEncoded(storage)
	w.wantWhole()
	for name, object := range w.stored() {
		entries := object.GetManagedFields()
		if !slices.ContainsFunc(entries, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == "gitops" }) {
			w.t.Errorf("%s lost its owner: %v", name, entries)
		}
		for _, entry := range entries {
			if !slices.ContainsFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
				return v.Name == path.Base(entry.APIVersion)
			}) {
				w.t.Errorf("%s: the entry of %s still names %s", name, entry.Manager, entry.APIVersion)
			}
		}
	}
}

// unchanged requires that etcd holds the same for a group after act as before.
func unchanged(t *testing.T, server *harness.Server, group string, act func()) {
	t.Helper()
	before := server.EtcdGroup(t, group)
	act()
	if diff := cmp.Diff(before, server.EtcdGroup(t, group)); diff != "" {
		t.Fatalf("etcd changed:\n%s", diff)
	}
}
