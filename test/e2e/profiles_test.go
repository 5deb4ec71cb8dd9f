package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clientauthv1 "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// profileCRD has what matters of SIG Multicluster's: two versions with a status
// subresource, of which only the older has credentialProviders.
func profileCRD() *apiextensionsv1.CustomResourceDefinition {
	type schema = apiextensionsv1.JSONSchemaProps
	crd := harness.CRD("multicluster.x-k8s.io", "ClusterProfile")
	version := func(name string, lists ...string) apiextensionsv1.CustomResourceDefinitionVersion {
		status := schema{Type: "object", Properties: map[string]schema{}}
		for _, list := range lists {
			status.Properties[list] = schema{Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &schema{Type: "object", XPreserveUnknownFields: new(true)}}}
		}
		return apiextensionsv1.CustomResourceDefinitionVersion{
			Name: name, Served: true, Storage: name == "v1alpha1",
			Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
			Schema:       &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &schema{Type: "object", Properties: map[string]schema{"status": status}}},
		}
	}
	crd.Spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{version("v1alpha1", "accessProviders", "credentialProviders"), version("v1alpha2", "accessProviders")}
	return crd
}

// An inventory is a namespace of profiles, and a plugin that has a token for each of
// their members. The plugin writes down what it is told.
type inventory struct{ namespace, dir, providers string }

func newInventory(t *testing.T, cluster *harness.Server) inventory {
	i := inventory{namespace: harness.Name(t), dir: t.TempDir()}
	must(t, cluster.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: i.namespace}}))
	plugin := filepath.Join(i.dir, "tokens")
	must(t, os.WriteFile(plugin, []byte(`#!/bin/sh
printf %s "$KUBERNETES_EXEC_INFO" >"$1/$MEMBER.told"
printf '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"%s"}}' "$(cat "$1/$MEMBER")"
`), 0o700))
	i.providers = fmt.Sprintf(`{"providers":[{"execConfig":{"apiVersion":"client.authentication.k8s.io/v1","args":[%q],"command":%q,"provideClusterInfo":true},`+
		`"name":"tokens","profileSourcedEnvVarsPolicy":"Replace"}]}`, i.dir, plugin)
	return i
}

// publish makes a member's profile, which offers access in one of its two lists.
func (i inventory) publish(m *member, list, proxyURL string) *unstructured.Unstructured {
	must(m.t, os.WriteFile(filepath.Join(i.dir, m.name), []byte(m.user.Config.BearerToken), 0o600))
	profile := &unstructured.Unstructured{}
	profile.SetAPIVersion("multicluster.x-k8s.io/v1alpha1")
	profile.SetKind("ClusterProfile")
	profile.SetNamespace(i.namespace)
	profile.SetName(m.name)
	profile.SetLabels(map[string]string{"fleet": m.fleet.name})
	must(m.t, m.cluster.Client.Create(m.t.Context(), profile))
	m.offer(profile, list, proxyURL)
	return profile
}

func (m *member) offer(profile *unstructured.Unstructured, list, proxyURL string) {
	must(m.t, m.cluster.Client.Status().Patch(m.t.Context(), profile, merge(fmt.Sprintf(`{"status":{%q:[{"name":"unknown"},{"name":"tokens","cluster":{
		"server":%q,"certificate-authority-data":%q,"proxy-url":%q,"extensions":[
			{"name":"client.authentication.k8s.io/exec","extension":{"clusterName":%[5]q}},
			{"name":"clusterprofiles.multicluster.x-k8s.io/exec/additional-envs","extension":{"MEMBER":%[5]q}}]}}]}}`,
		list, m.proxy.Config.Host, base64.StdEncoding.EncodeToString(m.proxy.Config.CAData), proxyURL, m.name))))
}

