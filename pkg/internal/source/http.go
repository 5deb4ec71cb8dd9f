package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

type httpSource struct {
	spec v1alpha1.HTTPSource
	env  Env
	// files remember enough for conditional requests, and none of the content.
	files []*webFile
}

// A webFile is one URL, and what it last held.
type webFile struct {
	address *url.URL
	name    string
	wantSum string

	sum        string
	location   string
	conditions http.Header
}

// newWebFile reads an address that may end in #sha256=<hex>.
func newWebFile(address, wantSum string) (*webFile, error) {
	u, err := parseWebURL(address)
	if err != nil {
		return nil, err
	}
	f := &webFile{address: u, name: describe(address), wantSum: strings.TrimPrefix(strings.ToLower(wantSum), "sha256:")}
	inline, pinned := strings.CutPrefix(strings.ToLower(u.Fragment), "sha256=")
	switch {
	case u.Fragment != "" && !pinned:
		return nil, invalidf("%s: only sha256=<hex> may follow a #", f.name)
	case pinned && wantSum != "" && inline != f.wantSum:
		return nil, invalidf("%s is given two different checksums", f.name)
	case pinned:
		f.wantSum = inline
	}
	if sum, err := hex.DecodeString(f.wantSum); (pinned || wantSum != "") && (err != nil || len(sum) != sha256.Size) {
		return nil, invalidf("%s: a sha256 checksum is 64 hexadecimal digits", f.name)
	}
	return f, nil
}

// fetch returns nil if conditions were given and the file is as it was.
func (f *webFile) fetch(ctx context.Context, client *http.Client, conditions http.Header) ([]byte, error) {
	got, err := fetchURL(ctx, client, f.address, conditions)
	switch {
	case err != nil:
		return nil, err
	case got.unchanged && got.location == f.location:
		return nil, nil
	case got.unchanged:
		// A link such as "latest" has moved, to a file that is merely no newer.
		return f.fetch(ctx, client, nil)
	}
	f.sum, f.location, f.conditions = fmt.Sprintf("%x", sha256.Sum256(got.body)), got.location, conditionsFor(got.header)
	return got.body, nil
}

func conditionsFor(header http.Header) http.Header {
	if tag := header.Get("ETag"); tag != "" {
		return http.Header{"If-None-Match": {tag}}
	}
	// Dates are in seconds, so a file this young can change and keep its date.
	modified, err := http.ParseTime(header.Get("Last-Modified"))
	if now, _ := http.ParseTime(header.Get("Date")); err == nil && now.Sub(modified) > time.Second {
		return http.Header{"If-Modified-Since": {header.Get("Last-Modified")}}
	}
	return nil
}

func (f *webFile) verify() error {
	if f.wantSum != "" && f.sum != f.wantSum {
		return invalidf("%s has the sha256 checksum %s, not %s", f.name, f.sum, f.wantSum)
	}
	return nil
}

func (h *httpSource) parseURLs() ([]*webFile, error) {
	if len(h.spec.URLs) == 0 {
		return nil, invalidf("urls is empty")
	}
	files := make([]*webFile, len(h.spec.URLs))
	for i, address := range h.spec.URLs {
		var err error
		if files[i], err = newWebFile(address, h.spec.SHA256); err != nil {
			return nil, fmt.Errorf("urls[%d]: %w", i, err)
		}
		if files[i].address.User != nil {
			return nil, invalidf("urls[%d] holds credentials: move them to a Secret and set secretRef", i)
		}
	}
	return files, nil
}

func (h *httpSource) poll(ctx context.Context) (offer, error) {
	if h.files == nil {
		var err error
		if h.files, err = h.parseURLs(); err != nil {
			return offer{}, err
		}
	}
	origin := h.files[0].address
	access, err := h.env.httpAccess(ctx, origin, h.spec.SecretRef)
	if err != nil {
		return offer{}, err
	}
	bodies := make([][]byte, len(h.files))
	var size int
	fetch := func(i int, conditions http.Header) (err error) {
		client := newHTTPClient(ctx, h.files[i].address, httpAccess{roots: access.roots})
		if u := h.files[i].address; u.Scheme == origin.Scheme && authority(u) == authority(origin) {
			client = newHTTPClient(ctx, origin, access)
		}
		if bodies[i], err = h.files[i].fetch(ctx, client, conditions); err != nil {
			return redact(err, access.secrets)
		}
		if size += len(bodies[i]); size > maxDownload {
			return invalidf("the URLs together are larger than the limit of %d MiB", maxDownload>>20)
		}
		return nil
	}
	for i, f := range h.files {
		if err := fetch(i, f.conditions); err != nil {
			return offer{}, err
		}
	}
	version := h.version()
	return offer{version: version, download: func() (snapshot, error) {
		for i := range h.files {
			if bodies[i] != nil {
				continue
			}
			if err := fetch(i, nil); err != nil {
				return snapshot{}, err
			}
		}
		if h.version() != version {
			return snapshot{}, fmt.Errorf("%s changed while being fetched", h.origin())
		}
		return h.unpack(ctx, bodies)
	}}, nil
}

func (h *httpSource) version() string {
	var sums strings.Builder
	for _, f := range h.files {
		sums.WriteString(f.sum)
	}
	return sums.String()
}

func (h *httpSource) origin() string { return andMore(h.files[0].name, len(h.files)-1) }

func (h *httpSource) unpack(ctx context.Context, bodies [][]byte) (snapshot, error) {
	snap := snapshot{origin: h.origin(), final: true}
	var total budget
	for i, f := range h.files {
		if err := f.verify(); err != nil {
			return snapshot{}, err
		}
		files, err := filesIn(ctx, f.name, bodies[i], h.spec.Path, nil, &total)
		if err != nil {
			return snapshot{}, err
		}
		snap.files = append(snap.files, files...)
		snap.final = snap.final && f.wantSum != ""
	}
	if h.spec.Path != "" && !slices.ContainsFunc(bodies, isArchive) {
		return snapshot{}, invalidf("path is set, but %s is not an archive", snap.origin)
	}
	return snap, nil
}
