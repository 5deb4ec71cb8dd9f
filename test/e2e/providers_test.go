package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// azurePlugin stands in for argocd-k8s-auth. Its token is the content of the federated token's file.
const azurePlugin = `#!/bin/sh
read -r token < "$AZURE_FEDERATED_TOKEN_FILE"
echo '{"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": {"token": "'$token'"}}'`

func TestTheSecretsOfAKSAndThoseWithNoSchemeConnect(t *testing.T) {
	plugins := t.TempDir()
	must(t, os.WriteFile(filepath.Join(plugins, "argocd-k8s-auth"), []byte(azurePlugin), 0o700))
	t.Setenv("PATH", fmt.Sprintf("%s%c%s", plugins, os.PathListSeparator, os.Getenv("PATH")))
	const authority = "https://login.example.com/"
	cluster := spareCluster(t)
	f := newFleet(t, startHub(t, cluster, cluster.Access, discoverAll, "--allow-exec=argocd-k8s-auth",
		"--allow-exec-env=AZURE_FEDERATED_TOKEN_FILE,AZURE_AUTHORITY_HOST="+authority))

	capi, bare, aks := f.unregistered(), f.unregistered(), f.unregistered()
	f.toolsSecret(namespace, capi.name+"-kubeconfig", corev1.SecretTypeOpaque,
		map[string]string{"cluster.x-k8s.io/cluster-name": capi.name}, map[string]string{"value": string(capi.proxy.Kubeconfig())})
	f.argoSecret(namespace, bare.name, strings.TrimPrefix(bare.proxy.Config.Host, "https://"), bare.argoConfig(bare.user.Config.BearerToken))
	config := func(authority string) string {
		text, err := json.Marshal(map[string]any{
			"execProviderConfig": map[string]any{
				"command": "argocd-k8s-auth", "args": []string{"azure"}, "apiVersion": "client.authentication.k8s.io/v1beta1",
				"env": map[string]string{
					"AAD_ENVIRONMENT_NAME": "AzurePublicCloud", "AAD_LOGIN_METHOD": "workloadidentity", "AZURE_CLIENT_ID": "a", "AZURE_TENANT_ID": "b",
					"AZURE_AUTHORITY_HOST": authority, "AZURE_FEDERATED_TOKEN_FILE": harness.TempFile(t, "token", []byte(aks.user.Config.BearerToken)),
				},
			},
			"tlsClientConfig": map[string]any{"insecure": false, "caData": aks.proxy.Config.CAData},
		})
		must(t, err)
		return string(text)
	}
	secret := f.argoSecret(namespace, aks.name, aks.proxy.Config.Host, config("https://other.example.com/"))
	f.eventually(capi.connected(), bare.connected(),
		aks.disconnected(v1alpha1.ReasonUnsafeKubeconfig, "AZURE_AUTHORITY_HOST"), aks.disconnected(v1alpha1.ReasonUnsafeKubeconfig, "--allow-exec-env"))
	f.patch(secret, fmt.Sprintf(`{"stringData":{"config":%q}}`, config(authority)))
	f.eventually(aks.connected())
}

// rancher lets through none but its own users' tokens.
func rancher(own string) harness.Interceptor {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("Authorization") == "Bearer "+own {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = w.Write([]byte(`{"type":"error","status":"401","message":"must authenticate"}`))
	}
}

func TestJoinThroughAProxyThatRefusesItsTokenAsksForTheDirectAddress(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	j := newJoiner(f)
	admin := j.server.NewUser(t, harness.Everything)
	front := harness.NewProxy(t, admin.Access)
	front.Intercept(rancher(admin.Config.BearerToken))
	j.kubeconfig = harness.TempFile(t, "kubeconfig", harness.Kubeconfig(map[string]harness.Access{"hub": f.cluster.Access, "member": front.Access}))

	j.run("direct address with --server", "join", "--server=")
	f.now(j.accountGone(), f.gone(f.cluster, j.secret))

	if notes := j.run("", "join").Stderr; !strings.Contains(notes, "--server-ca") {
		t.Errorf("nothing says that the direct address has another authority: %s", notes)
	}
	j.run("", "join", "--server-ca", harness.TempFile(t, "ca.crt", j.proxy.Config.CAData), "--groups", f.group)
	f.eventually(j.connected())
	if result := harness.Run(t, "join", j.name, "--kubeconfig", j.kubeconfig, "--context=hub", "--add-groups", harness.Group(t)); result.ExitCode != 0 ||
		strings.Contains(result.Stderr, "could not be tried") {
		t.Errorf("adding a group lost the address or its authority: %v", result)
	}

	t.Log("A refusal leaves a member that has joined as it was.")
	token, _ := j.token()
	since := time.Now()
	j.run("direct address with --server", "join", "--server=")
	f.now(f.none(j.server, harness.Filter{User: admin.Name, Since: since, Verbs: []string{"update", "patch", "delete"}}))
	if now, _ := j.token(); now != token {
		t.Error("the Secret was written")
	}

	t.Log("A firewall that lets in only the hub is no refusal.")
	j.proxy.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(w, "denied", http.StatusForbidden)
	})
	if notes := j.run("", "join", "--server-ca", harness.TempFile(t, "ca.crt", j.proxy.Config.CAData)).Stderr; !strings.Contains(notes, "only the hub can reach it") {
		t.Errorf("nothing says that the token was not tried: %s", notes)
	}
	j.run("", "leave")
}

