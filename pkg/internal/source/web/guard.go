package web

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"unicode"
)

// A Guard keeps redirects from carrying credentials off. As a transport, it sees
// each hop as a request of its own.
type Guard struct {
	Base http.RoundTripper
	// AllowPlain says which addresses may be reached without TLS.
	AllowPlain func(*url.URL) bool
}

// RoundTrip implements http.RoundTripper.
func (g Guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !g.AllowPlain(request.URL) {
		return nil, errors.New("refusing a redirect or a login that leads from HTTPS to plain HTTP")
	}
	request = request.Clone(request.Context())
	request.Header.Del("Referer") // it would hand a signed URL on
	first := request
	for first.Response != nil {
		first = first.Response.Request
	}
	// net/http would send credentials on to a subdomain, or to another port.
	if authority(first.URL) != authority(request.URL) {
		if request.Method == http.MethodPost {
			return nil, errors.New("refusing to follow a login to another host")
		}
		request.Header.Del("Authorization")
	}
	return g.Base.RoundTrip(request)
}

// authority is an HTTPS URL's host and port, in one spelling. Only ASCII is folded,
// since the lower case of "İ" would be the "i" of another host.
func authority(u *url.URL) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, strings.TrimSuffix(u.Host, ":443"))
}
