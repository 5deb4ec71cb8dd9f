package kubeconfig

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func argoSecret(config string) *corev1.Secret {
	return &corev1.Secret{Data: map[string][]byte{"name": []byte("prod"), "server": []byte("https://127.0.0.1:6443\n"), "config": []byte(config)}}
}

// argoRefusals have no key if they are invalid rather than unsafe.
var argoRefusals = []struct{ config, key string }{
	{`{"execProviderConfig": {"command": "hunter2"}}`, "execProviderConfig"},
	{`{"execProviderConfig": {"command": "login", "env": {"LD_PRELOAD": "hunter2"}}}`, "execProviderConfig.env[0]"},
	{`{"bearerToken": "hunter2", "awsAuthConfig": {"clusterName": "hunter2"}}`, "awsAuthConfig (argocd-k8s-auth)"},
	{`{"bearerToken": "hunter2", "tlsClientConfig": {"insecure": true}}`, "tlsClientConfig.insecure"},
	{`{"tlsClientConfig": {"insecure": false}}`, "config"},
	{``, "config"},
	{`{"bearerToken": hunter2}`, ""},
	{`{"bearerToken": "a", "tlsClientConfig": {"caData": "hunter2!"}}`, ""},
	{`{"bearerToken": "a", "proxyUrl": "hunter2"}`, ""},
}

func TestArgoCDsFormatIsHeldToTheSameRules(t *testing.T) {
	for _, tc := range argoRefusals {
		_, err := Load(argoSecret(tc.config), spec{}, Policy{AllowExec: []string{"login"}})
		key := ""
		if unsafe, ok := errors.AsType[*UnsafeError](err); ok {
			key = unsafe.Key
		}
		if err == nil || key != tc.key || strings.Contains(err.Error(), canary) {
			t.Errorf("%s: got %v, want a refusal of %q that quotes nothing", tc.config, err, tc.key)
		}
	}
}

func TestArgoCDsFormatIsToldFromAKubeconfigUnderTheSameKey(t *testing.T) {
	for config, want := range map[string]string{
		`{"bearerToken": "argo"}`:              "argo",
		"---\n" + file(server, "token: plain"): "plain",
	} {
		cfg, err := Load(argoSecret(config), spec{}, Policy{})
		if err != nil || cfg.BearerToken != want || cfg.Host != "https://127.0.0.1:6443" {
			t.Errorf("%s: got %v, %v", want, cfg, err)
		}
	}
}

func TestAnAllowedAWSConfigRunsArgoCDsPlugin(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, argoAuthPlugin), nil, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	cfg, err := Load(argoSecret(`{"awsAuthConfig": {"clusterName": "c", "roleARN": "r", "profile": "p"}}`), spec{}, Policy{AllowExec: []string{argoAuthPlugin}})
	if err != nil {
		t.Fatal(err)
	}
	if args := strings.Join(cfg.ExecProvider.Args, " "); args != "aws --cluster-name c --role-arn r --profile p" {
		t.Errorf("the arguments are %q", args)
	}
}

func TestArgoCDsServerWithNoSchemeIsHTTPS(t *testing.T) {
	s := argoSecret(`{"bearerToken": "a"}`)
	s.Data["server"] = []byte("prod.example.com:6443")
	if access, err := Load(s, spec{}, Policy{}); err != nil || access.Host != "https://prod.example.com:6443" || access.BearerToken != "a" {
		t.Errorf("got %v, %v", access, err)
	}
}
