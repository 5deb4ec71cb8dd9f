package ui_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestAnElectedHubIsSeenWithRightsInItsNamespaceAlone(t *testing.T) {
	home := hubCluster(t, 0)
	meta := metav1.ObjectMeta{Namespace: "elsewhere", Name: "leases"}
	user := home.NewUser(t, harness.Rule(v1alpha1.GroupVersion.Group, "*", "list"))
	for _, object := range []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: meta.Namespace}},
		&rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{harness.Rule("coordination.k8s.io", "leases", "list")}},
		&rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user.Name}}},
	} {
		must(t, home.Client.Create(t.Context(), object))
	}
	kubeconfig := harness.TempFile(t, "kubeconfig", user.Kubeconfig())
	reports := func(state, namespace string) {
		t.Helper()
		harness.Eventually(t, func() error {
			if result := harness.Run(t, "status", "-o", "json", "--kubeconfig", kubeconfig, "-n", namespace); !strings.Contains(result.Stdout, `"hub": {`+"\n"+`    "state": "`+state) {
				return fmt.Errorf("want the hub %s, got %v", state, result)
			}
			return nil
		})
	}

	reports("Unknown", meta.Namespace) // It may run in any other.
	hub := harness.NewHub(t, home.Access, "--leader-elect", "--namespace", meta.Namespace)
	reports("Running", meta.Namespace)
	reports("Unknown", hubNamespace)
	must(t, hub.Stop())
	reports("Stopped", meta.Namespace)
}
