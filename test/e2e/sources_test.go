package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/gitserver"
	"github.com/crdfleet/crdfleet/test/harness"
	"github.com/crdfleet/crdfleet/test/registry"
)

// Every password and token in these tests holds "s3cret", so that a leak shows.
const sourcePassword = "s3cret-of-the-source"

type secretData = map[string][]byte

// forLoopback is the metadata of a Secret whose credentials may go to the tests' servers.
func forLoopback(t testing.TB) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: harness.Name(t), Annotations: map[string]string{v1alpha1.AnnotationHosts: "127.0.0.1"}}
}

// followSource creates a set that, unless source has an interval, polls only when prompted.
func (f *fleet) followSource(source v1alpha1.Source, patches ...v1alpha1.Patch) *set {
	f.t.Helper()
	if source.Interval == nil {
		source.Interval = &metav1.Duration{Duration: time.Hour}
	}
	return f.newSet(harness.Name(f.t), v1alpha1.CRDSetSpec{Source: source, Patches: patches})
}

// sourceFails holds while the status has that reason and text, and no credential.
func (s *set) sourceFails(reason, text string) check {
	return all([]check{s.notReady(reason), s.status(func(status v1alpha1.CRDSetStatus) error {
		shown, err := json.Marshal(status)
		if err == nil && (!strings.Contains(string(shown), text) || strings.Contains(string(shown), "s3cret")) {
			err = fmt.Errorf("want %q and no credential, have %s", text, shown)
		}
		return err
	})})
}

// A guardedSource is a server that wants credentials.
type guardedSource struct {
	source v1alpha1.Source
	// The Secret holds good, at first with bad written over it.
	good, bad secretData
	refusal   string
}

func guardedHTTPS(t *testing.T, tree map[string][]byte, secret *v1alpha1.LocalReference) guardedSource {
	server, _ := newRepository(t, gitserver.Options{TLS: true, Password: sourcePassword}, tree)
	return guardedSource{
		v1alpha1.Source{Git: &v1alpha1.GitSource{URL: server.URL, SecretRef: secret}},
		secretData{"token": []byte(sourcePassword), "ca.crt": server.CA}, secretData{"token": []byte("wrong-s3cret")}, "401",
	}
}

func guardedSSH(t *testing.T, tree map[string][]byte, secret *v1alpha1.LocalReference) guardedSource {
	server, _ := newRepository(t, gitserver.Options{SSH: true}, tree)
	_, stranger := harness.Certificate(t, time.Now())
	return guardedSource{
		v1alpha1.Source{Git: &v1alpha1.GitSource{URL: server.URL, SecretRef: secret}},
		secretData{"identity": server.Identity, "known_hosts": server.KnownHosts}, secretData{"identity": stranger}, "authenticate",
	}
}

func guardedRegistry(t *testing.T, tree map[string][]byte, secret *v1alpha1.LocalReference) guardedSource {
	server := registry.New(t, registry.Options{TLS: true, Username: "me", Password: sourcePassword})
	server.PushFlux(t, "crds", "v1", registry.TarGz(t, tree, nil))
	return guardedSource{
		v1alpha1.Source{OCI: &v1alpha1.OCISource{Ref: server.Host + "/crds:v1", SecretRef: secret}},
		secretData{corev1.DockerConfigJsonKey: server.DockerConfig("me", sourcePassword), "ca.crt": server.CA},
		secretData{corev1.DockerConfigJsonKey: server.DockerConfig("me", "wrong-s3cret")}, "401",
	}
}

func guardedRelease(t *testing.T, tree map[string][]byte, secret *v1alpha1.LocalReference) guardedSource {
	archive := registry.Zip(t, tree)
	storage := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("credentials followed a redirect to another host")
		}
		_, _ = w.Write(archive)
	}))
	t.Cleanup(storage.Close)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if sent := r.Header.Get("Authorization"); sent != "Bearer "+sourcePassword {
			http.Error(w, sent, http.StatusUnauthorized)
			return
		}
		http.Redirect(w, r, storage.URL+"?signature=s3cret", http.StatusFound)
	}))
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return guardedSource{
		v1alpha1.Source{HTTP: &v1alpha1.HTTPSource{
			URLs: []string{server.URL + "/crds.zip?key=s3cret"}, SHA256: fmt.Sprintf("%x", sha256.Sum256(archive)), SecretRef: secret,
		}},
		secretData{"bearerToken": []byte(sourcePassword), "ca.crt": ca}, secretData{"bearerToken": []byte("wrong-s3cret")}, "401",
	}
}

