package source

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type files = map[string][]byte

func crd(kind string) []byte { return harness.YAML(harness.CRD("example.com", kind)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newLoader(spec v1alpha1.Source, env Env) *Loader { return NewLoader(Spec{Source: spec}, env) }

func hubEnv(t *testing.T) Env {
	return Env{Client: harness.Shared(t, 0).Client, Namespace: "default"}
}

func newSecret(t *testing.T, data files) *corev1.Secret {
	t.Helper()
	secret := &corev1.Secret{Data: data, ObjectMeta: metav1.ObjectMeta{
		Namespace: "default", Name: harness.Name(t), Annotations: map[string]string{v1alpha1.AnnotationHosts: "127.0.0.1,localhost"},
	}}
	must(t, harness.Shared(t, 0).Client.Create(t.Context(), secret))
	return secret
}

func writeTree(t *testing.T, root string, content files, symlinks map[string]string) {
	t.Helper()
	place := func(name string) string {
		name = filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		return name
	}
	for name, data := range content {
		must(t, os.WriteFile(place(name), data, 0o644))
	}
	for name, target := range symlinks {
		must(t, os.Symlink(target, place(name)))
	}
}

func wantKinds(t *testing.T, content *Content, want ...string) {
	t.Helper()
	var got []string
	for _, c := range content.Bundle.CRDs() {
		got = append(got, c.Object().Spec.Names.Kind)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("kinds (-want +got):\n%s", diff)
	}
}

func loads(t *testing.T, l *Loader, kinds ...string) *Content {
	t.Helper()
	content, err := l.Load(t.Context())
	must(t, err)
	wantKinds(t, content, kinds...)
	return content
}

const (
	invalid   = true
	unfetched = false
)

func wantError(t *testing.T, err error, isInvalid bool, text string) {
	t.Helper()
	if err == nil || IsInvalid(err) != isInvalid || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v (invalid: %t), want %q (invalid: %t)", err, IsInvalid(err), text, isInvalid)
	}
	if strings.Contains(err.Error(), "s3cret") {
		t.Errorf("the error holds a credential: %v", err)
	}
}

func fails(t *testing.T, l *Loader, isInvalid bool, text string) {
	t.Helper()
	_, err := l.Load(t.Context())
	wantError(t, err, isInvalid, text)
}

func TestSpecTellsItsSecret(t *testing.T) {
	ref := &v1alpha1.LocalReference{Name: "access"}
	for _, test := range []struct {
		spec   v1alpha1.Source
		secret string
	}{
		{v1alpha1.Source{Git: &v1alpha1.GitSource{}}, ""},
		{v1alpha1.Source{Git: &v1alpha1.GitSource{SecretRef: ref}}, "access"},
		{v1alpha1.Source{OCI: &v1alpha1.OCISource{SecretRef: ref}}, "access"},
		{v1alpha1.Source{HTTP: &v1alpha1.HTTPSource{SecretRef: ref}}, "access"},
		{v1alpha1.Source{Helm: &v1alpha1.HelmSource{SecretRef: ref}}, "access"},
		{v1alpha1.Source{Flux: &v1alpha1.FluxSource{}}, ""},
		{v1alpha1.Source{ConfigMap: ref}, ""},
		{v1alpha1.Source{Directory: &v1alpha1.DirectorySource{}}, ""},
	} {
		if secret := SecretName(test.spec); secret != test.secret {
			t.Errorf("got %q, want %q", secret, test.secret)
		}
	}
	fails(t, newLoader(v1alpha1.Source{}, Env{}), invalid, "the source is empty")
}

func TestConfigMapGivesEveryKeyAndFollowsEdits(t *testing.T) {
	hub := harness.Shared(t, 0).Client
	configMap := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: harness.Name(t),
			Annotations: map[string]string{"kubernetes.io/change-cause": "Add ants"},
		},
		Data:       map[string]string{"no-extension": string(crd("Ant"))},
		BinaryData: files{".hidden": crd("Bee")},
	}
	l := newLoader(v1alpha1.Source{ConfigMap: &v1alpha1.LocalReference{Name: configMap.Name}}, hubEnv(t))
	fails(t, l, unfetched, "not found")

	must(t, hub.Create(t.Context(), configMap))
	first := loads(t, l, "Ant", "Bee")
	if first.Origin != "configmap/"+configMap.Name || first.ChangeCause != "Add ants" {
		t.Errorf("got %+v", first)
	}
	if loads(t, l, "Ant", "Bee") != first {
		t.Error("an unchanged ConfigMap was parsed again")
	}

	configMap.Data = nil
	must(t, hub.Update(t.Context(), configMap))
	loads(t, l, "Bee")
	configMap.BinaryData = nil
	must(t, hub.Update(t.Context(), configMap))
	fails(t, l, invalid, configMap.Name)
}
