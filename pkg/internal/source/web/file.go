package web

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
)

// A webFile is one URL, and what it last held.
type webFile struct {
	address *url.URL
	name    string
	wantSum string

	sum        string
	location   string
	conditions http.Header
}

// newFile reads an address that may end in #sha256=<hex>.
func newFile(address, wantSum string) (*webFile, error) {
	u, err := ParseURL(address)
	if err != nil {
		return nil, err
	}
	f := &webFile{address: u, name: fault.Describe(address), wantSum: strings.TrimPrefix(strings.ToLower(wantSum), "sha256:")}
	inline, pinned := strings.CutPrefix(strings.ToLower(u.Fragment), "sha256=")
	switch {
	case u.Fragment != "" && !pinned:
		return nil, fault.Invalidf("%s: only sha256=<hex> may follow a #", f.name)
	case pinned && wantSum != "" && inline != f.wantSum:
		return nil, fault.Invalidf("%s is given two different checksums", f.name)
	case pinned:
		f.wantSum = inline
	}
	if sum, err := hex.DecodeString(f.wantSum); (pinned || wantSum != "") && (err != nil || len(sum) != sha256.Size) {
		return nil, fault.Invalidf("%s: a sha256 checksum is 64 hexadecimal digits", f.name)
	}
	return f, nil
}

// fetch returns nil if conditions were given and the file is as it was.
func (f *webFile) fetch(ctx context.Context, client *http.Client, conditions http.Header) ([]byte, error) {
	got, err := Get(ctx, client, f.address, conditions)
	switch {
	case err != nil:
		return nil, err
	case got.Unchanged && got.location == f.location:
		return nil, nil
	case got.Unchanged:
		// A link such as "latest" has moved, to a file that is merely no newer.
		return f.fetch(ctx, client, nil)
	}
	f.sum, f.location, f.conditions = fmt.Sprintf("%x", sha256.Sum256(got.Body)), got.location, got.Conditions
	return got.Body, nil
}

func (f *webFile) verify() error {
	if f.wantSum != "" && f.sum != f.wantSum {
		return fault.Invalidf("%s has the sha256 checksum %s, not %s", f.name, f.sum, f.wantSum)
	}
	return nil
}

// ReadURL downloads a file or an archive. Credentials may be part of address.
func ReadURL(ctx context.Context, address string) ([]byte, error) {
	ctx, cancel := fetch.WithTimeout(ctx, fetch.LoadTimeout)
	defer cancel()
	file, err := newFile(address, "")
	if err != nil {
		return nil, err
	}
	// As an Access, the login stays with its host and out of errors.
	access := AccessOf(file.address.User)
	file.address.User = nil
	data, err := file.fetch(ctx, NewClient(ctx, file.address, access), nil)
	if err != nil {
		return nil, fault.Redact(err, access.Secrets)
	}
	return data, file.verify()
}
