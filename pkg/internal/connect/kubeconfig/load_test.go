package kubeconfig

import (
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

const (
	// canary stands for whatever in a Secret must stay out of errors.
	canary = "hunter2"
	server = "server: 'https://127.0.0.1:6443'"
)

type spec = v1alpha1.ManagedClusterSpec

// file is a kubeconfig with one context, given its cluster's and user's fields.
func file(cluster, user string) string {
	return fmt.Sprintf(`{clusters: [{name: c, cluster: {%s}}], users: [{name: u, user: {%s}}],
  contexts: [{name: x, context: {cluster: c, user: u}}]}`, cluster, user)
}

func secret(kubeconfig string) *corev1.Secret {
	return &corev1.Secret{Data: map[string][]byte{"kubeconfig": []byte("---\n" + kubeconfig)}}
}

func plugin(command, fields string) string {
	return fmt.Sprintf("exec: {apiVersion: client.authentication.k8s.io/v1, command: '%s', %s}", command, fields)
}

// installPlugin puts a plugin named "login" on PATH. It answers with $TOKEN.
func installPlugin(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	script := `#!/bin/sh
echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "'$TOKEN'"}}'`
	if err := os.WriteFile(filepath.Join(dir, "login"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
}

var unsafeCases = []struct {
	name, kubeconfig, override string
	key, flag                  string
}{
	{name: "CA file", kubeconfig: file(server+", certificate-authority: /hunter2", ""), key: "certificate-authority"},
	{name: "certificate file", kubeconfig: file(server, "client-certificate: /hunter2"), key: "client-certificate"},
	{name: "key file", kubeconfig: file(server, "client-key: /hunter2"), key: "client-key"},
	{name: "token file beside a token", kubeconfig: file(server, "token: a, tokenFile: /hunter2"), key: "tokenFile"},
	{name: "auth provider", kubeconfig: file(server, "auth-provider: {name: hunter2}"), key: "auth-provider"},
	{name: "unlisted plugin", kubeconfig: file(server, plugin(canary, "")), key: "exec", flag: flagAllowExec},
	{name: "path to a listed name", kubeconfig: file(server, plugin("/hunter2/login", "")), key: "exec", flag: flagAllowExec},
	{name: "relative path", kubeconfig: file(server, plugin("./login", "")), key: "exec", flag: flagAllowExec},
	{name: "no verification", kubeconfig: file(server+", insecure-skip-tls-verify: true", ""), key: "insecure-skip-tls-verify", flag: flagAllowInsecureTLS},
	{name: "http", kubeconfig: file("server: 'http://127.0.0.1'", ""), key: "server", flag: flagAllowInsecureTLS},
	{name: "HTTP", kubeconfig: file("server: 'HTTP://127.0.0.1'", ""), key: "server", flag: flagAllowInsecureTLS},
	{name: "no scheme", kubeconfig: file("server: '127.0.0.1:6443'", ""), key: "server", flag: flagAllowInsecureTLS},
	{name: "http override", kubeconfig: file(server, ""), override: "http://127.0.0.1", key: "spec.server", flag: flagAllowInsecureTLS},
	{name: "override with no scheme", kubeconfig: file(server, ""), override: "localhost:6443", key: "spec.server", flag: flagAllowInsecureTLS},
}

func TestUnsafeKubeconfigsAreRefusedByKey(t *testing.T) {
	for _, tc := range unsafeCases {
		t.Run(tc.name, func(t *testing.T) {
			_, err := Load(secret(tc.kubeconfig), spec{Server: tc.override}, Policy{AllowExec: []string{"login", "./login"}})
			unsafe, ok := errors.AsType[*UnsafeError](err)
			if !ok || unsafe.Key != tc.key || unsafe.Flag != tc.flag {
				t.Fatalf("got %#v, want a refusal of %q that names the flag %q", err, tc.key, tc.flag)
			}
			if text := err.Error(); !strings.Contains(text, tc.key) || !strings.Contains(text, tc.flag) || strings.Contains(text, canary) {
				t.Errorf("%q should name the key and the flag, and no value", text)
			}
			_, err = Load(secret(tc.kubeconfig), spec{Server: tc.override}, Policy{AllowInsecureTLS: true})
			if allowed := err == nil; allowed != (tc.flag == flagAllowInsecureTLS) {
				t.Errorf("with insecure TLS allowed, got %v", err)
			}
		})
	}
}

func TestAPluginsEnvironmentCannotSteerIt(t *testing.T) {
	installPlugin(t)
	for name, allowed := range map[string]bool{
		"AWS_PROFILE": true, "AWS_REGION": true, "AWS_STS_REGIONAL_ENDPOINTS": true, "AZURE_CLIENT_ID": true,
		"PATH": false, "Path": false, "PATH=/tmp:": false, "LD_PRELOAD": false, "DYLD_INSERT_LIBRARIES": false,
		"BASH_ENV": false, "ENV": false, "PYTHONSTARTUP": false, "CLOUDSDK_PYTHON": false, "NODE_OPTIONS": false,
		"HOME": false, "AWS_CONFIG_FILE": false, "AWS_ENDPOINT_URL_STS": false, "https_proxy": false, "": false,
	} {
		kubeconfig := file(server, plugin("login", fmt.Sprintf("env: [{name: '%s', value: hunter2}]", name)))
		_, err := Load(secret(kubeconfig), spec{}, Policy{AllowExec: []string{"login"}})
		unsafe, refused := errors.AsType[*UnsafeError](err)
		if allowed && err != nil || !allowed && (!refused || unsafe.Key != "exec.env[0]") {
			t.Errorf("%q: got %v, want allowed=%t", name, err, allowed)
		}
	}
}

var invalidCases = []struct{ name, kubeconfig, want string }{
	{"empty", "", "no contexts"},
	{"broken YAML", "a: b\n\thunter2: [", "near line"},
	{"unknown anchor", "users: *hunter2", "well-formed"},
	{"scalar", canary, "well-formed"},
	{"other kind", "{apiVersion: v1, kind: hunter2}", "well-formed"},
	{"duplicate user", "users: [{name: hunter2, user: {token: hunter2}}, {name: hunter2}]", "well-formed"},
	{"dangling current context", "{current-context: hunter2, contexts: [{name: a}]}", "current-context"},
	{"ambiguous context", "contexts: [{name: hunter2}, {name: b}]", "2 contexts"},
	{"dangling cluster", "contexts: [{name: a, context: {cluster: hunter2}}]", "names a cluster"},
	{"dangling user", strings.Replace(file(server, ""), "user: u", "user: hunter2", 1), "names a user"},
	{"no server", file("", ""), "no server"},
	{"no host", file("server: 'https://:6443'", ""), "not an address"},
	{"other scheme", file("server: 'unix://hunter2'", ""), "not an address"},
	{"password in server", file("server: 'https://a:hunter2@127.0.0.1'", ""), "may not hold"},
	{"broken proxy", file(server+", proxy-url: 'http://a:hunter2%@127.0.0.1'", ""), "proxy-url"},
	{"proxy password taken for a host", file(server+", proxy-url: 'http://hunter2:1/x@127.0.0.1'", ""), "proxy-url"},
	{"CA that is not PEM", file(server+", certificate-authority-data: aHVudGVyMg==", ""), "no PEM certificate"},
	{"certificate without key", file(server, "client-certificate-data: aHVudGVyMg=="), "client-key-data"},
	{"two identities", file(server, "token: hunter2, username: hunter2"), "exclude each other"},
	{"plugin API", file(server, "exec: {command: absent, apiVersion: hunter2}"), "exec.apiVersion"},
	{"missing plugin", file(server, plugin("absent", "installHint: hunter2")), "not on the hub's PATH"},
}

func TestInvalidKubeconfigsAreExplainedWithoutQuotingThem(t *testing.T) {
	t.Setenv("KUBERNETES_MASTER", "https://127.0.0.1:1")
	t.Setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
	for _, tc := range invalidCases {
		t.Run(tc.name, func(t *testing.T) {
			_, err := Load(secret(tc.kubeconfig), spec{}, Policy{AllowExec: []string{"absent"}})
			if _, unsafe := errors.AsType[*UnsafeError](err); err == nil || unsafe {
				t.Fatalf("got %v, want it to be invalid", err)
			}
			if !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), canary) {
				t.Errorf("got %q, want %q and no value", err, tc.want)
			}
		})
	}
}

func TestTheKeyIsChosenInOrderOfPreference(t *testing.T) {
	for _, tc := range []struct{ keys, explicit, want string }{
		{keys: "config value.yaml value kubeconfig", want: "kubeconfig"},
		{keys: "config value.yaml value", want: "value"},
		{keys: "config value.yaml", want: "value.yaml"},
		{keys: "config other", want: "config"},
		{keys: "other", want: "other"},
		{keys: "kubeconfig other", explicit: "other", want: "other"},
		{keys: "kubeconfig", explicit: "other"},
		{keys: "one other"},
		{keys: ""},
	} {
		data := map[string][]byte{}
		for key := range strings.FieldsSeq(tc.keys) {
			data[key] = secret(file(server, "token: "+key)).Data["kubeconfig"]
		}
		cfg, err := Load(&corev1.Secret{Data: data}, spec{SecretRef: v1alpha1.KubeconfigReference{Key: tc.explicit}}, Policy{})
		if (err != nil) != (tc.want == "") || err == nil && cfg.BearerToken != tc.want {
			t.Errorf("%+v: got %v, %v", tc, cfg, err)
		}
	}
}

func TestOnlyTheChosenContextCounts(t *testing.T) {
	data := secret(`current-context: laptop
clusters: [{name: c, cluster: {server: "http://localhost"}}]
users: [{name: person, user: {tokenFile: /token}}, {name: robot, user: {token: "robot\n"}}]
contexts: [{name: laptop, context: {cluster: c, user: person}}, {name: hub, context: {cluster: c, user: robot}}]`)
	data.Annotations = map[string]string{v1alpha1.AnnotationHosts: "127.0.0.1"}

	cfg, err := Load(data, spec{Context: "hub", Server: "https://127.0.0.1:6443/prefix"}, Policy{})
	if err != nil || cfg.Host != "https://127.0.0.1:6443/prefix" || cfg.BearerToken != "robot" {
		t.Errorf("got %v, %v, want the robot at spec.server", cfg, err)
	}
	if _, err := Load(data, spec{}, Policy{}); err == nil || !strings.Contains(err.Error(), "tokenFile") {
		t.Errorf("got %v, want the current context to be refused", err)
	}
	if _, err := Load(data, spec{Context: "typo"}, Policy{}); err == nil || !strings.Contains(err.Error(), `"typo"`) {
		t.Errorf("got %v, want the unknown context to be named", err)
	}
}

func TestPlainHTTPCarriesNoCredentials(t *testing.T) {
	cfg, err := Load(secret(file("server: '127.0.0.1:8001'", "token: hunter2")), spec{}, Policy{AllowInsecureTLS: true})
	if err != nil || cfg.Host != "http://127.0.0.1:8001" || cfg.BearerToken != "" {
		t.Errorf("got %v, %v", cfg, err)
	}
}

func get(t *testing.T, cfg Access) (http.Header, error) {
	t.Helper()
	client, err := rest.HTTPClientFor(cfg.Config)
	if err != nil {
		t.Fatal(err)
	}
	response, err := client.Get(cfg.Host)
	if err != nil {
		return nil, err
	}
	return response.Header, response.Body.Close()
}

func TestAnAllowedPluginAuthenticatesWithoutATerminal(t *testing.T) {
	installPlugin(t)
	echo := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Seen", r.Header.Get("Authorization"))
	}))
	defer echo.Close()
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: echo.Certificate().Raw}))
	kubeconfig := file(server+", certificate-authority-data: "+ca, plugin("login", "interactiveMode: Always, env: [{name: TOKEN, value: minted}]"))

	cfg, err := Load(secret(kubeconfig), spec{Server: echo.URL}, Policy{AllowExec: []string{"login"}})
	if err != nil {
		t.Fatal(err)
	}
	if mode := cfg.ExecProvider.InteractiveMode; mode != clientcmdapi.NeverExecInteractiveMode {
		t.Errorf("the plugin's mode is %s", mode)
	}
	if header, err := get(t, cfg); err != nil || header.Get("Seen") != "Bearer minted" {
		t.Errorf("the server saw %v, %v", header, err)
	}
}

