package join

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

func TestAnAgentHasTheSameRightsOnItsMemberAsTheHubWould(t *testing.T) {
	for _, rights := range []Rights{{}, {Groups: []string{"b.example.com", "gateway.networking.k8s.io", "b.example.com"}, Delete: true}} {
		objects, err := AgentObjects(t.Context(), "edge", "crdfleet:test", rights)
		if err != nil {
			t.Fatal(err)
		}
		var role rbacv1.ClusterRole
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(objects[1].(*unstructured.Unstructured).Object, &role); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(rights.rules(), role.Rules); diff != "" {
			t.Errorf("the rules for %+v (-direct +chart):\n%s", rights, diff)
		}
	}
}

func TestTheChartRefusesTheGroupsThatJoinRefuses(t *testing.T) {
	groups := map[string]bool{"*": true, groupCRDs: true, "apiregistration.k8s.io": true}
	for _, version := range scheme.Scheme.PrioritizedVersionsAllGroups() {
		groups[version.Group] = true
	}
	for group := range groups {
		if _, err := AgentObjects(t.Context(), "edge", "crdfleet:test", Rights{Groups: []string{group}}); err == nil {
			t.Errorf("the chart grants rights on %q", group)
		}
	}
}
