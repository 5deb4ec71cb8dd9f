package source

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// newHTTPClient returns a client that authenticates to origin's scheme, host and
// port alone, and turns every unsuccessful status into an error.
func newHTTPClient(ctx context.Context, origin *url.URL, access httpAccess) *http.Client {
	return &http.Client{Transport: originTransport{newBaseTransport(ctx, access.roots), origin, access.authorization}}
}

func newBaseTransport(ctx context.Context, roots *x509.CertPool) *http.Transport {
	base := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: answerTimeout,
		IdleConnTimeout:     answerTimeout,
	}
	context.AfterFunc(ctx, base.CloseIdleConnections)
	return base
}

// An originTransport sees each hop of a redirect as a request of its own.
type originTransport struct {
	base          http.RoundTripper
	origin        *url.URL
	authorization string
}

func (t originTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.origin.Scheme == "https" && request.URL.Scheme != "https" {
		return nil, errors.New("refusing a redirect from HTTPS to plain HTTP")
	}
	request = request.Clone(request.Context())
	request.Header.Del("Referer") // it would pass a signed URL on
	if t.authorization != "" && authority(request.URL) == authority(t.origin) {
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
	return nil, statusError(request.URL.Host, code)
}

func statusError(host string, code int) error {
	var hint string
	if code == http.StatusUnauthorized || code == http.StatusForbidden {
		hint = ": the credentials are missing, wrong or not allowed to read this"
	}
	return fmt.Errorf("%s answered %d %s%s", host, code, http.StatusText(code), hint)
}

// authority is an HTTPS URL's host and port, in one spelling.
func authority(u *url.URL) string {
	return strings.TrimSuffix(strings.ToLower(u.Host), ":443")
}