func TestClusterProfilesRegisterClusters(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	inv, door := newInventory(t, cluster), harness.NewProxy(t, cluster.Access)
	access := []string{"--secret-namespaces=" + inv.namespace, "--allow-exec=tokens", "--clusterprofile-provider-file=" + harness.TempFile(t, "providers.json", []byte(inv.providers))}
	flags := append([]string{"--discover=cluster-profile", "--values=" + harness.TempFile(t, "values.yaml", []byte("clusterProfile: "+inv.providers))}, access...)
	f := newFleet(t, startHub(t, cluster, door.Access, flags...))
	deployment := &appsv1.Deployment{}
	must(t, cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "crdfleet-hub"}, deployment))
	if mounted := deployment.Spec.Template.Annotations["crdfleet.io/clusterprofile-providers"]; mounted != inv.providers {
		t.Errorf("the chart mounts %s, want %s", mounted, inv.providers)
	}

	// The hub runs before the CRD is there.
	current, older, byHand := f.unregistered(), f.unregistered(), &member{fleet: f, name: harness.Name(t)}
	written := byHand.object()
	written.Spec.ProfileRef = v1alpha1.ProfileReference{Namespace: inv.namespace, Name: "missing"}
	both := written.DeepCopy()
	both.Spec.SecretRef.Name = "too"
	if err := cluster.Client.Create(t.Context(), both, client.DryRunAll); err == nil || !strings.Contains(err.Error(), "exactly one of") {
		t.Errorf("want a profile and a Secret to exclude each other, have %v", err)
	}
	f.create(written)
	f.eventually(byHand.disconnected(v1alpha1.ReasonProfileUnavailable, "serves neither"))
	crd := cluster.CreateCRD(t, profileCRD())
	proxyURL, cut := current.tunnel()
	profile, olderProfile := inv.publish(current, "accessProviders", proxyURL), inv.publish(older, "credentialProviders", "")
	f.eventually(current.connected(), older.connected(), current.labelled("fleet", f.name), byHand.disconnected(v1alpha1.ReasonProfileUnavailable, "does not exist"))

	var told clientauthv1.ExecCredential
	raw, err := os.ReadFile(filepath.Join(inv.dir, current.name+".told"))
	must(t, err)
	must(t, json.Unmarshal(raw, &told))
	if got := told.Spec.Cluster; got == nil || got.Server != current.proxy.Config.Host || got.ProxyURL != proxyURL || !strings.Contains(string(got.Config.Raw), current.name) {
		t.Errorf("the plugin was told %s", raw)
	}

	plan := []string{"plan", "--kubeconfig", cluster.KubeconfigFile, "--selector", "fleet=" + f.name, "-o", "json", "-f", harness.TempFile(t, "crds.yaml", harness.YAML(f.widget()))}
	if result := harness.Run(t, append(plan, access...)...); result.ExitCode != 0 || strings.Count(result.Stdout, `"create"`) != 2 {
		t.Errorf("want a plan for two clusters, have %v", result)
	}
	if result := harness.Run(t, append(plan, access[0])...); result.ExitCode == 0 || !strings.Contains(result.String(), older.name) || !strings.Contains(result.String(), "--clusterprofile-provider-file") {
		t.Errorf("want the members and the missing flag named, have %v", result)
	}

	// All goes through the tunnel, until the profile says otherwise.
	cut()
	f.eventually(current.disconnected(v1alpha1.ReasonUnreachable, ""))
	current.offer(profile, "accessProviders", "")
	f.eventually(current.connected())

	// A Secret waits for the name, and gets it when the profile goes.
	secret := f.toolsSecret(namespace, older.name, corev1.SecretTypeOpaque, map[string]string{v1alpha1.LabelCluster: "true"}, map[string]string{"kubeconfig": string(older.proxy.Kubeconfig())})
	f.eventually(older.uses(&corev1.Secret{}, namespace+"/"+secret.Name), f.announced(older.name, "NameTaken"))
	f.delete(olderProfile)
	f.eventually(older.uses(secret, ""), older.connected())

	// A profile that is forbidden, or not served, is not gone.
	since := time.Now()
	serve := func(older, newer bool) {
		must(t, cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(crd), crd))
		crd.Spec.Versions[0].Served, crd.Spec.Versions[1].Served = older, newer
		must(t, cluster.Client.Update(t.Context(), crd))
	}
	must(t, f.Stop())
	door.Intercept(harness.Fail(harness.On("", "/apis/multicluster.x-k8s.io/"), http.StatusForbidden))
	f.hub = startHub(t, cluster, door.Access, flags...)
	f.eventually(current.disconnected(v1alpha1.ReasonProfileUnavailable, ""))
	serve(false, false)
	f.eventually(func() error {
		if cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(profile), profile.DeepCopy()) == nil {
			return fmt.Errorf("%s is still served", crd.Name)
		}
		return nil
	})
	door.Intercept(nil)
	f.patch(current.object(), `{"metadata":{"labels":{"by":"hand"}}}`)
	f.consistently(current.labelled("fleet", f.name))

	serve(false, true)
	profile.SetAPIVersion("multicluster.x-k8s.io/v1alpha2")
	f.eventually(func() error {
		return cluster.Client.Patch(t.Context(), profile, merge(`{"metadata":{"labels":{"fleet":null,"seen":"again"}}}`))
	})
	f.eventually(current.connected(), current.labelled("seen", "again"), current.labelled("fleet", ""), current.labelled("by", "hand"))
	f.now(f.none(cluster, harness.Filter{Resource: "managedclusters", Name: current.name, Verbs: []string{"delete"}, Since: since}))
	f.delete(profile)
	f.eventually(f.gone(cluster, current.object()))
	cluster.DeleteCRD(t, crd.Name)
}
