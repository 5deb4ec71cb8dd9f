package oci

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/internal/source/web"
)

// maxManifest is the most bytes that an artifact's manifest may have.
const maxManifest = 4 << 20

// A Repository is a repository in a registry, with the means to log in. Its
// Reference holds the tag or digest, if one was given. Errors from its methods
// have to go through Explain.
type Repository struct {
	*remote.Repository
	access registryAccess
}

// parseReference reads [oci://]host/repository[:tag][@digest]. A tag cannot hold a
// version's "+", for which Helm writes "_".
func parseReference(raw string) (registry.Reference, error) {
	name, last := path.Split(strings.TrimPrefix(raw, "oci://"))
	ref, err := registry.ParseReference(name + strings.ReplaceAll(last, "+", "_"))
	if err != nil {
		// The text is not repeated, in case what is wrong is a password in it.
		return ref, fault.Invalidf("the OCI reference is malformed: use host/repository:tag or host/repository@sha256:…, in lower case")
	}
	return ref, nil
}

// Open reads the Secret, if there is one, and makes no request of the registry.
// What it opens stays open until ctx ends.
func Open(ctx context.Context, env fetch.Env, reference string, plainHTTP bool, secret *v1alpha1.LocalReference) (*Repository, error) {
	ref, err := parseReference(reference)
	if err != nil {
		return nil, err
	}
	access, err := readAccess(ctx, env, ref, secret)
	if err != nil {
		return nil, err
	}
	if plainHTTP && access.login != auth.EmptyCredential {
		return nil, fault.Invalidf("credentials are never sent over plain HTTP: remove plainHTTP, or the credentials")
	}
	return open(ctx, ref, access, plainHTTP, secret == nil), nil
}

// OpenEntry is Open for a repository that the index of a chart repository names.
func OpenEntry(ctx context.Context, env fetch.Env, reference string, index *url.URL, granted web.Access) (*Repository, error) {
	ref, err := parseReference(reference)
	if err != nil {
		return nil, err
	}
	granted = granted.At(index, addressOf(ref))
	access := registryAccess{
		login:    auth.Credential{Username: granted.Username, Password: granted.Password},
		withheld: granted.Withheld, roots: granted.Roots, hosts: granted.Hosts,
	}
	if env.CommandLine && access.login == auth.EmptyCredential {
		if access, err = dockerLogin(ctx, ref); err != nil {
			return nil, err
		}
	}
	return open(ctx, ref, access, false, index.Scheme == "http"), nil
}

func open(ctx context.Context, ref registry.Reference, access registryAccess, plainHTTP, plainOnLoopback bool) *Repository {
	base := web.NewTransport(ctx, access.roots)
	base.DisableCompression = true // A layer's digest is that of the bytes as they are stored.
	transport := web.Guard{Base: base, AllowPlain: func(*url.URL) bool { return plainHTTP }}
	local := !plainHTTP && plainOnLoopback && access.login == auth.EmptyCredential && isLoopback(addressOf(ref))
	switch {
	case local:
		transport = web.Guard{Base: tlsOnDemand{base, ref.Host()}, AllowPlain: isLoopback}
	case access.hosts != nil && access.login != auth.EmptyCredential:
		transport.Base = listedOnly{base, *access.hosts}
	}
	client := &auth.Client{
		Client:     &http.Client{Transport: transport},
		Header:     http.Header{"User-Agent": {"crdfleet"}},
		Cache:      auth.NewCache(),
		Credential: auth.StaticCredential(ref.Registry, access.login),
	}
	return &Repository{&remote.Repository{Reference: ref, Client: client, PlainHTTP: plainHTTP || local}, access}
}

// Manifest downloads a manifest, verifying its digest.
func (r *Repository) Manifest(ctx context.Context, of ocispec.Descriptor) (*ocispec.Manifest, error) {
	if of.Size > maxManifest {
		return nil, fault.Invalidf("its manifest is larger than the limit of %d MiB", maxManifest>>20)
	}
	data, err := content.FetchAll(ctx, r.Manifests(), of)
	if err != nil {
		return nil, err
	}
	var artifact ocispec.Manifest
	if err := json.Unmarshal(data, &artifact); err != nil {
		return nil, fault.Invalidf("its manifest is malformed: %w", err)
	}
	left := int64(fetch.MaxDownload)
	for _, layer := range artifact.Layers {
		if layer.Size < 0 || layer.Digest.Validate() != nil {
			return nil, fault.Invalidf("its manifest has a layer without a valid size and digest")
		}
		if left -= layer.Size; left < 0 {
			return nil, fault.Invalidf("its layers are larger than the limit of %d MiB", fetch.MaxDownload>>20)
		}
	}
	return &artifact, nil
}

// Explain makes an error of oras fit for a status: no credential, no signed URL,
// and nothing of the response's body.
func (r *Repository) Explain(ctx context.Context, err error) error {
	secrets := secretsOf(r.access.login)
	var response *errcode.ErrorResponse
	switch {
	case fault.IsInvalid(err):
		err = fault.WithoutURL(err)
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		err = web.StatusError(r.Reference.Registry, http.StatusUnauthorized)
	case errors.As(err, &response):
		err = web.StatusError(response.URL.Host, response.StatusCode)
	case errors.Is(err, errdef.ErrNotFound):
		err = errors.New("the registry does not have it: check the repository, and the tag or digest")
	default:
		err = errors.New(fault.Summary(fault.Redact(fault.WithoutURL(err), secrets).Error()))
	}
	return fmt.Errorf("%s: %w", r.Reference, fault.Redact(web.WithReason(err, r.access.withheld), secrets))
}
