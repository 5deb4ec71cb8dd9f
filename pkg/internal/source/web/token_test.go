package web

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
)

func TestTokenGoesWithTheUserThatItsHostWants(t *testing.T) {
	for _, test := range []struct{ host, username, want string }{
		{"bitbucket.org", "", "x-token-auth"},
		{"Bitbucket.org:443", "", "x-token-auth"},
		{"bitbucket.org", "ada", "ada"},
		{"git.example.com", "", "x-access-token"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if username, password, _ := r.BasicAuth(); username != test.want || password != "s3cret" {
				w.WriteHeader(http.StatusUnauthorized)
			}
		}))
		t.Cleanup(server.Close)
		secret := fetch.Secret{Data: map[string][]byte{"token": []byte("s3cret"), "username": []byte(test.username)}}
		access, err := parseAccess(secret, &url.URL{Scheme: "https", Host: test.host})
		if err != nil {
			t.Fatal(err)
		}
		// The server on loopback stands in for that host.
		standIn, _ := url.Parse(server.URL)
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
		response, err := NewClient(t.Context(), standIn, access).Do(request)
		if err != nil {
			t.Fatalf("%+v: %v", test, err)
		}
		_ = response.Body.Close()
	}
}
