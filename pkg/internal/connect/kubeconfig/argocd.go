package kubeconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// argoAuthPlugin is the program that Argo CD runs for an awsAuthConfig.
const argoAuthPlugin = "argocd-k8s-auth"

// argoConfig is the JSON under the key config of Argo CD's cluster Secrets.
type argoConfig struct {
	Username           string `json:"username"`
	Password           string `json:"password"`
	BearerToken        string `json:"bearerToken"`
	ProxyURL           string `json:"proxyUrl"`
	DisableCompression bool   `json:"disableCompression"`

	TLS struct {
		Insecure   bool   `json:"insecure"`
		ServerName string `json:"serverName"`
		CAData     []byte `json:"caData"`
		CertData   []byte `json:"certData"`
		KeyData    []byte `json:"keyData"`
	} `json:"tlsClientConfig"`

	AWS *struct {
		ClusterName string `json:"clusterName"`
		RoleARN     string `json:"roleARN"`
		Profile     string `json:"profile"`
	} `json:"awsAuthConfig"`

	Exec *struct {
		Command    string            `json:"command"`
		Args       []string          `json:"args"`
		Env        map[string]string `json:"env"`
		APIVersion string            `json:"apiVersion"`
	} `json:"execProviderConfig"`
}

// isArgoCD reports whether a Secret has an address and no kubeconfig. The key
// config does not tell, since other tools keep a kubeconfig under it.
func isArgoCD(data map[string][]byte) bool {
	if len(data["server"]) == 0 {
		return false
	}
	for _, key := range wellKnownKeys {
		if _, ok := data[key]; ok && key != "config" {
			return false
		}
	}
	raw, err := pickKey(data, "")
	if err != nil {
		return true
	}
	file, err := parse(raw)
	return err != nil || len(file.Contexts) == 0
}

// fromArgoCD puts an Argo CD cluster in a kubeconfig's terms, so that the same
// rules judge both.
func fromArgoCD(data map[string][]byte, policy Policy) (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo, error) {
	var config argoConfig
	if raw := bytes.TrimSpace(data["config"]); len(raw) > 0 && json.Unmarshal(raw, &config) != nil {
		return nil, nil, errors.New("the key config holds neither a kubeconfig nor Argo CD's JSON, with certificates in base64")
	}
	cluster := &clientcmdapi.Cluster{
		Server:                   strings.TrimSpace(string(data["server"])),
		TLSServerName:            config.TLS.ServerName,
		InsecureSkipTLSVerify:    config.TLS.Insecure,
		CertificateAuthorityData: config.TLS.CAData,
		ProxyURL:                 config.ProxyURL,
		DisableCompression:       config.DisableCompression,
	}
	// Such a Secret always has credentials, so it is meant for TLS even if it has no certificate.
	if address, _, err := rest.DefaultServerURL(cluster.Server, "", schema.GroupVersion{}, true); err == nil {
		cluster.Server = address.String()
	}
	user := &clientcmdapi.AuthInfo{ClientCertificateData: config.TLS.CertData, ClientKeyData: config.TLS.KeyData, Exec: config.plugin()}
	if user.Exec == nil {
		user.Token, user.Username, user.Password = strings.TrimSpace(config.BearerToken), config.Username, config.Password
	}
	pluginKey := "execProviderConfig"
	if config.AWS != nil {
		pluginKey = "awsAuthConfig (" + argoAuthPlugin + ")"
	}
	return cluster, user, policy.checkArgoCD(cluster, user, pluginKey)
}

// plugin returns the program that Argo CD would run. As there, it takes the
// place of a token or a password.
func (c *argoConfig) plugin() *clientcmdapi.ExecConfig {
	switch {
	case c.AWS != nil:
		args := []string{"aws", "--cluster-name", c.AWS.ClusterName}
		if c.AWS.RoleARN != "" {
			args = append(args, "--role-arn", c.AWS.RoleARN)
		}
		if c.AWS.Profile != "" {
			args = append(args, "--profile", c.AWS.Profile)
		}
		return &clientcmdapi.ExecConfig{Command: argoAuthPlugin, Args: args, APIVersion: "client.authentication.k8s.io/v1beta1"}
	case c.Exec != nil:
		plugin := &clientcmdapi.ExecConfig{Command: c.Exec.Command, Args: c.Exec.Args, APIVersion: c.Exec.APIVersion}
		for _, name := range slices.Sorted(maps.Keys(c.Exec.Env)) {
			plugin.Env = append(plugin.Env, clientcmdapi.ExecEnvVar{Name: name, Value: c.Exec.Env[name]})
		}
		return plugin
	}
	return nil
}

// checkArgoCD is check, with refusals naming the keys as Argo CD spells them.
func (p Policy) checkArgoCD(cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo, pluginKey string) error {
	err := p.check(cluster, user)
	if unsafe, ok := errors.AsType[*UnsafeError](err); ok {
		unsafe.Key = strings.NewReplacer("exec", pluginKey, "insecure-skip-tls-verify", "tlsClientConfig.insecure").Replace(unsafe.Key)
	}
	if err == nil && user.Exec == nil && user.Token == "" && user.Username == "" && len(user.ClientCertificateData) == 0 {
		return &UnsafeError{Key: "config", reason: "it has no credentials, as for the cluster that Argo CD runs in, " +
			"and the hub never lends its own; add some, or use crdfleet join"}
	}
	return err
}
