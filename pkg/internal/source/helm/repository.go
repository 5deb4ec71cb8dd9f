package helm

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/oci"
	"github.com/crdfleet/crdfleet/pkg/internal/source/web"
)

func (h *Source) findInIndex(ctx context.Context, address *url.URL, by *signers) (packedChart, error) {
	access, err := h.indexAccess(ctx, address)
	if err != nil {
		return packedChart{}, err
	}
	address.User = nil
	index := address.JoinPath("index.yaml")
	if err := h.index.refresh(ctx, web.NewClient(ctx, address, access), index, h.Spec.Chart); err != nil {
		return packedChart{}, fault.Redact(err, access.Secrets)
	}
	entry, err := h.index.pick(h.Spec.Version)
	if err != nil {
		return packedChart{}, fmt.Errorf("%s: %w", index, chartError(h.Spec.Chart, err))
	}
	location, err := index.Parse(entry.URLs[0])
	switch {
	case err == nil && location.Scheme == "oci":
		// The entry's digest may be the chart's or the manifest's. As in Helm, the registry's count.
		repository, err := oci.OpenEntry(ctx, h.Env, entry.URLs[0], address, access)
		if err != nil {
			return packedChart{}, fmt.Errorf("%s: version %s: %w", index, fault.Summary(entry.Version), err)
		}
		return h.findIn(ctx, repository, entry.Version, by)
	case err != nil || location.Scheme != "https" && location.Scheme != address.Scheme:
		return packedChart{}, fault.Invalidf("%s: the URL of version %s is malformed, or not HTTPS", index, fault.Summary(entry.Version))
	}
	return h.findAt(ctx, entry, location, access.At(address, location), by)
}

func (h *Source) findAt(ctx context.Context, entry indexEntry, location *url.URL, access web.Access, by *signers) (packedChart, error) {
	client := web.NewClient(ctx, location, access)
	get := func(address *url.URL) ([]byte, error) {
		got, err := web.Get(ctx, client, address, nil)
		if err != nil {
			return nil, fault.Redact(web.WithReason(err, access.Withheld), access.Secrets)
		}
		return got.Body, nil
	}
	// A provenance file may come later than its chart, with no change to the index.
	var signed []byte
	if by != nil {
		beside := *location
		beside.Path, beside.RawPath = location.Path+".prov", location.EscapedPath()+".prov"
		var err error
		if signed, err = get(&beside); err != nil && !web.IsNotFound(err) {
			return packedChart{}, err
		}
	}
	return packedChart{identity: fmt.Sprint(entry, sha256.Sum256(signed)), version: entry.Version, download: func() ([]byte, error) {
		packed, err := get(location)
		if err != nil {
			return nil, err
		}
		sum := fmt.Sprintf("%x", sha256.Sum256(packed))
		if entry.Digest != "" && !strings.EqualFold(sum, strings.TrimPrefix(entry.Digest, "sha256:")) {
			// This is worth retrying: a cache may be behind the index.
			return nil, fmt.Errorf("%s has the digest %s, but the index says %s", fault.Summary(fault.Describe(location.String())), sum, fault.Summary(entry.Digest))
		}
		if by != nil {
			err = by.checkProvenance(h.Spec.Chart, entry.Version, packed, signed)
		}
		return packed, err
	}}, nil
}

// indexAccess takes a login from the Secret or, on the command line, the address.
func (h *Source) indexAccess(ctx context.Context, address *url.URL) (web.Access, error) {
	if address.User == nil {
		return web.SecretAccess(ctx, h.Env, address, h.Spec.SecretRef)
	}
	if address.Scheme != "https" {
		return web.Access{}, fault.Invalidf("credentials are never sent over plain HTTP: use https://")
	}
	return web.AccessOf(address.User), nil
}
