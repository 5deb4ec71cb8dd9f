// Package chartrepo serves a Helm chart repository on loopback, and makes charts
// to put in it.
package chartrepo

import (
	"bytes"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/crdfleet/crdfleet/test/registry"
)

// Name is the name of the chart that Chart makes and that a Server lists.
const Name = "widgets"

// Chart returns the files of a chart with crd as a template, which renders only
// if the value crds.enabled is set.
func Chart(version string, crd []byte) map[string][]byte {
	return map[string][]byte{
		"Chart.yaml":          fmt.Appendf(nil, "{apiVersion: v2, name: %s, version: %s}", Name, version),
		"values.yaml":         []byte("crds: {enabled: false}"),
		"templates/crds.yaml": fmt.Appendf(nil, "{{- if .Values.crds.enabled }}\n%s\n{{- end }}", crd),
	}
}

// Pack returns a chart's files as a .tgz.
func Pack(t testing.TB, files map[string][]byte) []byte {
	t.Helper()
	inFolder := map[string][]byte{}
	for name, data := range files {
		inFolder[Name+"/"+name] = data
	}
	return registry.TarGz(t, inFolder, nil)
}

// Push tags a packed chart in a registry as helm push does, under charts/.
// It returns the digest.
func Push(t testing.TB, to *registry.Server, tag string, packed []byte) string {
	t.Helper()
	return to.Push(t, "charts/"+Name, tag, registry.Layer{MediaType: "application/vnd.cncf.helm.config.v1+json", Data: []byte("{}")},
		registry.Layer{MediaType: "application/vnd.cncf.helm.chart.content.v1.tar+gzip", Data: packed})
}

// Server is a repository behind HTTPS. Its methods are safe for concurrent use.
type Server struct {
	// URL is what helm repo add would take.
	URL string
	// CA is the PEM certificate to trust.
	CA []byte

	password  string
	mu        sync.Mutex
	files     map[string][]byte
	downloads int
}

const indexPath = "/charts/index.yaml"

// New starts a repository that lasts as long as the test, and demands password
// through basic authentication.
func New(t testing.TB, password string) *Server {
	s := &Server{password: password, files: map[string][]byte{indexPath: []byte("apiVersion: v1\nentries:\n  " + Name + ":\n")}}
	server := httptest.NewTLSServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL, s.CA = server.URL+"/charts", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return s
}

// Publish stores a packed chart, and lists it by a relative URL.
func (s *Server) Publish(version string, packed []byte) {
	name := Name + "-" + version + ".tgz"
	s.Store(name, packed)
	s.List(version, name, packed)
}

// Store serves a file beside the index, or in its place.
func (s *Server) Store(name string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files["/charts/"+name] = data
}

// List adds an entry to the index, with the digest of packed.
func (s *Server) List(version, url string, packed []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[indexPath] = fmt.Appendf(s.files[indexPath], "  - {version: %q, urls: [%q], digest: \"%x\"}\n", version, url, sha256.Sum256(packed))
}

// Downloads counts the indexes and charts that have been sent.
func (s *Server) Downloads() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.downloads
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	data, found := s.files[r.URL.Path]
	tag := fmt.Sprintf(`"%x"`, sha256.Sum256(data))
	switch _, password, _ := r.BasicAuth(); {
	case password != s.password:
		w.WriteHeader(http.StatusUnauthorized)
	case !found:
		w.WriteHeader(http.StatusNotFound)
	case r.Header.Get("If-None-Match") == tag:
		w.WriteHeader(http.StatusNotModified)
	default:
		s.downloads++
		w.Header().Set("ETag", tag)
		_, _ = w.Write(data)
	}
}

// WithGeneratedCA returns a CRD as a template whose conversion webhook, which is
// never called while there is one version, gets a new CA at each render.
func WithGeneratedCA(crd []byte) []byte {
	return bytes.Replace(crd, []byte("\nspec:\n"), []byte(`
spec:
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig: {url: "https://127.0.0.1:1", caBundle: {{ (genCA "widgets" 365).Cert | b64enc }} }
`), 1)
}