func TestAProxysRefusalDoesNotShowItsPassword(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusProxyAuthRequired)
	}))
	defer proxy.Close()
	cfg, err := Load(secret(file(fmt.Sprintf("server: '%s', proxy-url: 'http://a:hunter2@%s'",
		"https://"+proxy.Listener.Addr().String(), proxy.Listener.Addr()), "")), spec{}, Policy{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := get(t, cfg); err == nil || !strings.Contains(err.Error(), "Proxy Authentication") || strings.Contains(err.Error(), canary) {
		t.Errorf("got %v, want the proxy's refusal and no password", err)
	}
}

func FuzzLoadYieldsNothingUnsafeAndQuotesNothing(f *testing.F) {
	f.Add(file(server, "token: hunter2"))
	for _, tc := range unsafeCases {
		f.Add(tc.kubeconfig)
	}
	for _, tc := range invalidCases {
		f.Add(tc.kubeconfig)
	}
	f.Add(`{"bearerToken": "hunter2"}`)
	for _, tc := range argoRefusals {
		f.Add(tc.config)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, data := range []*corev1.Secret{secret(text), argoSecret(text), {Data: map[string][]byte{"server": []byte(text), "config": []byte(`{"bearerToken": "a"}`)}}} {
			cfg, err := Load(data, spec{}, Policy{})
			if err != nil {
				if strings.Contains(err.Error(), canary) {
					t.Fatalf("%q quotes the Secret", err)
				}
				continue
			}
			if !strings.HasPrefix(cfg.Host, "https://") || cfg.Insecure || cfg.ExecProvider != nil || cfg.AuthProvider != nil ||
				cfg.CAFile+cfg.CertFile+cfg.KeyFile+cfg.BearerTokenFile != "" {
				t.Fatalf("unsafe result: %v", cfg)
			}
		}
	})
}