func TestSourceIsDeliveredOnceItsCredentialsAreRight(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(east)
	var delivered []check
	for kind, start := range map[string]func(*testing.T, map[string][]byte, *v1alpha1.LocalReference) guardedSource{
		"Secure": guardedHTTPS, "Shell": guardedSSH, "Artifact": guardedRegistry, "Release": guardedRelease,
	} {
		crd := harness.CRD(f.group, kind)
		secret := &corev1.Secret{ObjectMeta: forLoopback(t)}
		guarded := start(t, files(crd), &v1alpha1.LocalReference{Name: secret.Name})
		secret.Data = maps.Clone(guarded.good)
		maps.Copy(secret.Data, guarded.bad)
		f.create(secret)
		guarded.source.Interval = everySecond()
		s := f.followSource(guarded.source)
		f.eventually(s.sourceFails(v1alpha1.ReasonSourceUnavailable, guarded.refusal))

		secret.Data = guarded.good
		must(t, f.cluster.Client.Update(t.Context(), secret))
		delivered = append(delivered, m.has(crd), m.in(s, v1alpha1.StateSynced))
	}
	f.eventually(delivered...)
	if strings.Contains(f.Log(), "s3cret") {
		t.Error("a credential reached the hub's log")
	}
}

func TestSetSelectsAndPatchesWhatItsSourceHolds(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(east)
	gadget := harness.CRD(f.group, "Gadget")
	server, _ := newRepository(t, gitserver.Options{}, files(f.widget(), gadget))
	s := f.followSource(
		v1alpha1.Source{Git: &v1alpha1.GitSource{URL: server.URL}, Exclude: []string{"gadgets"}},
		v1alpha1.Patch{CRD: "widgets.*", Patch: apiextensionsv1.JSON{Raw: []byte(`[{"op":"add","path":"/spec/names/shortNames","value":["wd"]}]`)}},
		v1alpha1.Patch{CRD: "*", Patch: apiextensionsv1.JSON{Raw: []byte(`"- {op: add, path: /spec/names/shortNames/-, value: wg}"`)}},
	)
	f.eventually(s.sourceFails(v1alpha1.ReasonSourceInvalid, "matches no CRD"))

	f.patch(s.object(), `{"spec":{"source":{"exclude":["gadgets.*"]}}}`)
	f.eventually(m.has(f.widget(harness.WithShortNames("wd", "wg"))), m.in(s, v1alpha1.StateSynced))
	f.now(f.gone(m.server, gadget))
}

func TestFluxArtifactIsDeliveredWithoutWaitingForAPoll(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(east)
	s := f.followSource(v1alpha1.Source{Flux: &v1alpha1.FluxSource{Kind: "GitRepository", Name: f.name, Path: "crds"}})
	f.eventually(s.sourceFails(v1alpha1.ReasonSourceUnavailable, "is Flux installed"))

	definition := registry.FluxCRD("GitRepository", "v1")
	f.create(definition)
	f.cluster.WaitEstablished(t, definition.Name)
	repository := &unstructured.Unstructured{}
	repository.SetAPIVersion(definition.Spec.Group + "/v1")
	repository.SetKind("GitRepository")
	repository.SetNamespace(namespace)
	repository.SetName(f.name)
	harness.Eventually(t, func() error { return f.cluster.Client.Create(t.Context(), repository) })

	for i, crd := range []*apiextensionsv1.CustomResourceDefinition{f.widget(), f.widget(withColour)} {
		archive := registry.TarGz(t, files(crd), nil)
		storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive) }))
		t.Cleanup(storage.Close)
		f.patch(repository, fmt.Sprintf(`{"status":{"artifact":{"url":%q,"revision":"main@sha1:%d","digest":"sha256:%x"}}}`,
			storage.URL, i, sha256.Sum256(archive)))
		f.eventually(m.has(crd))
	}
}
