package install

import (
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/test/harness"
)

const kustomization = `resources: [install.yaml]
images: [{name: BUILD-AND-SET-YOUR-IMAGE, newName: registry.example.com/crdfleet, newTag: test}]
`

func TestThePlainFileInstallsThroughKustomize(t *testing.T) {
	t.Parallel()
	server, folder := harness.New(t, harness.Options{}), t.TempDir()
	plain, err := os.ReadFile(inRepository(t, "deploy/install.yaml"))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(folder, "install.yaml"), plain, 0o600))
	must(t, os.WriteFile(filepath.Join(folder, "kustomization.yaml"), []byte(kustomization), 0o600))
	succeed(t, kubectl(t, "create", "namespace", "crdfleet-system", "--kubeconfig", server.KubeconfigFile, "--cache-dir", t.TempDir()))
	applied := succeed(t, kubectl(t, "apply", "--kubeconfig", server.KubeconfigFile, "--cache-dir", t.TempDir(), "-k", folder,
		"-o", "jsonpath={..containers[*].image}"))
	if applied != image {
		t.Errorf("want the image %s and no warning, got %s", image, applied)
	}
	wantText(t, run(t, 0, "uninstall", "--kubeconfig", server.KubeconfigFile).Stderr, "Deleted Deployment crdfleet-system/crdfleet-hub")
}

func TestDeletingThePlainFileLeavesTheSecrets(t *testing.T) {
	t.Parallel()
	server := harness.New(t, harness.Options{})
	own := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "crdfleet-system"}}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: own.Name, Name: "member"}}
	must(t, server.Client.Create(t.Context(), own))
	must(t, server.Client.Create(t.Context(), secret))
	printed := harness.TempFile(t, "hub.yaml", []byte(run(t, 0, "install", "--dry-run", "--image", image).Stdout))
	for _, from := range []string{"--filename=" + inRepository(t, "deploy/install.yaml"), "--kustomize=" + inRepository(t, "deploy"), "--filename=" + printed} {
		flags := []string{from, "--kubeconfig", server.KubeconfigFile, "--cache-dir", t.TempDir()}
		succeed(t, kubectl(t, append([]string{"apply"}, flags...)...))
		wantText(t, succeed(t, kubectl(t, append([]string{"delete", "--wait=false"}, flags...)...)), `"crdfleet-hub" deleted`)
		// No controller runs here to empty a namespace that is being deleted.
		must(t, server.Client.Get(t.Context(), client.ObjectKeyFromObject(own), own))
		if own.DeletionTimestamp != nil {
			t.Fatalf("kubectl delete %s deletes the namespace, and so its Secrets", from)
		}
		must(t, server.Client.Get(t.Context(), client.ObjectKeyFromObject(secret), secret))
	}
}
