package e2e

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func withStatusSubresource(crd *apiextensionsv1.CustomResourceDefinition) {
	crd.Spec.Versions[0].Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
}

func deployment(name string) *appsv1.Deployment {
	pods := map[string]string{"app": name}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: pods},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: pods},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "controller", Image: "controller:1"}}},
			},
		},
	}
}

// reportRollout stands in for the controller manager, which does not run here. One of the pods is new.
func reportRollout(t *testing.T, server *harness.Server, controller *appsv1.Deployment, pods int32) {
	t.Helper()
	controller.Status = appsv1.DeploymentStatus{
		ObservedGeneration: controller.Generation, Replicas: pods, UpdatedReplicas: 1, ReadyReplicas: pods, AvailableReplicas: pods,
	}
	must(t, server.Client.Status().Update(t.Context(), controller))
}

func TestStatusIsEnabledOnceTheNewControllerHasRolledOut(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	server := harness.Shared(t, west)
	m := f.joinAs(server, server.NewUser(t, harness.ManageCRDs, harness.Rule(f.group, "*", "list"), harness.Rule("apps", "deployments", "get")))

	controller := deployment(f.name)
	must(t, server.Client.Create(t.Context(), controller))
	reportRollout(t, server, controller, 1)

	s := f.publishWith(fmt.Sprintf(`"statusGate":{"kind":"Deployment","namespace":"default","name":%q,"matchLabels":{"version":"2"}}`, f.name), f.widget())
	f.eventually(s.ready())
	widget, gadget := f.widget(withColour, withStatusSubresource), harness.CRD(f.group, "Gadget", withStatusSubresource)
	s.commit("Release 2", files(widget, gadget))
	held := all([]check{
		m.has(f.widget(withColour)), m.has(gadget), m.in(s, v1alpha1.StateHeld), m.stuck(s, "default/"+controller.Name),
		s.counts(v1alpha1.ClusterCounts{Total: 1, Established: 1, Held: 1}), s.notReady(string(v1alpha1.StateHeld)),
		s.established(),
	})
	f.eventually(held)

	must(t, server.Client.Patch(t.Context(), controller, merge(`{"metadata":{"labels":{"version":"2"}},"spec":{"template":{"metadata":{"labels":{"version":"2"}}}}}`)))
	reportRollout(t, server, controller, 2) // An old pod is still running.
	f.eventually(m.stuck(s, "roll"))
	f.consistently(held)

	reportRollout(t, server, controller, 1)
	f.eventually(m.has(widget), s.ready())
}
