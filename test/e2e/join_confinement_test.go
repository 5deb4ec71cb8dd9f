package e2e

import (
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestAnAgentsTokenReachesOnlyWhatIsItsOwn(t *testing.T) {
	t.Parallel()
	f, ctx := newFleet(t, sharedHub(t)), t.Context()
	own, other := newJoiner(f), newJoiner(f)
	other.command("", "join", "--agent", "--print-secret")
	var printed corev1.Secret
	must(t, yaml.UnmarshalStrict([]byte(own.command("", "join", "--agent", "--print-secret").Stdout), &printed))
	cfg, err := clientcmd.RESTConfigFromKubeConfig(printed.Data["kubeconfig"])
	must(t, err)
	cfg.QPS = -1
	agent, err := client.New(cfg, client.Options{Scheme: f.cluster.Client.Scheme()})
	must(t, err)

	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: harness.Name(t)}}
	revision := &corev1.ConfigMap{ObjectMeta: secret.ObjectMeta}
	f.create(secret)
	f.create(revision)
	set := &v1alpha1.CRDSet{ObjectMeta: metav1.ObjectMeta{Name: f.publish(f.widget()).name}}
	get := func(o client.Object) error { return agent.Get(ctx, client.ObjectKeyFromObject(o), o) }
	assignment := func(j *joiner) client.Object {
		return &v1alpha1.Assignment{ObjectMeta: metav1.ObjectMeta{Name: j.name}}
	}
	lease := func(j *joiner) client.Object {
		return &coordinationv1.Lease{ObjectMeta: j.agentMeta("crdfleet-agent-")}
	}
	renew := func(l client.Object) error {
		patch := `{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: ` + l.GetName() + `}, spec: {holderIdentity: agent}}`
		return agent.Patch(ctx, l, client.RawPatch(types.ApplyPatchType, []byte(patch)), client.FieldOwner("agent"))
	}
	token := func(name string) error {
		return agent.SubResource("token").Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}, &authenticationv1.TokenRequest{})
	}
	label, report := merge(`{"metadata":{"labels":{"env":"prod"}}}`), merge(`{"status":{"report":"{}"}}`)

	// A refusal proves something only once the rights are in force.
	f.eventually(func() error { return get(assignment(own)) }, func() error { return renew(lease(own)) })
	must(t, agent.Status().Patch(ctx, assignment(own), report))
	must(t, get(revision))
	must(t, token("crdfleet.uplink."+own.name))
	f.create(lease(other))

	for what, err := range map[string]error{
		"read a Secret":                 get(secret),
		"list Secrets":                  agent.List(ctx, &corev1.SecretList{}, client.InNamespace(namespace)),
		"read a set":                    get(set),
		"list sets":                     agent.List(ctx, &v1alpha1.CRDSetList{}),
		"change a revision":             agent.Patch(ctx, revision, label),
		"list ConfigMaps":               agent.List(ctx, &corev1.ConfigMapList{}, client.InNamespace(namespace)),
		"label its ManagedCluster":      agent.Patch(ctx, own.object(), label),
		"write that cluster's status":   agent.Status().Patch(ctx, own.object(), merge(`{"status":{"clusterID":"x"}}`)),
		"delete its ManagedCluster":     agent.Delete(ctx, own.object()),
		"change its work":               agent.Patch(ctx, assignment(own), merge(`{"spec":{"work":"mine"}}`)),
		"delete its Assignment":         agent.Delete(ctx, assignment(own)),
		"read another's ManagedCluster": get(other.object()),
		"list Assignments":              agent.List(ctx, &v1alpha1.AssignmentList{}),
		"read another's Assignment":     get(assignment(other)),
		"change another's Assignment":   agent.Patch(ctx, assignment(other), label),
		"report for another":            agent.Status().Patch(ctx, assignment(other), report),
		"read another's Lease":          get(lease(other)),
		"renew another's Lease":         renew(lease(other)),
		"delete another's Lease":        agent.Delete(ctx, lease(other)),
		"create a Lease of any name":    agent.Create(ctx, &coordinationv1.Lease{ObjectMeta: own.agentMeta("free-")}),
		"get another's token":           token("crdfleet.uplink." + other.name),
		"get the hub's token":           token(account),
	} {
		if !apierrors.IsForbidden(err) {
			t.Errorf("an agent may %s: %v", what, err)
		}
	}
	// The right to the status is no way to the spec.
	smuggled := &v1alpha1.Assignment{ObjectMeta: metav1.ObjectMeta{Name: own.name}}
	must(t, agent.Status().Patch(ctx, smuggled, merge(`{"spec":{"work":"mine"},"metadata":{"labels":{"env":"prod"}}}`)))
	if smuggled.Spec.Work == "mine" || smuggled.Labels["env"] != "" {
		t.Errorf("an agent changed its Assignment through the status: %+v", smuggled)
	}

	own.command("--hub-only", "leave")
	own.command("", "leave", "--hub-only")
	f.delete(other.object())
	other.command("", "leave")
	f.eventually(own.agentGone(), other.agentGone(), f.gone(f.cluster, own.object()))
}
