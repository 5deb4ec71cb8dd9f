package install

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestHelmInstallsAnAgentBesideAHub(t *testing.T) {
	t.Parallel()
	c, ctx := newCluster(t), t.Context()
	wantText(t, c.crdfleet(1, "install", "--image", image, "--set", "agent.cluster=edge").Stderr, "crdfleet join --agent")
	c.crdfleet(0, "install", "--image", image)
	c.startHub(c.pod("crdfleet-hub"))

	notes := succeed(t, c.helm("install", "edge", inRepository(t, "deploy/chart"), "--set", "image="+image+",agent.cluster=edge,agent.groups={example.com}"))
	wantText(t, notes, "crdfleet join edge --context HUB --agent --print-secret")
	c.crdfleet(0, "install", "--image", image) // It neither minds the agent nor prunes it.
	pod := c.pod("crdfleet-agent-edge")
	c.admit(pod)

	secret := &corev1.Secret{}
	must(t, yaml.UnmarshalStrict([]byte(c.crdfleet(0, "join", "edge", "--agent", "--print-secret").Stdout), secret))
	if secret.Namespace = namespace; secret.Name != pod.Volumes[0].Secret.SecretName {
		t.Fatalf("the pod does not mount Secret %s", secret.Name)
	}
	delete(secret.Annotations, "crdfleet.io/renew-after")
	must(t, c.Client.Create(ctx, secret))
	hub, err := clientcmd.RESTConfigFromKubeConfig(secret.Data["kubeconfig"])
	must(t, err)
	harness.NewAgent(t, harness.Access{Config: hub}, c.accessOf(pod), pod.Containers[0].Args[1:]...)
	harness.Eventually(t, func() error {
		edge := &v1alpha1.ManagedCluster{}
		must(t, c.Client.Get(ctx, client.ObjectKey{Name: "edge"}, edge))
		must(t, c.Client.Get(ctx, client.ObjectKeyFromObject(secret), secret))
		if !meta.IsStatusConditionTrue(edge.Status.Conditions, v1alpha1.ConditionConnected) || secret.Annotations["crdfleet.io/renew-after"] == "" {
			return fmt.Errorf("not connected with a renewed token: %+v, %v", edge.Status, secret.Annotations)
		}
		return nil
	})

	succeed(t, c.helm("uninstall", "edge"))
	c.wantGone(&appsv1.Deployment{}, namespace, "crdfleet-agent-edge")
	c.pod("crdfleet-hub")

	t.Log("What --dry-run prints can be applied as it is, and has no credential.")
	var kinds []string
	for _, document := range strings.Split(run(t, 0, "join", "gitops", "--agent", "--image", image, "--dry-run").Stdout, "\n---\n")[1:] {
		object := &unstructured.Unstructured{}
		must(t, yaml.Unmarshal([]byte(document), &object.Object))
		must(t, c.Client.Create(ctx, object, client.FieldValidation(metav1.FieldValidationStrict)))
		kinds = append(kinds, object.GetKind())
	}
	wantText(t, strings.Join(kinds, " "), "Namespace ServiceAccount ClusterRole ClusterRoleBinding Role RoleBinding Role RoleBinding Deployment ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding")
}
