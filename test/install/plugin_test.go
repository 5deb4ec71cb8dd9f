package install

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// tokenMaker is a credential plugin. Like a cloud's, it finds its identity in the
// hub's environment.
const tokenMaker = `#!/bin/sh
printf '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}' "$MEMBER_TOKEN"
`

func TestAHubReachesAMemberThroughAnAllowedPluginAndIsUninstalled(t *testing.T) {
	c := newCluster(t)
	user := c.NewUser(t, harness.Everything)
	plugins := t.TempDir()
	must(t, os.WriteFile(filepath.Join(plugins, "token-maker"), []byte(tokenMaker), 0o700))
	t.Setenv("PATH", fmt.Sprintf("%s%c%s", plugins, os.PathListSeparator, os.Getenv("PATH")))
	t.Setenv("MEMBER_TOKEN", user.Config.BearerToken)

	config, err := clientcmd.Load(user.Kubeconfig())
	must(t, err)
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", Command: "token-maker", InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		Env: []clientcmdapi.ExecEnvVar{{Name: "TOKEN_HOST", Value: "https://login.example.com/"}},
	}}
	kubeconfig, err := clientcmd.Write(*config)
	must(t, err)

	c.crdfleet(0, "install", "--image", image, "--set", "allowExec={token-maker}", "--set", "allowExecEnv={TOKEN_HOST=https://login.example.com/}")
	hub := c.startHub(c.pod("crdfleet-hub"))
	delivered := c.deliver(user, kubeconfig)
	wantText(t, c.crdfleet(1, "uninstall", "--finalizers-only", "--timeout=2s").Stderr, "still holds Lease")

	t.Log("The hub is found in its namespace, whichever the command is given.")
	finalizersOnly := []string{"uninstall", "--finalizers-only", "--timeout=2s", "--kubeconfig"}
	wantText(t, run(t, 1, append(finalizersOnly, c.KubeconfigFile)...).Stderr, "still holds Lease "+namespace+"/")
	wantText(t, run(t, 1, append(finalizersOnly, c.KubeconfigFile, "--namespace=default")...).Stderr, "still holds Lease "+namespace+"/")
	narrow := c.NewUser(t, harness.Rule(v1alpha1.GroupVersion.Group, "crdsets", "list", "patch"))
	wantText(t, run(t, 1, append(finalizersOnly, harness.TempFile(t, "kubeconfig", narrow.Kubeconfig()))...).Stderr, "--namespace")
	must(t, c.Client.Get(t.Context(), client.ObjectKeyFromObject(delivered.set), delivered.set))
	if len(delivered.set.Finalizers) == 0 {
		t.Fatal("the finalizer was taken off under a running hub")
	}

	t.Log("A set that is deleted while no hub runs waits for the uninstall, and no longer.")
	must(t, hub.Stop())
	must(t, c.Client.Delete(t.Context(), delivered.set))
	c.crdfleet(0, "uninstall")
	c.wantGone(&appsv1.Deployment{}, namespace, "crdfleet-hub")
	c.wantGone(&rbacv1.ClusterRoleBinding{}, "", "crdfleet:hub")
	delivered.wantAbandoned()
}
