package source

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/chartrepo"
	"github.com/crdfleet/crdfleet/test/harness"
	"github.com/crdfleet/crdfleet/test/registry"
)

// A publisher signs with the real cosign, helm and gpg, in a home of its own.
type publisher struct {
	t           *testing.T
	home, tools string
	env         []string
}

func newPublisher(t *testing.T, tool string) publisher {
	t.Helper()
	root, err := harness.Root()
	must(t, err)
	p := publisher{t: t, home: t.TempDir(), tools: filepath.Join(root, "hack", "tool.sh")}
	if out, err := exec.CommandContext(t.Context(), p.tools, tool, "version").CombinedOutput(); err != nil {
		t.Fatalf("installing %s: %v\n%s", tool, err, out)
	}
	// Whatever is not for loopback, such as a transparency log, ends here.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("%s tried to reach %s", tool, r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	p.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.home, "COSIGN_PASSWORD=", "HTTPS_PROXY=" + proxy.URL, "HTTP_PROXY=" + proxy.URL}
	return p
}

func (p publisher) run(name string, args ...string) []byte {
	p.t.Helper()
	if name == "cosign" || name == "helm" {
		name, args = p.tools, append([]string{name}, args...)
	}
	cmd := exec.CommandContext(p.t.Context(), name, args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = p.home, p.env, &stderr
	out, err := cmd.Output()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return out
}

func (p publisher) read(name string) []byte {
	p.t.Helper()
	data, err := os.ReadFile(filepath.Join(p.home, name))
	must(p.t, err)
	return data
}

func newCosigner(t *testing.T) publisher {
	p := newPublisher(t, "cosign")
	p.run("cosign", "generate-key-pair")
	return p
}

func (p publisher) cosign(verb, reference string, bundle bool, more ...string) {
	p.t.Helper()
	p.run("cosign", append([]string{verb, reference, "--key=cosign.key", "--yes", "--allow-http-registry",
		"--use-signing-config=false", "--tlog-upload=false", fmt.Sprint("--new-bundle-format=", bundle)}, more...)...)
}

func verifiedBy(t *testing.T, spec v1alpha1.Source, keys files) *Loader {
	t.Helper()
	spec.Verify = &v1alpha1.Verification{SecretRef: v1alpha1.LocalReference{Name: newSecret(t, keys).Name}}
	return newLoader(spec, hubEnv(t))
}

func artifactSource(ref string) v1alpha1.Source {
	return v1alpha1.Source{OCI: &v1alpha1.OCISource{Ref: ref}}
}

func publicPEM(t *testing.T) []byte {
	public, _, err := ed25519.GenerateKey(nil)
	must(t, err)
	der, err := x509.MarshalPKIXPublicKey(public)
	must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})
}

func TestArtifactIsTakenOnlyOnceCosignHasSignedItsDigest(t *testing.T) {
	t.Parallel()
	p, stranger := newCosigner(t), publicPEM(t)
	for name, test := range map[string]struct{ bundle, referrers bool }{
		"sig tag": {}, "bundle under the referrers tag": {bundle: true}, "bundle as a referrer": {bundle: true, referrers: true},
	} {
		t.Run(name, func(t *testing.T) {
			p.t = t
			server := registry.New(t, registry.Options{Referrers: test.referrers})
			signed, spec := server.Push(t, "crds", "v1", emptyConfig, registry.Layer{Data: crd("Ant")}), artifactSource(server.Host+"/crds:v1")
			l := verifiedBy(t, spec, files{"old.pub": stranger, "cosign.pub": p.read("cosign.pub")})
			if fails(t, l, invalid, signed+" is refused: it has no cosign signature"); server.Downloads() != 0 {
				t.Error("an unsigned artifact was downloaded")
			}

			p.cosign("sign", server.Host+"/crds@"+signed, test.bundle)
			first, downloads := loads(t, l, "Ant"), server.Downloads()
			if loads(t, l, "Ant") != first || server.Downloads() != downloads {
				t.Error("an unchanged signature was downloaded again")
			}
			fails(t, verifiedBy(t, spec, files{"old.pub": stranger}), invalid, "not made by a key in Secret")

			moved := server.Push(t, "crds", "v1", emptyConfig, registry.Layer{Data: crd("Bee")})
			fails(t, l, invalid, "no cosign signature")
			server.CopySignatures("crds", signed, moved)
			fails(t, l, invalid, "made for another digest")
		})
	}
}

