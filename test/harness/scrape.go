package harness

import (
	"crypto/tls"
	"io"
	"net/http"
	"strings"
	"testing"
)

// ScrapeTLS asks for the hub's metrics over TLS, with a bearer token unless that
// is "". It returns the status, and whether the answer had metrics.
func (h *Hub) ScrapeTLS(t testing.TB, trust *tls.Config, token string) (status int, served bool) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.Replace(h.MetricsURL, "http:", "https:", 1)+"/metrics", nil)
	must(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	scraper := &http.Client{Timeout: Timeout, Transport: &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}}
	response, err := scraper.Do(request)
	must(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, strings.Contains(string(body), "crdfleet_leader")
}
