package web

import (
	"context"
	"crypto/tls"
	"crypto/x509"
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

// StatusError words an unsuccessful status.
func StatusError(host string, code int) error {
	var hint string
	if code == http.StatusUnauthorized || code == http.StatusForbidden {
		hint = ": the credentials are missing, wrong or not allowed to read this"
	}
	return fmt.Errorf("%s answered %d %s%s", host, code, http.StatusText(code), hint)
}
