package kubeconfig

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/crdfleet/crdfleet/pkg/internal/hosts"
)

// checkHost keeps whoever writes a ManagedCluster from having the credentials sent to a
// server of their own. own is the kubeconfig's address, if it has a usable one.
func checkHost(key string, address, own *url.URL, cluster *clientcmdapi.Cluster, allowed hosts.List) error {
	if address.Scheme != "https" {
		return nil // It gets no credentials.
	}
	// A server that cannot satisfy the pinned authority never sees a request.
	pinned := len(cluster.CertificateAuthorityData) > 0
	if allowed.Empty() && (pinned || own != nil && sameOrigin(address, own)) {
		return nil
	}
	err := allowed.Check(address)
	switch {
	case err == nil:
		return nil
	case allowed.Empty():
		return &UnsafeError{Key: key, reason: "the kubeconfig has no certificate-authority-data to know its cluster by, and " + err.Error()}
	}
	return &UnsafeError{Key: key, reason: err.Error()}
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && a.Hostname() == b.Hostname() && cmp.Or(a.Port(), "443") == cmp.Or(b.Port(), "443")
}

// A confined transport follows no redirect that leads where the credentials may not
// go. client-go would add them to each hop.
type confined struct {
	base    http.RoundTripper
	address *url.URL
	allowed hosts.List
}

func (c confined) RoundTrip(request *http.Request) (*http.Response, error) {
	if to := request.URL; request.Response == nil || sameOrigin(to, c.address) || to.Scheme == "https" && c.allowed.Allows(to) {
		return c.base.RoundTrip(request)
	}
	if request.Body != nil {
		_ = request.Body.Close()
	}
	return nil, errors.New("the server redirects to another host, to which its credentials are not sent; use the API server's own address")
}

// WrappedRoundTripper lets client-go reach the connections.
func (c confined) WrappedRoundTripper() http.RoundTripper { return c.base }
