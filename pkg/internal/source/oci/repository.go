package oci

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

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

// A Repository is a repository in a registry, with the means to log in. Its
// Reference holds the tag or digest, if one was given. Errors from its methods
// have to go through Explain.
type Repository struct {
	*remote.Repository
	secrets []string
}

// parseReference reads [oci://]host/repository[:tag][@digest].
func parseReference(raw string) (registry.Reference, error) {
	ref, err := registry.ParseReference(strings.TrimPrefix(raw, "oci://"))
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
	access, err := readAccess(ctx, env, ref.Host(), secret)
	if err != nil {
		return nil, err
	}
	credential, err := access.credential(ctx, ref.Registry)
	if err != nil {
		return nil, err
	}
	anonymous := credential == auth.EmptyCredential
	if plainHTTP && !anonymous {
		return nil, fault.Invalidf("credentials are never sent over plain HTTP: remove plainHTTP, or the credentials")
	}
	transport := web.Guard{Base: web.NewTransport(ctx, access.roots), AllowPlain: func(*url.URL) bool { return plainHTTP }}
	if anonymous && isLoopback(ref.Host()) {
		transport.Base = plainFallback{transport.Base, ref.Host()}
		transport.AllowPlain = func(u *url.URL) bool { return plainHTTP || isLoopback(u.Host) }
	}
	client := &auth.Client{
		Client:     &http.Client{Transport: transport},
		Header:     http.Header{"User-Agent": {"crdfleet"}},
		Cache:      auth.NewCache(),
		Credential: auth.StaticCredential(ref.Registry, credential),
	}
	return &Repository{
		Repository: &remote.Repository{Reference: ref, Client: client, PlainHTTP: plainHTTP},
		secrets:    secretsOf(credential),
	}, nil
}

// Explain makes an error of oras fit for a status: no credential, no signed URL,
// and nothing of the response's body.
func (r *Repository) Explain(ctx context.Context, err error) error {
	var response *errcode.ErrorResponse
	switch {
	case fault.IsInvalid(err):
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		err = web.StatusError(r.Reference.Registry, http.StatusUnauthorized)
	case errors.As(err, &response):
		err = web.StatusError(response.URL.Host, response.StatusCode)
	case errors.Is(err, errdef.ErrNotFound):
		err = errors.New("the registry does not have it: check the repository, and the tag or digest")
	default:
		err = errors.New(fault.Summary(fault.Redact(fault.WithoutURL(err), r.secrets).Error()))
	}
	return fmt.Errorf("%s: %w", r.Reference, fault.Redact(err, r.secrets))
}

// A plainFallback lets a registry on this machine do without TLS, as docker does.
type plainFallback struct {
	base http.RoundTripper
	host string
}

func (t plainFallback) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.base.RoundTrip(request)
	if request.URL.Host == t.host && errors.As(err, new(tls.RecordHeaderError)) {
		request = request.Clone(request.Context())
		request.URL.Scheme = "http"
		return t.base.RoundTrip(request)
	}
	return response, err
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}