func TestAttestationIsNoSignature(t *testing.T) {
	t.Parallel()
	p, server := newCosigner(t), registry.New(t, registry.Options{Referrers: true})
	ref := server.Host + "/crds@" + server.Push(t, "crds", "v1", emptyConfig, registry.Layer{Data: crd("Ant")})
	writeTree(t, p.home, files{"scan.json": []byte(`{"passed":false}`)}, nil)
	p.cosign("attest", ref, true, "--predicate=scan.json", "--type=https://example.com/scan")
	public := string(p.read("cosign.pub"))
	l := verifiedBy(t, artifactSource(ref), files{"cosign.pub": []byte(public)})
	fails(t, l, invalid, "no cosign signature")
	p.cosign("sign", ref, true)
	loads(t, l, "Ant")

	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(public)
	must(t, err)
	for _, saved := range []string{utf16, "\ufeff" + strings.ReplaceAll(public, "\n", "\r\n  "), string(publicPEM(t)) + strings.TrimSpace(public)} {
		loads(t, verifiedBy(t, artifactSource(ref), files{"key": []byte(saved)}), "Ant")
	}
	fails(t, verifiedBy(t, artifactSource(ref), files{"key": []byte(public[:80])}), invalid, "key: a public key is damaged")
	fails(t, verifiedBy(t, artifactSource(ref), files{"key": p.read("cosign.key"), "token": []byte("s3cret")}), invalid, "no cosign public key")
}

func TestCosignKeysOfEveryKindVerify(t *testing.T) {
	t.Parallel()
	p384, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	must(t, err)
	rsa2048, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	_, edwards, err := ed25519.GenerateKey(nil)
	must(t, err)
	for _, key := range []crypto.Signer{p384, rsa2048, edwards} {
		p := newPublisher(t, "cosign")
		der, err := x509.MarshalPKCS8PrivateKey(key)
		must(t, err)
		writeTree(t, p.home, files{"own.pem": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})}, nil)
		p.run("cosign", "import-key-pair", "--key=own.pem", "--output-key-prefix=cosign")
		for _, bundle := range []bool{false, true} {
			server := registry.New(t, registry.Options{})
			ref := server.Host + "/crds@" + server.Push(t, "crds", "v1", emptyConfig, registry.Layer{Data: crd("Ant")})
			p.cosign("sign", ref, bundle)
			loads(t, verifiedBy(t, artifactSource(ref), files{"cosign.pub": p.read("cosign.pub")}), "Ant")
		}
	}
}

// newChartSigner has a key that gpg has made, and returns its public half. revoked.asc
// in its home is that half after a revocation.
func newChartSigner(t *testing.T) (publisher, []byte) {
	if _, err := exec.LookPath("gpg"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("gpg is not on PATH")
	}
	p := newPublisher(t, "helm")
	// The path of gpg-agent's socket has to be short.
	gnupg, err := os.MkdirTemp("", "gpg") //nolint:usetesting // See above.
	must(t, err)
	defer func() { must(t, os.RemoveAll(gnupg)) }()
	defer p.run("gpgconf", "--homedir", gnupg, "--kill", "gpg-agent")
	gpg := func(args ...string) []byte {
		return p.run("gpg", append([]string{"--homedir", gnupg, "--batch", "--pinentry-mode=loopback", "--passphrase="}, args...)...)
	}
	gpg("--quick-generate-key", "Ada <ada@example.com>", "rsa2048")
	writeTree(t, p.home, files{"secring.gpg": gpg("--export-secret-keys")}, nil)
	public := gpg("--export", "--armor")
	certificates, err := filepath.Glob(filepath.Join(gnupg, "openpgp-revocs.d", "*.rev"))
	must(t, err)
	certificate, err := os.ReadFile(certificates[0])
	must(t, err)
	writeTree(t, p.home, files{"ada.rev": bytes.ReplaceAll(certificate, []byte(":-----BEGIN"), []byte("-----BEGIN"))}, nil)
	gpg("--import", "ada.rev")
	gpg("--export", "--armor", "--output=revoked.asc")
	return p, public
}

