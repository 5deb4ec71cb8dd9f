package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

const (
	discoverAll     = "--discover=argocd,cluster-api,multicluster-runtime"
	rivalAnnotation = "crdfleet.io/also-claimed-by"
)

func (f *fleet) toolsSecret(in, name string, kind corev1.SecretType, labels, data map[string]string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: in, Name: name, Labels: labels}, Type: kind, StringData: data}
	f.create(secret)
	return secret
}

func (f *fleet) argoSecret(in, name, server, config string) *corev1.Secret {
	labels := map[string]string{"argocd.argoproj.io/secret-type": "cluster", "app.kubernetes.io/instance": "clusters", "fleet": f.name}
	return f.toolsSecret(in, harness.Name(f.t), corev1.SecretTypeOpaque, labels, map[string]string{"name": name, "server": server, "config": config})
}

func (m *member) argoConfig(token string) string {
	config, err := json.Marshal(map[string]any{"bearerToken": token, "tlsClientConfig": map[string][]byte{"caData": m.proxy.Config.CAData}})
	must(m.t, err)
	return string(config)
}

func (m *member) uses(secret *corev1.Secret, rivals string) check {
	return inspect(m.fleet, m.cluster, m.object(), func(cluster *v1alpha1.ManagedCluster) error {
		if cluster.Spec.SecretRef.Name != secret.Name || cluster.Annotations[rivalAnnotation] != rivals {
			return fmt.Errorf("want Secret %s and rivals %q, have %+v and %v", secret.Name, rivals, cluster.Spec, cluster.Annotations)
		}
		return nil
	})
}

func TestOtherToolsSecretsRegisterClusters(t *testing.T) {
	t.Parallel()
	cluster, tools := spareCluster(t), harness.Name(t)
	must(t, cluster.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: tools}}))
	kind := harness.CRD("cluster.x-k8s.io", "Cluster")
	must(t, client.IgnoreAlreadyExists(cluster.Client.Create(t.Context(), kind)))
	cluster.WaitEstablished(t, kind.Name)
	f := newFleet(t, startHub(t, cluster, cluster.Access, discoverAll, "--secret-namespaces", tools))

	argo, capi, runtime := f.unregistered(), f.unregistered(), f.unregistered()
	argo.secret = f.argoSecret(tools, strings.ToUpper(strings.ReplaceAll(argo.name, "-", "_")), argo.proxy.Config.Host, argo.argoConfig("stale"))
	ofCAPI := map[string]string{"cluster.x-k8s.io/cluster-name": capi.name}
	authority := f.toolsSecret(tools, capi.name+"-ca", "cluster.x-k8s.io/secret", ofCAPI, map[string]string{"tls.crt": "x"})
	capi.secret = f.toolsSecret(tools, capi.name+"-kubeconfig", authority.Type, ofCAPI, map[string]string{"value": string(capi.proxy.Kubeconfig())})
	runtime.secret = f.toolsSecret(tools, runtime.name, corev1.SecretTypeOpaque,
		map[string]string{"sigs.k8s.io/multicluster-runtime-kubeconfig": "true", "fleet": f.name}, map[string]string{"kubeconfig": string(runtime.proxy.Kubeconfig())})
	inCluster, eks := &member{fleet: f, name: harness.Name(t)}, &member{fleet: f, name: harness.Name(t)}
	inCluster.secret = f.argoSecret(tools, inCluster.name, cluster.Config.Host, `{"tlsClientConfig": {"insecure": false}}`)
	eks.secret = f.argoSecret(tools, eks.name, cluster.Config.Host, `{"awsAuthConfig": {"clusterName": "eks"}}`)
	created := time.Now()

	f.eventually(capi.connected(), capi.uses(capi.secret, ""), runtime.connected(),
		argo.disconnected(v1alpha1.ReasonUnauthorized, ""), argo.labelled("fleet", f.name), argo.labelled("app.kubernetes.io/instance", ""),
		inCluster.disconnected(v1alpha1.ReasonUnsafeKubeconfig, "no credentials"), eks.disconnected(v1alpha1.ReasonUnsafeKubeconfig, "--allow-exec"))
	f.now(f.gone(cluster, (&member{name: authority.Name}).object()),
		f.none(cluster, harness.Filter{Resource: "secrets", Namespace: tools, Verbs: harness.Writes, Since: created}))

	argo.secret.StringData = map[string]string{"config": argo.argoConfig(argo.user.Config.BearerToken)}
	must(t, cluster.Client.Update(t.Context(), argo.secret))
	object := &unstructured.Unstructured{}
	object.SetAPIVersion("cluster.x-k8s.io/v1")
	object.SetKind("Cluster")
	object.SetNamespace(tools)
	object.SetName(capi.name)
	object.SetLabels(map[string]string{"fleet": f.name})
	f.create(object)
	f.delete(inCluster.secret)
	f.delete(eks.secret)
	f.eventually(argo.connected(), capi.labelled("fleet", f.name), f.gone(cluster, inCluster.object()), f.gone(cluster, eks.object()))

	plan := harness.Run(t, "plan", "--kubeconfig", cluster.KubeconfigFile, "--selector", "fleet="+f.name, "--secret-namespaces", tools,
		"-o", "json", "-f", harness.TempFile(t, "crds.yaml", harness.YAML(f.widget())))
	if plan.ExitCode != 0 || strings.Count(plan.Stdout, `"create"`) != 3 {
		t.Errorf("want a plan for three clusters, have %v", plan)
	}

	f.patch(object, `{"metadata":{"labels":{"fleet":null}}}`)
	f.patch(runtime.secret, `{"metadata":{"labels":null}}`)
	f.eventually(capi.labelled("fleet", ""), f.gone(cluster, runtime.object()))
}

