package kubeconfig

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// assemble copies the fields that are known to be harmless. One that a later
// client-go adds has no effect until it is listed here.
func assemble(address *url.URL, cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) (*rest.Config, error) {
	cfg := &rest.Config{Host: address.String(), DisableCompression: cluster.DisableCompression}
	if cluster.ProxyURL != "" {
		proxy, err := parseProxy(cluster.ProxyURL)
		if err != nil {
			return nil, err
		}
		cfg.Proxy = http.ProxyURL(proxy)
	}
	if address.Scheme != "https" {
		// Like kubectl, send no credentials in the clear.
		return cfg, nil
	}
	if err := setTLS(cfg, cluster, user); err != nil {
		return nil, err
	}
	if err := setIdentity(cfg, cluster, user); err != nil {
		return nil, err
	}
	return cfg, nil
}

func setTLS(cfg *rest.Config, cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) error {
	if len(cluster.CertificateAuthorityData) > 0 {
		if cluster.InsecureSkipTLSVerify {
			return errors.New("certificate-authority-data and insecure-skip-tls-verify exclude each other; remove one")
		}
		if !x509.NewCertPool().AppendCertsFromPEM(cluster.CertificateAuthorityData) {
			return errors.New("certificate-authority-data holds no PEM certificate")
		}
	}
	if len(user.ClientCertificateData) > 0 || len(user.ClientKeyData) > 0 {
		if _, err := tls.X509KeyPair(user.ClientCertificateData, user.ClientKeyData); err != nil {
			return errors.New("client-certificate-data and client-key-data are not a PEM certificate and its key")
		}
	}
	cfg.TLSClientConfig = rest.TLSClientConfig{
		Insecure:   cluster.InsecureSkipTLSVerify,
		ServerName: cluster.TLSServerName,
		CAData:     cluster.CertificateAuthorityData,
		CertData:   user.ClientCertificateData,
		KeyData:    user.ClientKeyData,
	}
	return nil
}

func setIdentity(cfg *rest.Config, cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) error {
	// A token pasted as a YAML block ends in a newline, which no header may hold.
	cfg.BearerToken = strings.TrimSpace(user.Token)
	cfg.Username, cfg.Password = user.Username, user.Password
	if cfg.BearerToken != "" && cfg.Username != "" {
		return errors.New("token and username exclude each other; remove one")
	}
	cfg.Impersonate = rest.ImpersonationConfig{
		UserName: user.Impersonate,
		UID:      user.ImpersonateUID,
		Groups:   user.ImpersonateGroups,
		Extra:    user.ImpersonateUserExtra,
	}
	if user.Exec == nil {
		return nil
	}
	var err error
	cfg.ExecProvider, err = execProvider(user.Exec, cluster)
	return err
}
