package git

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"io"
	"net"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantInvalid(t *testing.T, err error, text string) {
	t.Helper()
	if !fault.IsInvalid(err) || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got %v (invalid: %t), want %q and no credential", err, fault.IsInvalid(err), text)
	}
}

func TestGitURLsAreCheckedBeforeUse(t *testing.T) {
	for address, refusal := range map[string]string{
		"file:///srv/crds":                    "not supported",
		"git://127.0.0.1/crds":                "not supported",
		"/srv/crds":                           "not a server's address",
		"../crds":                             "not a server's address",
		`C:\crds`:                             "not a server's address",
		"file:/srv/crds":                      "not a server's address",
		"me:s3cret@127.0.0.1:crds":            "not a server's address",
		"https://s3cret@127.0.0.1/crds":       "holds credentials",
		"ssh://git:s3cret@127.0.0.1/crds":     "holds credentials",
		"https://me:s3cret%@127.0.0.1/crds":   "malformed",
		"https://127.0.0.1/crds?token=s3cret": "query",
	} {
		_, err := parseURL(address)
		wantInvalid(t, err, refusal)
	}
	for address, want := range map[string]string{
		"git@example.com:team/crds.git":  "git example.com team/crds.git",
		"ssh://me@example.com:2/~/crds":  "me example.com:2 ~/crds",
		"ssh://example.com/srv/crds.git": " example.com /srv/crds.git",
	} {
		u, err := parseURL(address)
		must(t, err)
		if got := u.User.Username() + " " + u.Host + " " + u.Path; got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}

func TestGitDownloadIsBounded(t *testing.T) {
	_, err := io.ReadAll(tree.Capped(bytes.NewReader(make([]byte, 2<<20)), "it", 1<<20))
	wantInvalid(t, err, "limit of 1 MiB")

	const header = "PACK\x00\x00\x00\x02"
	_, err = readPack(t.Context(), strings.NewReader(header+"\x7f\xff\xff\xff"))
	wantInvalid(t, err, "more objects than the limit")
	const oneBlobOf4GiB = "\x00\x00\x00\x01" + "\xb0\x80\x80\x80\x80\x01"
	_, err = readPack(t.Context(), strings.NewReader(header+oneBlobOf4GiB))
	wantInvalid(t, err, "inflates past the limit of 256 MiB")
}

func TestKnownHostsPatterns(t *testing.T) {
	public, _, err := ed25519.GenerateKey(nil)
	must(t, err)
	key, err := ssh.NewPublicKey(public)
	must(t, err)
	for line, trusted := range map[string]bool{
		"other,Git.Example.com KEY":                         true,
		"# comment\n*.example.com KEY":                      true,
		knownhosts.HashHostname("git.example.com") + " KEY": true,
		knownhosts.HashHostname("example.com") + " KEY":     false,
		"[git.example.com]:2222 KEY":                        false,
		"*.example.com,!git.* KEY":                          false,
		"git.example.com KEY@revoked * KEY":                 false,
		"@cert-authority git.example.com KEY":               false,
	} {
		const address = "git.example.com:22"
		var config ssh.ClientConfig
		err := trustKnownHosts(&config, bytes.ReplaceAll([]byte(line), []byte("KEY"), ssh.MarshalAuthorizedKey(key)), address)
		if err == nil {
			err = config.HostKeyCallback(address, &net.TCPAddr{}, key)
		}
		if (err == nil) != trusted {
			t.Errorf("%q: got %v, want trusted: %t", line, err, trusted)
		}
	}
}

func TestKnownHostsAuthority(t *testing.T) {
	newSigner := func() ssh.Signer {
		_, private, err := ed25519.GenerateKey(nil)
		must(t, err)
		signer, err := ssh.NewSignerFromKey(private)
		must(t, err)
		return signer
	}
	authority, host := newSigner(), newSigner()
	certificate := &ssh.Certificate{Key: host.PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{"git.example.com"}, ValidBefore: ssh.CertTimeInfinity}
	must(t, certificate.SignCert(rand.Reader, authority))
	keys := strings.NewReplacer("CA", string(ssh.MarshalAuthorizedKey(authority.PublicKey())), "HOST", string(ssh.MarshalAuthorizedKey(host.PublicKey())))
	for file, trusted := range map[string]bool{
		"@cert-authority *.example.com CA":                true,
		"@cert-authority *.example.com HOST":              false,
		"@cert-authority *.example.com CA@revoked * CA":   false,
		"@cert-authority *.example.com CA@revoked * HOST": false,
		"git.example.com CA":                              false,
	} {
		var config ssh.ClientConfig
		must(t, trustKnownHosts(&config, []byte(keys.Replace(file)), "git.example.com:22"))
		if err := config.HostKeyCallback("git.example.com:22", &net.TCPAddr{}, certificate); (err == nil) != trusted {
			t.Errorf("%q: got %v, want trusted: %t", file, err, trusted)
		}
	}
}