func TestAMigrationGoesOnWhileItsTokenIsRewritten(t *testing.T) {
	t.Parallel()
	cluster, server := spareCluster(t), harness.Shared(t, home)
	f := newFleet(t, startHub(t, cluster, cluster.Access, "--migration-settle=1s"))
	m := f.joinAs(server, server.NewUser(t, harness.ManageCRDs, harness.Rule(f.group, "*", "list", "patch")))
	old := f.widget(harness.WithVersions("v1alpha1"), withColour)
	s := f.publish(old)
	f.eventually(s.ready())
	server.CreateObject(t, old, "a", "{colour: "+private+"}")

	var (
		next           = m.user.NewToken(t)
		swapped, stale atomic.Bool
		abandoned      atomic.Bool
	)
	rewrite := func(r *http.Request) bool {
		return r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/widgets/a")
	}
	hold, arrived, release := harness.Hold(rewrite)
	m.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.Header.Get("Authorization") == "Bearer "+next {
			swapped.Store(true)
		} else if swapped.Load() && harness.IsWrite(r) {
			stale.Store(true)
		}
		hold(w, r, forward)
		if rewrite(r) && r.Context().Err() != nil {
			abandoned.Store(true)
		}
	})
	s.commit("Retire v1alpha1", files(f.widget(withColour)))
	select {
	case <-arrived:
	case <-time.After(time.Minute):
		t.Fatal("no object was rewritten")
	}
	m.setKubeconfig(m.proxy.WithToken(next).Kubeconfig())
	f.eventually(func() error {
		if !swapped.Load() {
			return errors.New("the new token is not in use")
		}
		return nil
	})
	release()
	f.eventually(s.ready(), m.has(f.widget(withColour)))
	if abandoned.Load() || stale.Load() {
		t.Errorf("the rewrite was abandoned: %t; the old token was used again: %t", abandoned.Load(), stale.Load())
	}

	t.Log("A token of another user is found out, and so is one that is no good.")
	m.setKubeconfig(m.proxy.WithToken("no-good").Kubeconfig())
	f.eventually(m.disconnected(v1alpha1.ReasonUnauthorized, ""))
	m.setKubeconfig(m.proxy.WithToken(next).Kubeconfig())
	f.eventually(m.connected())
	m.setKubeconfig(m.proxy.WithToken(server.NewUser(t, harness.Everything).Config.BearerToken).Kubeconfig())
	system := &corev1.Namespace{}
	must(t, server.Client.Get(t.Context(), client.ObjectKey{Name: metav1.NamespaceSystem}, system))
	f.eventually(m.connected(), m.status(func(status v1alpha1.ManagedClusterStatus) error {
		if status.ClusterID != string(system.UID) {
			return fmt.Errorf("the cluster's ID is %s", status.ClusterID)
		}
		return nil
	}))
}

func TestNeitherTheHubNorACommandSendsATokenToAHostThatIsNotListed(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	j := newJoiner(f)
	j.run("", "join", "--label=fleet="+f.name)
	f.eventually(j.connected())
	first, _ := j.token()

	f.patch(j.secret, `{"metadata":{"annotations":{"crdfleet.io/hosts":"localhost"}}}`)
	offered := "'crdfleet.io/hosts=localhost," + strings.TrimPrefix(j.proxy.Config.Host, "https://") + "'"
	f.eventually(j.disconnected(v1alpha1.ReasonUnsafeKubeconfig, offered))
	since := time.Now()
	f.patch(j.secret, fmt.Sprintf(`{"metadata":{"annotations":{%q:null}}}`, renewAfter))
	f.eventually(f.announced(j.name, "RenewalFailed"))
	if result := harness.Run(t, "inventory", "--kubeconfig", f.cluster.KubeconfigFile, "--selector", "fleet="+f.name); !strings.Contains(result.Stdout+result.Stderr, "does not list") {
		t.Errorf("a command does not refuse the host: %v", result)
	}
	j.run(offered, "join")
	f.now(f.none(j.server, harness.Filter{User: j.userName(), Since: since}))

	f.patch(j.secret, fmt.Sprintf(`{"metadata":{"annotations":{"crdfleet.io/hosts":"127.0.0.1",%q:"2020-01-01T00:00:00Z"}}}`, renewAfter))
	f.eventually(j.connected(), func() error {
		if token, _ := j.token(); token == first {
			return errors.New("the token has not been renewed")
		}
		return nil
	})
	j.run("", "leave")
}
