package cli_test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/test/gitserver"
	"github.com/crdfleet/crdfleet/test/harness"
	"github.com/crdfleet/crdfleet/test/registry"
)

// checkAt runs check for a user who has only the given files in their home.
func checkAt(t *testing.T, home map[string][]byte, args ...string) harness.Result {
	t.Helper()
	folder := folderOf(t, home)
	result := harness.Command{
		Args: append([]string{"check", "-o", "json"}, args...),
		Env:  []string{"HOME=" + folder, "DOCKER_CONFIG=", "SSH_AUTH_SOCK=", "SSL_CERT_FILE=" + filepath.Join(folder, "ca.crt")},
		Dir:  folder,
	}.Run(t)
	if strings.Contains(result.Stdout+result.Stderr, "s3cret") {
		t.Errorf("a credential was printed: %v", result)
	}
	return result
}

func checkedDigest(t *testing.T, home map[string][]byte, args ...string) string {
	t.Helper()
	result := checkAt(t, home, args...)
	if result.ExitCode != 0 {
		t.Fatalf("%v: %v", args, result)
	}
	return decode[struct{ Digest string }](t, result.Stdout).Digest
}

func wantRefusal(t *testing.T, result harness.Result, parts ...string) {
	t.Helper()
	if err := contains(result.Stderr, parts...); err != nil || result.ExitCode != 1 {
		t.Errorf("want exit status 1 and %q, got %v", parts, result)
	}
}

func TestFilenameTakesArchivesArtifactsAndRepositories(t *testing.T) {
	t.Parallel()
	type home = map[string][]byte
	tree := home{"crds/a.yaml": harness.YAML(harness.CRD("example.com", "Ant")), "b.yaml": harness.YAML(harness.CRD("example.com", "Bee"))}
	want := checkedDigest(t, tree, "-f", "crds")

	archive := registry.TarGz(t, tree, nil)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive) }))
	defer web.Close()
	oci := registry.New(t, registry.Options{TLS: true, Username: "me", Password: "s3cret"})
	oci.PushFlux(t, "crds", "v1", archive)
	repository := func(opts gitserver.Options) *gitserver.Server {
		server, err := gitserver.New(opts)
		check(t, err)
		t.Cleanup(server.Close)
		commit, err := server.Commit("Add the CRDs", tree)
		check(t, err)
		check(t, server.Tag("v1", commit))
		return server
	}
	https, ssh := repository(gitserver.Options{TLS: true, Password: "s3cret"}), repository(gitserver.Options{SSH: true})
	withLogin := func(password string) string {
		return strings.Replace(https.URL, "://", "://me:"+password+"@", 1) + "//crds?ref=v1"
	}
	pinned := func(data []byte) string {
		return fmt.Sprintf("%s/a.tar.gz//crds#sha256=%x", web.URL, sha256.Sum256(data))
	}
	artifact := "oci://" + oci.Host + "/crds:v1//crds"
	_, stranger := harness.Certificate(t, time.Now())

	for _, test := range []struct {
		argument string
		home     home
		refusal  string
	}{
		{"a.zip//crds", home{"a.zip": registry.Zip(t, tree)}, ""},
		{pinned(archive), nil, ""},
		{pinned(nil), nil, "checksum"},
		{artifact, home{"ca.crt": oci.CA, ".docker/config.json": oci.DockerConfig("me", "s3cret")}, ""},
		{artifact, home{"ca.crt": oci.CA, ".docker/config.json": oci.DockerConfig("me", "old-s3cret")}, "401"},
		{withLogin("s3cret"), home{"ca.crt": https.CA}, ""},
		{withLogin("old-s3cret"), home{"ca.crt": https.CA}, "401"},
		{ssh.URL + "//crds", home{".ssh/known_hosts": ssh.KnownHosts, ".ssh/id_ed25519": ssh.Identity}, ""},
		{ssh.URL + "//crds", home{".ssh/known_hosts": ssh.KnownHosts, ".ssh/id_ecdsa": stranger}, "authenticate"},
	} {
		if test.refusal != "" {
			wantRefusal(t, checkAt(t, test.home, "-f", test.argument), test.refusal)
		} else if got := checkedDigest(t, test.home, "-f", test.argument); got != want {
			t.Errorf("%s: got digest %s, want %s", test.argument, got, want)
		}
	}
}

func TestCheckCountsTheDocumentsThatItSkips(t *testing.T) {
	t.Parallel()
	bundle := append(harness.YAML(harness.CRD("example.com", "Ant")), "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n"...)
	check(t, contains(run(t, 0, "check", "-f", harness.TempFile(t, "install.yaml", bundle)).Stdout, "skipped 1 other document"))
}

