// Package registry serves an OCI registry on loopback, from memory.
package registry

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// Options choose what the registry demands. The zero value is anonymous plain HTTP.
type Options struct {
	// TLS serves HTTPS with a certificate that only Server.CA vouches for.
	TLS bool
	// Username and Password, if set, buy the token that every request needs.
	Username, Password string
	// SeparateRealm has tokens sold at another address, as Docker Hub and GitLab do.
	SeparateRealm bool
	// Referrers serves the referrers API. Without it, clients keep an index under a tag.
	Referrers bool
}

// Server is a running registry. Like the hosted ones, it redirects downloads to
// storage on another address, which fails the test if it is sent credentials.
type Server struct {
	// Host is the host and port that references begin with.
	Host string
	// CA is the PEM certificate to trust, with Options.TLS.
	CA []byte
	// RealmHost is the host and port at which tokens are sold.
	RealmHost string

	opts                Options
	api, realm, storage *httptest.Server
	downloads, logins   atomic.Int64

	mu    sync.Mutex
	blobs map[digest.Digest][]byte
	tags  map[string]map[string]digest.Digest
	// uploads are the unfinished ones, and referrers are by the digest of their subject.
	uploads   [][]byte
	referrers map[string][]ocispec.Descriptor
}

// A Layer is a blob of an artifact.
type Layer struct {
	MediaType string
	// Title is the file name that oras gives a layer. Flux gives none.
	Title string
	Data  []byte
}

const token = "registry-s3cret-token"

// New starts a registry that lasts as long as the test.
func New(t testing.TB, opts Options) *Server {
	s := &Server{opts: opts, blobs: map[digest.Digest][]byte{}, tags: map[string]map[string]digest.Digest{}}
	s.referrers = map[string][]ocispec.Descriptor{}
	s.api = s.start(t, s.serveAPI)
	if s.realm = s.api; opts.SeparateRealm {
		s.realm = s.start(t, s.serveToken)
	}
	s.storage = s.start(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("credentials followed a redirect from the registry to its storage")
		}
		s.downloads.Add(1)
		s.serveBlob(w, r, digest.Digest(r.URL.Path[1:]))
	})
	s.Host, s.RealmHost = s.api.Listener.Addr().String(), s.realm.Listener.Addr().String()
	if opts.TLS {
		s.CA = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.api.Certificate().Raw})
	}
	return s
}

func (s *Server) start(t testing.TB, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // tests fail handshakes on purpose
	if s.opts.TLS {
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	return server
}

// Push tags an artifact, and returns its digest.
func (s *Server) Push(t testing.TB, repository, tag string, config Layer, layers ...Layer) string {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	manifest := ocispec.Manifest{MediaType: ocispec.MediaTypeImageManifest, Config: s.store(config)}
	manifest.SchemaVersion = 2
	for _, layer := range layers {
		manifest.Layers = append(manifest.Layers, s.store(layer))
	}
	data, err := json.Marshal(manifest)
	if err != nil {
		t.Fatal(err)
	}
	sum := s.store(Layer{Data: data}).Digest
	s.tag(repository, tag, sum)
	return sum.String()
}

func (s *Server) tag(repository, tag string, sum digest.Digest) {
	if s.tags[repository] == nil {
		s.tags[repository] = map[string]digest.Digest{}
	}
	s.tags[repository][tag] = sum
}

// PushFlux tags an archive as flux push artifact does, and returns the digest.
func (s *Server) PushFlux(t testing.TB, repository, tag string, archive []byte) string {
	t.Helper()
	return s.Push(t, repository, tag, Layer{MediaType: "application/vnd.cncf.flux.config.v1+json", Data: []byte("{}")},
		Layer{MediaType: "application/vnd.cncf.flux.content.v1.tar+gzip", Data: archive})
}

func (s *Server) store(layer Layer) ocispec.Descriptor {
	descriptor := ocispec.Descriptor{MediaType: layer.MediaType, Digest: digest.FromBytes(layer.Data), Size: int64(len(layer.Data))}
	if layer.Title != "" {
		descriptor.Annotations = map[string]string{ocispec.AnnotationTitle: layer.Title}
	}
	s.blobs[descriptor.Digest] = layer.Data
	return descriptor
}

// Corrupt makes the registry serve other bytes in place of a layer's.
func (s *Server) Corrupt(layer, other []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.blobs[digest.FromBytes(layer)] = other
}

// Downloads counts the blobs that were sent.
func (s *Server) Downloads() int { return int(s.downloads.Load()) }

// Logins counts the requests for a token that came with a password.
func (s *Server) Logins() int { return int(s.logins.Load()) }

// DockerConfig is a docker config.json that logs in to this registry.
func (s *Server) DockerConfig(username, password string) []byte {
	auth, _ := json.Marshal([]byte(username + ":" + password)) // Bytes always marshal, as base64.
	return fmt.Appendf(nil, `{"auths":{%q:{"auth":%s}}}`, s.Host, auth)
}

var route = regexp.MustCompile(`^/v2/(.+)/(manifests|blobs|tags|referrers)/(uploads/\d*|[^/]+)$`)

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	parts := route.FindStringSubmatch(r.URL.Path)
	switch {
	case r.URL.Path == "/token":
		s.serveToken(w, r)
	case s.opts.Password != "" && r.Header.Get("Authorization") != "Bearer "+token:
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/token",service="registry"`, s.realm.URL))
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Path == "/v2/":
	case parts == nil, parts[2] == "referrers" && !s.opts.Referrers:
		http.NotFound(w, r)
	case parts[2] == "referrers":
		s.serveReferrers(w, parts[3])
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		s.servePush(w, r, parts[1], parts[3])
	case parts[2] == "blobs" && r.Method == http.MethodHead:
		s.serveBlob(w, r, digest.Digest(parts[3]))
	case parts[2] == "blobs":
		http.Redirect(w, r, s.storage.URL+"/"+parts[3]+"?signature=s3cret", http.StatusTemporaryRedirect)
	case parts[2] == "tags":
		_ = json.NewEncoder(w).Encode(map[string][]string{"tags": slices.Sorted(maps.Keys(s.tagsOf(parts[1])))})
	default:
		sum, tagged := s.tagsOf(parts[1])[parts[3]]
		if !tagged {
			sum = digest.Digest(parts[3])
		}
		w.Header().Set("Content-Type", s.mediaTypeOf(sum))
		s.serveBlob(w, r, sum)
	}
}

func (s *Server) tagsOf(repository string) map[string]digest.Digest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.tags[repository])
}

func (s *Server) serveToken(w http.ResponseWriter, r *http.Request) {
	username, password, _ := r.BasicAuth()
	if password != "" {
		s.logins.Add(1)
	}
	if username != s.opts.Username || password != s.opts.Password {
		// A careless server repeats what it was sent.
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = fmt.Fprintf(w, `{"errors":[{"code":"UNAUTHORIZED","message":%q}]}`, password)
		return
	}
	_, _ = fmt.Fprintf(w, `{"token":%q}`, token)
}

func (s *Server) serveBlob(w http.ResponseWriter, r *http.Request, sum digest.Digest) {
	s.mu.Lock()
	data, found := s.blobs[sum]
	s.mu.Unlock()
	if !found {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Docker-Content-Digest", sum.String())
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}