func TestADiscoveredClusterKeepsItsNameUntilItsSecretGoes(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	door := harness.NewProxy(t, cluster.Access)
	f := newFleet(t, startHub(t, cluster, door.Access, discoverAll))
	restart := func(flags ...string) {
		must(t, f.Stop())
		f.hub = startHub(t, cluster, door.Access, flags...)
	}
	m := f.unregistered()
	config := m.argoConfig(m.user.Config.BearerToken)
	// The rival is the older Secret, so only having claimed the name first protects the holder.
	rival := f.argoSecret(namespace, harness.Name(t), m.proxy.Config.Host, config)
	holder := f.argoSecret(namespace, m.name, m.proxy.Config.Host, config)
	f.eventually(m.uses(holder, ""))
	f.patch(rival, fmt.Sprintf(`{"stringData":{"name":%q}}`, m.name))
	contested := m.uses(holder, namespace+"/"+rival.Name)
	f.eventually(contested, f.announced(m.name, "NameTaken"), f.announced(rival.Name, "NameTaken"))

	// A hub that cannot read Secrets must not take them for gone.
	door.Intercept(harness.Fail(harness.On("", "/secrets"), http.StatusForbidden))
	since := time.Now()
	restart(discoverAll)
	f.eventually(m.disconnected(v1alpha1.ReasonSecretUnavailable, ""), contested)
	door.Intercept(nil)
	f.patch(holder, `{"metadata":{"labels":{"seen":"again"}}}`)
	f.eventually(m.labelled("seen", "again"), m.connected(), contested)
	f.now(f.none(cluster, harness.Filter{Resource: "managedclusters", Name: m.name, Verbs: []string{"delete"}, Since: since}))

	f.delete(holder)
	f.eventually(m.uses(rival, ""))

	restart()
	f.patch(rival, `{"metadata":{"labels":{"seen":"undiscovered"}}}`)
	f.eventually(m.labelled("seen", "undiscovered"), m.connected())
	f.delete(rival)
	f.eventually(f.gone(cluster, m.object()))
}
