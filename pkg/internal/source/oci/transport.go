package oci

import (
	"net"
	"net/http"
	"net/url"

	"github.com/crdfleet/crdfleet/pkg/internal/hosts"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
)

// listedOnly keeps a Secret's login from a token service that the Secret does not list.
type listedOnly struct {
	base  http.RoundTripper
	hosts hosts.List
}

func (t listedOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	// An identity token travels in a body.
	if request.Header.Get("Authorization") != "" || request.Method == http.MethodPost {
		if err := t.hosts.Check(request.URL); err != nil {
			return nil, fault.Invalid(err)
		}
	}
	return t.base.RoundTrip(request)
}

// tlsOnDemand is for a registry on loopback, which is addressed without TLS. One
// that has TLS answers that with 400, or hangs up.
type tlsOnDemand struct {
	base http.RoundTripper
	host string
}

func (t tlsOnDemand) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.base.RoundTrip(request)
	if request.URL.Scheme != "http" || request.URL.Host != t.host || err == nil && response.StatusCode != http.StatusBadRequest {
		return response, err
	}
	if err == nil {
		_ = response.Body.Close()
	}
	request = request.Clone(request.Context())
	request.URL.Scheme = "https"
	return t.base.RoundTrip(request)
}

func isLoopback(u *url.URL) bool {
	return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}
