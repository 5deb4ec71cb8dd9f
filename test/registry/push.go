package registry

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// servePush takes what real clients, such as helm and cosign, upload.
func (s *Server) servePush(w http.ResponseWriter, r *http.Request, repository, name string) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	session, isBlob := strings.CutPrefix(name, "uploads/")
	if !isBlob {
		s.putManifest(w, repository, name, body)
		return
	}
	i, err := strconv.Atoi(session)
	if err != nil {
		i, s.uploads = len(s.uploads), append(s.uploads, nil)
	}
	s.uploads[i] = append(s.uploads[i], body...)
	if r.Method == http.MethodPut {
		w.Header().Set("Docker-Content-Digest", s.store(Layer{Data: s.uploads[i]}).Digest.String())
		w.WriteHeader(http.StatusCreated)
		return
	}
	w.Header().Set("Location", fmt.Sprintf("/v2/%s/blobs/uploads/%d", repository, i))
	w.WriteHeader(http.StatusAccepted)
}

func (s *Server) putManifest(w http.ResponseWriter, repository, name string, body []byte) {
	var manifest ocispec.Manifest
	if json.Unmarshal(body, &manifest) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	stored := s.store(Layer{MediaType: manifest.MediaType, Data: body})
	if name != stored.Digest.String() {
		s.tag(repository, name, stored.Digest)
	}
	if manifest.Subject != nil && s.opts.Referrers {
		subject := manifest.Subject.Digest.String()
		stored.ArtifactType, stored.Annotations = cmp.Or(manifest.ArtifactType, manifest.Config.MediaType), manifest.Annotations
		s.referrers[subject] = append(s.referrers[subject], stored)
		w.Header().Set("OCI-Subject", subject)
	}
	w.Header().Set("Docker-Content-Digest", stored.Digest.String())
	w.WriteHeader(http.StatusCreated)
}

func (s *Server) serveReferrers(w http.ResponseWriter, subject string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	index := ocispec.Index{MediaType: ocispec.MediaTypeImageIndex, Manifests: append([]ocispec.Descriptor{}, s.referrers[subject]...)}
	index.SchemaVersion = 2
	w.Header().Set("Content-Type", index.MediaType)
	_ = json.NewEncoder(w).Encode(index)
}

func (s *Server) mediaTypeOf(sum digest.Digest) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var manifest ocispec.Manifest
	_ = json.Unmarshal(s.blobs[sum], &manifest) // What is not there is not served.
	return cmp.Or(manifest.MediaType, ocispec.MediaTypeImageManifest)
}

// CopySignatures attaches whatever is attached to one digest to another too.
func (s *Server) CopySignatures(repository, from, to string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.referrers[to] = append(s.referrers[to], s.referrers[from]...)
	for _, suffix := range []string{"", ".sig"} {
		if sum, ok := s.tags[repository][strings.Replace(from, ":", "-", 1)+suffix]; ok {
			s.tag(repository, strings.Replace(to, ":", "-", 1)+suffix, sum)
		}
	}
}