func TestFlagsSelectAndPatch(t *testing.T) {
	t.Parallel()
	home := map[string][]byte{
		"all.yaml":   harness.YAML(harness.CRD("example.com", "Ant"), harness.CRD("example.com", "Bee"), harness.CRD("example.org", "Cat")),
		"want.yaml":  harness.YAML(harness.CRD("example.com", "Ant", harness.WithShortNames("a", "an"))),
		"patch.yaml": []byte("- {op: add, path: /spec/names/shortNames, value: [a]}\n"),
	}
	got := checkedDigest(t, home, "-f", "all.yaml", "--include", "*.com", "--exclude", "bees.*",
		"--patch", "ants.example.com=patch.yaml", "--patch", "*=[{op: add, path: /spec/names/shortNames/-, value: an}]")
	if want := checkedDigest(t, home, "-f", "want.yaml"); got != want {
		t.Errorf("got digest %s, want %s", got, want)
	}
	wantRefusal(t, checkAt(t, home, "-f", "all.yaml", "--include", "dogs.*"), "matches no CRD")
	wantRefusal(t, checkAt(t, home, "-f", "all.yaml", "--patch", "patch.yaml"), "CRD=FILE")
}

const savedCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: lamps.example.com
spec:
  group: example.com
  names: {kind: Lamp, plural: lamps}
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        description: "above\n---\nbelow"
        properties:
          "on": {type: string, enum: ["="]}
          "y": {type: string, enum: ["="]}
`

func TestFilesAreReadAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	edit := func(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(savedCRD) }
	asJSON, err := yaml.YAMLToJSON([]byte(savedCRD))
	check(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(edit("\n", "\r\n"))
	check(t, err)
	clean := map[string][]byte{"clean.yaml": []byte(savedCRD)}
	want := checkedDigest(t, clean, "-f", ".")
	for name, text := range map[string]string{
		"marked.yml":      "\uFEFF" + strings.TrimSpace(savedCRD),
		"powershell.YAML": utf16,
		"plain.json":      string(asJSON),
		"list.json":       `{"apiVersion":"v1","kind":"List","items":[` + string(asJSON) + `]}`,
		"typed.json":      `{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinitionList","items":[` + string(asJSON) + `]}`,
		"exported.yaml":   edit("metadata:", "metadata:\n  resourceVersion: '7'\n  generation: 2") + "status: {storedVersions: [v1]}\n",
		"markers.yaml":    "--- # one\n---\n# two\n---\n" + edit(`"above\n---\nbelow"`, "|-\n          above\n          ---\n          below") + "...\n",
		"words.yaml":      edit(`"on"`, "on", `"y"`, "y", `"="`, "="),
		"anchors.yaml":    edit(`"on": `, `"on": &a `, `"y": {type: string, enum: ["="]}`, `"y": {<<: *a}`),
		"bundle.yaml":     savedCRD + "---\napiVersion: apps/v1\nkind: Deployment\n---\n" + savedCRD,
	} {
		if got := checkedDigest(t, map[string][]byte{name: []byte(text)}, "-f", "."); got != want {
			t.Errorf("%s: got digest %s, want %s", name, got, want)
		}
	}
	for text, parts := range map[string][]string{
		savedCRD + savedCRD:                            {"in.yaml:20", "duplicate key"},
		edit("scope", "scop"):                          {"in.yaml:8", "unknown field"},
		edit("Cluster", "Namespaced"):                  {"in.yaml", "clean.yaml", "twice"},
		"<!DOCTYPE html>":                              {"in.yaml", "HTML"},
		"version https://git-lfs.github.com/spec/v1\n": {"in.yaml", "Git LFS"},
		"{{- if .Values.crds }}\n" + savedCRD:          {"in.yaml:1", "Helm template"},
		edit("io/v1", "io/v1beta1"):                    {"in.yaml:1", "v1beta1"},
		"[" + strings.Repeat("1,", 5_000_000) + "1]":   {"in.yaml", "limit"},
	} {
		clean["in.yaml"] = []byte(text)
		wantRefusal(t, checkAt(t, clean, "-f", "."), parts...)
	}
}

func TestEveryPublishedReleaseLoadsOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	releases, err := filepath.Glob(filepath.Join(harness.Corpus(t, "."), "*", "*v[0-9]*"))
	check(t, cmp.Or(err, contains(fmt.Sprint(releases), "gateway-api")))
	refusals := map[string]string{"cert-manager-helm-templated": "unrendered Helm template", "legacy-v1beta1": "v1beta1 is not supported"}
	for _, release := range releases {
		if refusal := refusals[filepath.Base(filepath.Dir(release))]; refusal != "" {
			wantRefusal(t, checkAt(t, nil, "-f", release), refusal)
		} else if checkedDigest(t, nil, "-f", release) == "" {
			t.Errorf("%s has no digest", release)
		}
	}
}
