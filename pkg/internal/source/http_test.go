package source

import (
	"bytes"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/registry"
)

// A site serves files with an ETag, and counts the times it sends one.
type site struct {
	files sync.Map
	sent  atomic.Int64
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	stored, _ := s.files.Load(r.URL.Path)
	data, found := stored.([]byte)
	if !found {
		http.NotFound(w, r)
		return
	}
	tag := fmt.Sprintf(`"%x"`, sha256.Sum256(data))
	if w.Header().Set("ETag", tag); r.Header.Get("If-None-Match") != tag {
		s.sent.Add(1)
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}

func newSite(t *testing.T, content files) (*site, string) {
	s := &site{}
	for name, data := range content {
		s.files.Store(name, data)
	}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return s, server.URL
}

func httpLoader(spec v1alpha1.HTTPSource) *Loader {
	return newLoader(v1alpha1.Source{HTTP: &spec}, Env{})
}

func TestHTTPDownloadsOnlyWhenAFileChanges(t *testing.T) {
	s, url := newSite(t, files{"/a": crd("Ant"), "/b": registry.Zip(t, files{"crds/b.yaml": crd("Bee"), "c.yaml": crd("Cat")})})
	l := httpLoader(v1alpha1.HTTPSource{URLs: []string{url + "/a?token=s3cret", url + "/b"}, Path: "crds"})
	first := loads(t, l, "Ant", "Bee")
	if loads(t, l, "Ant", "Bee") != first || s.sent.Load() != 2 || first.Origin != url+"/a and 1 more" {
		t.Errorf("got %d downloads and origin %q", s.sent.Load(), first.Origin)
	}
	s.files.Store("/a", crd("Ape"))
	loads(t, l, "Ape", "Bee")
	s.files.Delete("/a")
	fails(t, l, unfetched, "404")
}

func TestHTTPFollowsALinkThatMovesToAnOlderFile(t *testing.T) {
	var latest atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/latest" {
			http.Redirect(w, r, fmt.Sprint("/", latest.Load()), http.StatusFound)
			return
		}
		http.ServeContent(w, r, "", time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), bytes.NewReader(crd(r.URL.Path[1:])))
	}))
	defer server.Close()
	l := httpLoader(v1alpha1.HTTPSource{URLs: []string{server.URL + "/latest"}})
	for _, kind := range []string{"Ant", "Ant", "Bee"} {
		latest.Store(kind)
		loads(t, l, kind)
	}
}

func TestHTTPChecksumPinsTheFile(t *testing.T) {
	s, url := newSite(t, files{"/a": crd("Bee")})
	sum := fmt.Sprintf("%x", sha256.Sum256(crd("Ant")))
	loaders := []*Loader{
		httpLoader(v1alpha1.HTTPSource{URLs: []string{url + "/a"}, SHA256: sum}),
		httpLoader(v1alpha1.HTTPSource{URLs: []string{url + "/a#sha256=" + sum}}),
	}
	for _, l := range loaders {
		s.files.Store("/a", crd("Bee"))
		fails(t, l, invalid, "not "+sum)
		s.files.Store("/a", crd("Ant"))
		loads(t, l, "Ant")
		s.files.Delete("/a")
		loads(t, l, "Ant")
	}
}

func TestHTTPMistakesAreNamed(t *testing.T) {
	_, url := newSite(t, files{"/a": crd("Ant")})
	for want, spec := range map[string]v1alpha1.HTTPSource{
		"http:// or https://": {URLs: []string{"file:///a"}},
		"holds credentials":   {URLs: []string{"http://me:s3cret@" + url[len("http://"):]}},
		"64 hexadecimal":      {URLs: []string{url + "/a#sha256="}},
		"may follow a #":      {URLs: []string{url + "/a#sha265=00"}},
		"not an archive":      {URLs: []string{url + "/a"}, Path: "crds"},
		"over plain HTTP":     {URLs: []string{url + "/a"}, SecretRef: &v1alpha1.LocalReference{Name: "access"}},
	} {
		fails(t, httpLoader(spec), invalid, want)
	}
}

func TestHTTPCredentialsGoOnlyToTheFirstHost(t *testing.T) {
	other := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" || r.Referer() != "" {
			t.Errorf("%s was sent %v", r.URL, r.Header)
		}
		_, _ = w.Write(crd(r.URL.Path[1:]))
	}))
	defer other.Close()
	first := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer s3cret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.Redirect(w, r, other.URL+r.URL.Path, http.StatusFound)
	}))
	defer first.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: first.Certificate().Raw})
	loads(t, newLoader(v1alpha1.Source{HTTP: &v1alpha1.HTTPSource{
		URLs:      []string{first.URL + "/Ant", other.URL + "/Bee", first.URL + "/Cat"},
		SecretRef: &v1alpha1.LocalReference{Name: newSecret(t, files{"bearerToken": []byte("s3cret"), "ca.crt": ca}).Name},
	}}, hubEnv(t)), "Ant", "Bee", "Cat")
}

func TestSignatureInABrokenRedirectReachesNoError(t *testing.T) {
	for _, location := range []string{"http://127.0.0.1:port/crds?signature=s3cret", "/%zz?signature=s3cret", "%zz?signature=s3cret"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", location)
			w.WriteHeader(http.StatusFound)
		}))
		t.Cleanup(server.Close)
		for kind, spec := range map[string]v1alpha1.Source{
			"git":  {Git: &v1alpha1.GitSource{URL: server.URL}},
			"http": {HTTP: &v1alpha1.HTTPSource{URLs: []string{server.URL}}},
			"helm": {Helm: &v1alpha1.HelmSource{Repository: server.URL, Chart: "widgets"}},
			"oci":  {OCI: &v1alpha1.OCISource{Ref: server.Listener.Addr().String() + "/crds", PlainHTTP: true}},
		} {
			t.Run(kind, func(t *testing.T) { fails(t, newLoader(spec, Env{}), unfetched, "Location") })
		}
	}
}
