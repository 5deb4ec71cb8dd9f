package source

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
)

// An ociRepository is a repository in a registry, with the means to log in. Its
// Reference holds the tag or digest, if one was given. Errors from its methods
// have to go through explain.
type ociRepository struct {
	*remote.Repository
	secrets []string
}

// parseOCIReference reads [oci://]host/repository[:tag][@digest].
func parseOCIReference(raw string) (registry.Reference, error) {
	ref, err := registry.ParseReference(strings.TrimPrefix(raw, "oci://"))
	if err != nil {
		// The text is not repeated, in case what is wrong is a password in it.
		return ref, invalidf("the OCI reference is malformed: use host/repository:tag or host/repository@sha256:…, in lower case")
	}
	return ref, nil
}

// openRepository makes no request. What it opens stays open until ctx ends.
func openRepository(ctx context.Context, reference string, plainHTTP bool, access registryAccess) (*ociRepository, error) {
	ref, err := parseOCIReference(reference)
	if err != nil {
		return nil, err
	}
	credential, err := access.credential(ctx, ref.Registry)
	if err != nil {
		return nil, err
	}
	anonymous := credential == auth.EmptyCredential
	if plainHTTP && !anonymous {
		return nil, invalidf("credentials are never sent over plain HTTP: remove plainHTTP, or the credentials")
	}
	transport := &registryTransport{base: newBaseTransport(ctx, access.roots), host: ref.Host(), plain: plainHTTP}
	transport.mayFallBack = anonymous && isLoopback(ref.Host())
	client := &auth.Client{
		Client:     &http.Client{Transport: transport},
		Header:     http.Header{"User-Agent": {"crdfleet"}},
		Cache:      auth.NewCache(),
		Credential: auth.StaticCredential(ref.Registry, credential),
	}
	return &ociRepository{
		Repository: &remote.Repository{Reference: ref, Client: client, PlainHTTP: plainHTTP},
		secrets:    secretsOf(credential),
	}, nil
}

// explain makes an error of oras fit for a status: no credential, no signed URL,
// and nothing of the response's body.
func (r *ociRepository) explain(ctx context.Context, err error) error {
	var response *errcode.ErrorResponse
	switch {
	case IsInvalid(err):
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		err = statusError(r.Reference.Registry, http.StatusUnauthorized)
	case errors.As(err, &response):
		err = statusError(response.URL.Host, response.StatusCode)
	case errors.Is(err, errdef.ErrNotFound):
		err = errors.New("the registry does not have it: check the repository, and the tag or digest")
	default:
		err = errors.New(summary(redact(withoutURL(err), r.secrets).Error()))
	}
	return fmt.Errorf("%s: %w", r.Reference, redact(err, r.secrets))
}

// A registryTransport sees each hop of a redirect as a request of its own.
type registryTransport struct {
	base  http.RoundTripper
	host  string
	plain bool
	// mayFallBack lets a registry on this machine do without TLS, as docker does.
	mayFallBack bool
}

func (t *registryTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !t.plain && (!t.mayFallBack || !isLoopback(request.URL.Host)) {
		return nil, errors.New("refusing to go from HTTPS to plain HTTP")
	}
	request = request.Clone(request.Context())
	request.Header.Del("Referer")
	first := request
	for first.Response != nil {
		first = first.Response.Request
	}
	// net/http would pass credentials on to a subdomain, or to another port.
	if authority(first.URL) != authority(request.URL) {
		if request.Method == http.MethodPost {
			return nil, errors.New("refusing to follow a login to another host")
		}
		request.Header.Del("Authorization")
	}
	response, err := t.base.RoundTrip(request)
	if t.mayFallBack && request.URL.Host == t.host && errors.As(err, new(tls.RecordHeaderError)) {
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
