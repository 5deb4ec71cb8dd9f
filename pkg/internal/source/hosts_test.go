package source

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestNoSourceSendsASecretToAHostThatItDoesNotList(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusNotFound)
	}))
	defer server.Close()
	host := server.Listener.Addr().String()
	secret := newSecret(t, files{
		"username": []byte("me"), "password": []byte("s3cret"),
		"ca.crt": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
	})
	ref := &v1alpha1.LocalReference{Name: secret.Name}
	for annotation, offered := range map[string]string{"": host, "localhost": "localhost," + host, "127.0.0.1:1": "127.0.0.1:1," + host} {
		secret.Annotations = map[string]string{v1alpha1.AnnotationHosts: annotation}
		must(t, harness.Shared(t, 0).Client.Update(t.Context(), secret))
		for _, spec := range []v1alpha1.Source{
			{Git: &v1alpha1.GitSource{URL: server.URL + "/crds", SecretRef: ref}},
			{Git: &v1alpha1.GitSource{URL: "ssh://git@" + host + "/crds", SecretRef: ref}},
			{HTTP: &v1alpha1.HTTPSource{URLs: []string{server.URL + "/crds.yaml"}, SecretRef: ref}},
			{OCI: &v1alpha1.OCISource{Ref: host + "/crds:v1", SecretRef: ref}},
			{Helm: &v1alpha1.HelmSource{Repository: server.URL, Chart: "crds", SecretRef: ref}},
			{Helm: &v1alpha1.HelmSource{Repository: "oci://" + host, Chart: "crds", SecretRef: ref}},
		} {
			fails(t, newLoader(spec, hubEnv(t)), invalid, "kubectl -n default annotate --overwrite secret "+secret.Name+" 'crdfleet.io/hosts="+offered+"'")
		}
	}
	if n := requests.Load(); n > 0 {
		t.Errorf("the server got %d requests", n)
	}
}
