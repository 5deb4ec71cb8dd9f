package kubeconfig

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// The errors of url.Parse quote the URL, password included, so none is wrapped here.

// parseServer reads the address found under key. As in client-go, one with no scheme
// is HTTPS if the cluster or the user has any setting for TLS.
func parseServer(key, server string, cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo, policy Policy) (*url.URL, error) {
	if server == "" {
		return nil, errors.New("the kubeconfig's cluster has no server; add one, or set spec.server")
	}
	address, _, err := rest.DefaultServerUrlFor(&rest.Config{Host: server, TLSClientConfig: rest.TLSClientConfig{
		CAData: cluster.CertificateAuthorityData, CertData: user.ClientCertificateData, Insecure: cluster.InsecureSkipTLSVerify,
	}})
	if err != nil || address.Hostname() == "" || (address.Scheme != "https" && address.Scheme != "http") {
		return nil, fmt.Errorf("%s is not an address of the form https://HOST[:PORT][/PATH]", key)
	}
	if address.Scheme == "http" && !policy.AllowInsecureTLS {
		return nil, &UnsafeError{Key: key, Flag: flagAllowInsecureTLS,
			reason: "an address with http://, or with no scheme and no certificate, is not encrypted; use https://"}
	}
	// The address appears in every connection error, so it may hold nothing secret.
	if address.User != nil || address.RawQuery != "" || address.Fragment != "" {
		return nil, fmt.Errorf("%s may not hold a user, a password, a query or a fragment", key)
	}
	return address, nil
}

func parseProxy(proxy string) (*url.URL, error) {
	address, err := url.Parse(proxy)
	// A password with a bare "/", "?" or "#" in it parses as a host and a
	// remainder, and that host would be shown when dialling it fails.
	if err != nil || address.Hostname() == "" || !slices.Contains([]string{"http", "https", "socks5"}, address.Scheme) ||
		strings.Trim(address.Path, "/") != "" || address.RawQuery != "" || address.Fragment != "" {
		return nil, errors.New("proxy-url is not of the form SCHEME://[USER:PASSWORD@]HOST[:PORT], " +
			"with http, https or socks5 as the scheme and the password percent-encoded")
	}
	return address, nil
}
