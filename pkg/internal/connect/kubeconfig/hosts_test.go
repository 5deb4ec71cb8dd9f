package kubeconfig

import (
	"encoding/base64"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// pin is the field by which a kubeconfig trusts the tests' servers, which share one certificate.
func pin(s *httptest.Server) string {
	return ", certificate-authority-data: " + base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
}

func TestCredentialsGoOnlyWhereTheirSecretAllows(t *testing.T) {
	authority := httptest.NewTLSServer(nil)
	authority.Close()
	const other, insecure = "https://localhost:7443", ", insecure-skip-tls-verify: true"
	for _, tc := range []struct{ cluster, hosts, override, offered string }{
		{cluster: server},
		{cluster: server, override: "https://127.0.0.1:6443/prefix"},
		{cluster: server + pin(authority), override: other},
		{cluster: server, override: other, hosts: "localhost"},
		{cluster: server, override: other, offered: "localhost:7443"},
		{cluster: server, override: "https://127.0.0.1", offered: "127.0.0.1"},
		{cluster: server + insecure, override: other, offered: "localhost:7443"},
		{cluster: "", override: other, offered: "localhost:7443"},
		{cluster: server + pin(authority), override: other, hosts: "127.0.0.1", offered: "127.0.0.1,localhost:7443"},
		{cluster: server + pin(authority), hosts: "localhost", offered: "localhost,127.0.0.1:6443"},
	} {
		s := secret(file(tc.cluster, "token: hunter2"))
		if tc.hosts != "" {
			s.Annotations = map[string]string{v1alpha1.AnnotationHosts: tc.hosts}
		}
		_, err := Load(s, spec{Server: tc.override}, Policy{AllowInsecureTLS: true})
		_, unsafe := errors.AsType[*UnsafeError](err)
		if tc.offered == "" && err != nil || tc.offered != "" && (!unsafe || !strings.HasSuffix(err.Error(), "'crdfleet.io/hosts="+tc.offered+"'")) {
			t.Errorf("%+v: got %v", tc, err)
		}
	}
}

func TestATokenFollowsARedirectOnlyToAListedHost(t *testing.T) {
	var reached atomic.Bool
	elsewhere := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer elsewhere.Close()
	front := httptest.NewTLSServer(http.RedirectHandler(elsewhere.URL, http.StatusFound))
	defer front.Close()
	s := secret(file("server: '"+front.URL+"'"+pin(front), "token: hunter2"))
	for _, listed := range []bool{false, true} {
		if listed {
			s.Annotations = map[string]string{v1alpha1.AnnotationHosts: "127.0.0.1"}
		}
		access, err := Load(s, spec{}, Policy{})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := get(t, access); (err == nil) != listed || reached.Load() != listed {
			t.Errorf("listed: %t, reached: %t, error: %v", listed, reached.Load(), err)
		}
	}
}

func TestAnAddressWithNoSchemeIsHTTPSBesideACertificate(t *testing.T) {
	authority := httptest.NewTLSServer(nil)
	authority.Close()
	access, err := Load(secret(file("server: 'localhost:6443'"+pin(authority), "token: a")), spec{}, Policy{})
	if err != nil || access.Host != "https://localhost:6443" || access.BearerToken != "a" {
		t.Errorf("got %v, %v", access, err)
	}
}

func TestOnlyATokensValueIsLeftOutOfTheFingerprint(t *testing.T) {
	installPlugin(t)
	seen := map[string]string{}
	for _, fields := range [][2]string{
		{server, "token: TOKEN"}, {server, ""}, {server, "token: TOKEN, as: other"}, {server, "username: a, password: b"},
		{server, "username: a, password: c"}, {server, plugin("login", "args: [a]")}, {server, plugin("login", "args: [b]")},
		{"server: 'https://localhost'", "token: TOKEN"}, {server + ", proxy-url: 'http://localhost'", "token: TOKEN"},
		{server + ", tls-server-name: a", "token: TOKEN"},
	} {
		kubeconfig, policy := file(fields[0], fields[1]), Policy{AllowExec: []string{"login"}}
		before, err := Load(secret(kubeconfig), spec{}, policy)
		after, errAfter := Load(secret(strings.ReplaceAll(kubeconfig, "TOKEN", "next")), spec{}, policy)
		if err != nil || errAfter != nil || before.Fingerprint != after.Fingerprint || seen[before.Fingerprint] != "" {
			t.Errorf("%v: got %v, %v, and the fingerprint of %q", fields, err, errAfter, seen[before.Fingerprint])
		}
		seen[before.Fingerprint] = kubeconfig
	}
}
