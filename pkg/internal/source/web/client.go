package web

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
)

// NewClient returns a client that authenticates to origin's scheme, host and
// port alone, and turns every unsuccessful status into an error.
func NewClient(ctx context.Context, origin *url.URL, access Access) *http.Client {
	return &http.Client{Transport: Guard{
		Base:       originTransport{NewTransport(ctx, access.Roots), origin, access.authorization},
		AllowPlain: func(*url.URL) bool { return origin.Scheme != "https" },
	}}
}

// NewTransport returns a transport whose idle connections end with ctx.
func NewTransport(ctx context.Context, roots *x509.CertPool) *http.Transport {
	base := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: fetch.AnswerTimeout,
		IdleConnTimeout:     fetch.AnswerTimeout,
	}
	context.AfterFunc(ctx, base.CloseIdleConnections)
	return base
}

type originTransport struct {
	base          http.RoundTripper
	origin        *url.URL
	authorization string
}

func (t originTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.authorization != "" && authority(request.URL) == authority(t.origin) {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", t.authorization)
	}
	response, err := t.base.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	code := response.StatusCode
	if code/100 == 2 || code == http.StatusNotModified || code/100 == 3 && response.Header.Get("Location") != "" {
		return response, nil
	}
	// The body stays out of the error: error pages repeat request headers.
	_ = response.Body.Close()
	return nil, StatusError(request.URL.Host, code)
}

type statusError struct {
	host string
	code int
}

// StatusError words an unsuccessful status.
func StatusError(host string, code int) error { return statusError{host, code} }

func (e statusError) Error() string {
	var hint string
	if e.isRefusal() {
		hint = ": the credentials are missing, wrong or not allowed to read this"
	}
	return fmt.Sprintf("%s answered %d %s%s", e.host, e.code, http.StatusText(e.code), hint)
}

func (e statusError) isRefusal() bool {
	return e.code == http.StatusUnauthorized || e.code == http.StatusForbidden
}

// IsNotFound reports whether a server answered 404.
func IsNotFound(err error) bool {
	status, _ := errors.AsType[statusError](err)
	return status.code == http.StatusNotFound
}

// WithReason adds why no credentials were sent, if a server has asked for some.
func WithReason(err, withheld error) error {
	if status, _ := errors.AsType[statusError](err); status.isRefusal() && withheld != nil {
		return fmt.Errorf("%w: %w", err, withheld)
	}
	return err
}
