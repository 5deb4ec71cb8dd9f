package migration_test

import (
	"fmt"
	"net/http"
	"path"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/test/harness"
)

// actAs has crdfleet connect as a new user from now on.
func (w *widgets) actAs(rules ...rbacv1.PolicyRule) *harness.User {
	w.t.Helper()
	user := w.server.NewUser(w.t, rules...)
	w.proxy = harness.NewProxy(w.t, user.Access)
	w.kubeconfig = harness.TempFile(w.t, "kubeconfig", w.proxy.Kubeconfig())
	return user
}

// joinedRights are those of a member that the first release joined. It may
// neither watch objects nor list admission webhooks.
func (w *widgets) joinedRights() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		harness.Rule("apiextensions.k8s.io", "customresourcedefinitions", "get", "list", "watch", "create", "update", "patch"),
		harness.Rule("apiextensions.k8s.io", "customresourcedefinitions/status", "update"),
		harness.Rule(w.group, "*", "list", "patch"),
	}
}

// also is the flag that adds a CRD to the set.
func (w *widgets) also(crd *definition) string {
	return "-f=" + harness.TempFile(w.t, "also.yaml", harness.YAML(crd))
}

func isCRDWrite(r *http.Request) bool {
	return harness.IsWrite(r) && harness.On("", "/customresourcedefinitions")(r)
}

// edit changes the live CRD as another manager.
func (w *widgets) edit(manager string, change func(*definition)) {
	w.t.Helper()
	must(w.t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live := w.live()
		change(live)
		return w.server.Client.Update(w.t.Context(), live, client.FieldOwner(manager))
	}))
}

// awaitShown waits until a read through v1alpha1 shows an object with this value.
func (w *widgets) awaitShown(name, field string, want any) {
	w.t.Helper()
	harness.Eventually(w.t, func() error {
		object, err := resource(w.server, w.object("v1alpha1", name)).Get(w.t.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if got := object.Object["spec"].(fields)[field]; got != want {
			return fmt.Errorf("%s shows the %s %v, want %v", name, field, got, want)
		}
		return nil
	})
}

// awaitStorage labels an object until the server stores it as the live CRD says.
func (w *widgets) awaitStorage(name string) {
	w.t.Helper()
	storage := storageOf(w.live())
	harness.Eventually(w.t, func() error {
		if err := w.patch(w.server, "probe", storage, name, `{"metadata":{"labels":{"probe":"`+harness.Name(w.t)+`"}}}`); err != nil {
			return err
		}
		if got := path.Base(w.stored()[name].GetAPIVersion()); got != storage {
			return fmt.Errorf("the server still stores %s", got)
		}
		return nil
	})
}

// wantListed requires a list through each version to return every object.
func (w *widgets) wantListed(versions ...string) {
	w.t.Helper()
	for _, version := range versions {
		harness.Eventually(w.t, func() error {
			list, err := resource(w.server, w.object(version, "")).List(w.t.Context(), metav1.ListOptions{})
			if err == nil && len(list.Items) != len(w.specs) {
				err = fmt.Errorf("%s lists %d objects, want %d", version, len(list.Items), len(w.specs))
			}
			return err
		})
	}
}

// wantServed requires these versions, given in order of name, and no other to be served.
func (w *widgets) wantServed(want ...string) {
	w.t.Helper()
	var got []string
	for _, version := range w.live().Spec.Versions {
		if version.Served {
			got = append(got, version.Name)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		w.t.Fatalf("%v are served, want %v", got, want)
	}
}

// wantStoring is wantStorage where storedVersions may or may not have grown.
func (w *widgets) wantStoring(want string) {
	w.t.Helper()
	if got := storageOf(w.live()); got != want {
		w.t.Errorf("storage is %s, want %s", got, want)
	}
}
