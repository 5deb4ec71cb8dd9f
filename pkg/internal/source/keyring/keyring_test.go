package keyring

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/manifest"
	"github.com/crdfleet/crdfleet/test/gitserver"
)

var payload = []byte("tree 4b825dc\n\nAdd ants\n")

func verify(signature string, files ...string) error {
	keys := fetch.Keys{Secret: "signers"}
	for i, text := range files {
		keys.Files = append(keys.Files, manifest.File{Name: fmt.Sprint("key", i), Data: []byte(text)})
	}
	ring, err := Parse(keys)
	if err != nil {
		return err
	}
	return ring.Verify(payload, signature)
}

// want takes "" for success.
func want(t *testing.T, what string, err error, refusal string) {
	t.Helper()
	if (err == nil) != (refusal == "") || err != nil && (!fault.IsInvalid(err) || !strings.Contains(err.Error(), refusal) || strings.Contains(err.Error(), "s3cret")) {
		t.Errorf("%s: got %v (invalid: %t), want %q", what, err, fault.IsInvalid(err), refusal)
	}
}

func TestKeysAreTheSameHoweverTheyAreSaved(t *testing.T) {
	t.Parallel()
	pgp, otherPGP := gitserver.NewPGPSigner(t, "comment Ada's key"), string(gitserver.NewPGPSigner(t).Public)
	otherSSH := string(gitserver.NewSSHSigner(t, "ed25519").Public)
	for _, signer := range []*gitserver.Signer{pgp, gitserver.NewSSHSigner(t, "ed25519"), gitserver.NewSSHSigner(t, "ecdsa"), gitserver.NewSSHSigner(t, "rsa")} {
		key, signature := string(signer.Public), signer.Sign(payload, "git")
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(key)
		for how, text := range map[string]string{
			"clean": key, "BOM": "\uFEFF" + key, "CRLF": strings.ReplaceAll(key, "\n", "\r\n"), "UTF-16": utf16,
			"no final newline": strings.TrimSpace(key), "indented": "  " + strings.ReplaceAll(key, "\n", " \n  "),
			"no blank line": strings.ReplaceAll(key, "\n\n", "\n"), "double spaced": strings.ReplaceAll(key, "\n", "\n\n"),
			"after SSH": "# Team\n" + otherSSH + key, "in a KEYS file": "pub ed25519 2024-01-01\n" + otherPGP + "uid Ada\n" + key,
			"from a web page": strings.ReplaceAll(key, " ", "\u00a0"),
			"after cosign's":  "-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----\n" + key,
		} {
			want(t, how, verify(signature, otherPGP, text), "")
		}
		want(t, "strangers", verify(signature, otherPGP, otherSSH), "not a signing key in Secret signers")
		want(t, "other content", verify(signer.Sign([]byte("other"), "git"), key), "does not match its signature")
		want(t, "cut short", verify(signature[:60], key), "malformed signature")
		want(t, "none", verify("", key), "is not signed")
		want(t, "X.509", verify("-----BEGIN SIGNED MESSAGE-----\n", key), "neither OpenPGP nor SSH")
	}
	want(t, "binary", verify(pgp.Sign(payload, ""), string(pgp.GPG("--export"))), "")

	for text, refusal := range map[string]string{
		"":                           "no OpenPGP or SSH public key in Secret signers",
		otherSSH + "s3cret":          "in Secret signers: key0: line 2: it is not a public key",
		"\x00\xffs3cret":             "not a public key",
		otherPGP[:120]:               "cut short",
		"\x99s3cret":                 "damaged",
		"cert-authority " + otherSSH: "only the options",
		string(pgp.GPG("--export-secret-keys", "--armor")): "private key",
	} {
		want(t, "bad file", verify("", text), refusal)
	}
}

func TestOpenPGPKeyIsJudgedAsOfNow(t *testing.T) {
	t.Parallel()
	signer := gitserver.NewPGPSigner(t, "faked-system-time 20200101T000000!")
	expired, backdated := string(signer.Public), signer.Sign(payload, "")
	want(t, "expired", verify(backdated, expired), "which has expired")

	signer.Configure("faked-system-time 20200601T000000!")
	signer.GPG("--quick-set-expire", signer.Fingerprint(), "never")
	extended := string(signer.GPG("--export", "--armor"))
	want(t, "extended", verify(backdated, expired, extended), "")

	signer.Configure()
	signer.GPG("--quick-add-key", signer.Fingerprint(), "ed25519", "sign")
	bySubkey, withSubkey := signer.Sign(payload, ""), string(signer.GPG("--export", "--armor"))
	want(t, "subkey", verify(bySubkey, withSubkey), "")
	want(t, "unpublished subkey", verify(bySubkey, extended), "not a signing key")

	signer.Configure(fmt.Sprint("faked-system-time ", time.Now().Add(time.Hour).Unix()))
	if err := verify(signer.Sign(payload, ""), withSubkey); err == nil || fault.IsInvalid(err) || !strings.Contains(err.Error(), "in the future") {
		t.Errorf("a signer's fast clock: got %v, want an error that is tried again", err)
	}

	signer.Configure()
	revoked := string(signer.Revoke())
	for _, signature := range []string{backdated, bySubkey} {
		want(t, "revoked", verify(signature, revoked), "which is revoked")
		want(t, "revoked, beside an older export", verify(signature, withSubkey, revoked), "which is revoked")
	}
}

func TestAllowedSignersKeepTheirLimits(t *testing.T) {
	t.Parallel()
	signer := gitserver.NewSSHSigner(t, "ed25519")
	key, signature := string(signer.Public), signer.Sign(payload, "git")
	for before, refusal := range map[string]string{
		`ada@example.com,*@example.org`:                             "",
		`* namespaces="file,git"`:                                   "",
		`ada valid-after="20200101",valid-before="29990101000000Z"`: "",
		`ada namespaces="file"`:                                     "not a signing key",
		`ada namespaces="*,!git"`:                                   "not a signing key",
		`ada valid-before="20200101"`:                               "which has expired",
		`valid-before="20200101"`:                                   "which has expired",
		`ada valid-before="s3cret"`:                                 "line 1: valid-after and valid-before take",
		`ada cert-authority`:                                        "only the options",
		`@revoked *`:                                                "only the options",
	} {
		want(t, before, verify(signature, before+" "+key), refusal)
	}
	if err := verify(signature, `ada valid-after="29990101" `+key); err == nil || fault.IsInvalid(err) {
		t.Errorf("a key that is not valid yet: got %v, want an error that is tried again", err)
	}
	want(t, "a file's signature", verify(signer.Sign(payload, "file"), key), "not made for Git")
}
