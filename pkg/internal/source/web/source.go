// Package web fetches over HTTP. It has the http source, and the client through
// which every other kind of source keeps its credentials to their own host.
package web

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
)

// Source is a list of URLs.
type Source struct {
	Spec v1alpha1.HTTPSource
	Env  fetch.Env
	// files remember enough for conditional requests, and none of the content.
	files []*webFile
}

func (h *Source) parseURLs() ([]*webFile, error) {
	if len(h.Spec.URLs) == 0 {
		return nil, fault.Invalidf("urls is empty")
	}
	files := make([]*webFile, len(h.Spec.URLs))
	for i, address := range h.Spec.URLs {
		var err error
		if files[i], err = newFile(address, h.Spec.SHA256); err != nil {
			return nil, fmt.Errorf("urls[%d]: %w", i, err)
		}
		if files[i].address.User != nil {
			return nil, fault.Invalidf("urls[%d] holds credentials: move them to a Secret and set secretRef", i)
		}
	}
	return files, nil
}

// Poll implements fetch.Source.
func (h *Source) Poll(ctx context.Context) (fetch.Offer, error) {
	if h.files == nil {
		var err error
		if h.files, err = h.parseURLs(); err != nil {
			return fetch.Offer{}, err
		}
	}
	origin := h.files[0].address
	access, err := SecretAccess(ctx, h.Env, origin, h.Spec.SecretRef)
	if err != nil {
		return fetch.Offer{}, err
	}
	bodies := make([][]byte, len(h.files))
	var size int
	get := func(i int, conditions http.Header) (err error) {
		client := NewClient(ctx, h.files[i].address, Access{Roots: access.Roots})
		if u := h.files[i].address; u.Scheme == origin.Scheme && authority(u) == authority(origin) {
			client = NewClient(ctx, origin, access)
		}
		if bodies[i], err = h.files[i].fetch(ctx, client, conditions); err != nil {
			return fault.Redact(err, access.Secrets)
		}
		if size += len(bodies[i]); size > fetch.MaxDownload {
			return fault.Invalidf("the URLs together are larger than the limit of %d MiB", fetch.MaxDownload>>20)
		}
		return nil
	}
	for i, f := range h.files {
		if err := get(i, f.conditions); err != nil {
			return fetch.Offer{}, err
		}
	}
	version := h.version()
	return fetch.Offer{Version: version, Download: func() (fetch.Download, error) {
		for i := range h.files {
			if bodies[i] != nil {
				continue
			}
			if err := get(i, nil); err != nil {
				return fetch.Download{}, err
			}
		}
		if h.version() != version {
			return fetch.Download{}, fmt.Errorf("%s changed while being fetched", h.origin())
		}
		return h.download(bodies)
	}}, nil
}

func (h *Source) version() string {
	var sums strings.Builder
	for _, f := range h.files {
		sums.WriteString(f.sum)
	}
	return sums.String()
}

func (h *Source) origin() string { return fault.AndMore(h.files[0].name, len(h.files)-1) }

func (h *Source) download(bodies [][]byte) (fetch.Download, error) {
	got := fetch.Download{Origin: h.origin(), Final: true}
	for i, f := range h.files {
		if err := f.verify(); err != nil {
			return fetch.Download{}, err
		}
		got.Blobs = append(got.Blobs, fetch.Blob{Name: f.name, Data: bodies[i], Path: h.Spec.Path})
		got.Final = got.Final && f.wantSum != ""
	}
	if h.Spec.Path != "" && !slices.ContainsFunc(bodies, tree.IsArchive) {
		return fetch.Download{}, fault.Invalidf("path is set, but %s is not an archive", got.Origin)
	}
	return got, nil
}