// packSigned leaves the chart and its provenance file in the home too.
func (p publisher) packSigned(version, kind string) (packed, provenance []byte) {
	writeTree(p.t, p.home, files{"widgets/Chart.yaml": chartrepo.Chart(version, nil)["Chart.yaml"], "widgets/crds/a.yaml": crd(kind)}, nil)
	p.run("helm", "package", "widgets", "--sign", "--key=Ada", "--keyring=secring.gpg")
	return p.read("widgets-" + version + ".tgz"), p.read("widgets-" + version + ".tgz.prov")
}

func TestChartIsTakenOnlyWithItsOwnSignature(t *testing.T) {
	t.Parallel()
	p, public := newChartSigner(t)
	_, stranger := newChartSigner(t)
	packed, provenance := p.packSigned("1.0.0+b1", "Cat")

	t.Run("in a chart repository", func(t *testing.T) {
		server := chartrepo.New(t, "s3cret")
		spec := chartSource(server.URL, "", secretFor(t, chartLogin("s3cret", server.CA), hostOf(server)))
		l := verifiedBy(t, spec, files{"ada.asc": public})
		server.Publish("1.0.0+b1", packed)
		fails(t, l, invalid, "widgets-1.0.0+b1.tgz is refused: it has no provenance file")
		server.Store("widgets-1.0.0+b1.tgz.prov", bytes.Replace(provenance, []byte("name: widgets"), []byte("name: gadgets"), 1))
		fails(t, l, invalid, "invalid signature")
		server.Store("widgets-1.0.0+b1.tgz.prov", provenance)
		loads(t, l, "Cat")
		fails(t, verifiedBy(t, spec, files{"other.asc": stranger}), invalid, "not signed by a key in Secret")
		fails(t, verifiedBy(t, spec, files{"cosign.pub": publicPEM(t)}), invalid, "no OpenPGP")
		loads(t, verifiedBy(t, spec, files{"a.asc": stranger, "b.asc": public, "c.asc": stranger}), "Cat")
		fails(t, verifiedBy(t, spec, files{"ada-2024.asc": public, "ada-2025.asc": p.read("revoked.asc")}), invalid, "revoked")

		server.List("2.0.0", "widgets-1.0.0+b1.tgz", packed)
		fails(t, l, invalid, `a file named "widgets-2.0.0.tgz"`)
		_, other := p.packSigned("3.0.0", "Dog")
		server.Publish("3.0.0", plainChart(t, "3.0.0", "Eel"))
		server.Store("widgets-3.0.0.tgz.prov", other)
		fails(t, l, invalid, "sum does not match")
	})

	t.Run("in a registry", func(t *testing.T) {
		server, cosigner := registry.New(t, registry.Options{}), newCosigner(t)
		spec := chartSource("oci://"+server.Host+"/charts", "", nil)
		p.run("helm", "push", "widgets-1.0.0+b1.tgz", "oci://"+server.Host+"/charts", "--plain-http")
		byPGP, byCosign := verifiedBy(t, spec, files{"ada.asc": public}), verifiedBy(t, spec, files{"cosign.pub": cosigner.read("cosign.pub")})
		byEither := verifiedBy(t, spec, files{"ada.asc": public, "cosign.pub": cosigner.read("cosign.pub")})
		loads(t, byPGP, "Cat")
		loads(t, byEither, "Cat")
		fails(t, byCosign, invalid, "no cosign signature")
		fails(t, verifiedBy(t, spec, files{"other.asc": stranger}), invalid, "not signed by a key in Secret")
		fails(t, verifiedBy(t, spec, files{"token": []byte("s3cret")}), invalid, "not a public key")

		newer := chartrepo.Push(t, server, "2.0.0", plainChart(t, "2.0.0", "Dog"))
		fails(t, byEither, invalid, "no cosign signature, and widgets-2.0.0.tgz is refused: it has no provenance file")
		cosigner.cosign("sign", server.Host+"/charts/widgets@"+newer, true)
		loads(t, byCosign, "Dog")
		loads(t, byEither, "Dog")
		fails(t, byPGP, invalid, "no provenance file")
	})
}
