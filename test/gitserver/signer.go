package gitserver

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A Signer is a key that the real gpg or ssh-keygen has made.
type Signer struct {
	// Public is the key as people publish it: armored, or a .pub file.
	Public []byte

	t                 testing.TB
	format, key, home string
}

// NewSSHSigner makes a key of one of ssh-keygen's types.
func NewSSHSigner(t testing.TB, keyType string) *Signer {
	t.Helper()
	s := &Signer{t: t, format: "ssh", home: t.TempDir()}
	s.key = filepath.Join(s.home, "key")
	run(t, s.env(), nil, "ssh-keygen", "-q", "-t", keyType, "-N", "", "-C", "ada@example.com", "-f", s.key)
	var err error
	s.Public, err = os.ReadFile(s.key + ".pub")
	check(t, err)
	return s
}

// NewPGPSigner makes a key that lasts a year, in a keyring of its own whose gpg.conf has those lines.
func NewPGPSigner(t testing.TB, config ...string) *Signer {
	t.Helper()
	need(t, "gpg")
	home, err := os.MkdirTemp("", "gpg") // t.TempDir is too long for the agent's socket.
	check(t, err)
	s := &Signer{t: t, format: "openpgp", home: home}
	t.Cleanup(func() {
		run(t, s.env(), nil, "gpgconf", "--homedir", home, "--kill", "gpg-agent")
		_ = os.RemoveAll(home)
	})
	s.Configure(config...)
	s.GPG("--quick-generate-key", "Ada <ada@example.com>", "ed25519", "sign", "1y")
	_, listed, _ := strings.Cut(string(s.GPG("--list-keys", "--with-colons")), "fpr:::::::::")
	s.key, _, _ = strings.Cut(listed, ":")
	s.Public = s.GPG("--export", "--armor")
	return s
}

// Configure replaces an OpenPGP signer's gpg.conf.
func (s *Signer) Configure(lines ...string) {
	check(s.t, os.WriteFile(filepath.Join(s.home, "gpg.conf"), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
}

// Fingerprint names an OpenPGP key to gpg.
func (s *Signer) Fingerprint() string { return s.key }

// GPG runs gpg on an OpenPGP signer's keyring.
func (s *Signer) GPG(args ...string) []byte {
	s.t.Helper()
	return run(s.t, s.env(), nil, "gpg", append([]string{"--batch", "--pinentry-mode=loopback", "--passphrase="}, args...)...)
}

// Revoke revokes an OpenPGP key, and returns it as it is then published.
func (s *Signer) Revoke() []byte {
	s.t.Helper()
	certificate, err := os.ReadFile(filepath.Join(s.home, "openpgp-revocs.d", s.key+".rev"))
	check(s.t, err)
	run(s.t, s.env(), bytes.ReplaceAll(certificate, []byte(":-----BEGIN"), []byte("-----BEGIN")), "gpg", "--batch", "--import")
	return s.GPG("--export", "--armor")
}

// Sign returns an armored signature. Only SSH has a namespace.
func (s *Signer) Sign(payload []byte, namespace string) string {
	s.t.Helper()
	if s.format == "ssh" {
		return string(run(s.t, s.env(), payload, "ssh-keygen", "-Y", "sign", "-n", namespace, "-f", s.key))
	}
	return string(run(s.t, s.env(), payload, "gpg", "--batch", "--detach-sign", "--armor"))
}

func (s *Signer) env() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.home, "GNUPGHOME=" + s.home}
}
