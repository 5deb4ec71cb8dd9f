package source

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/chartrepo"
	"github.com/crdfleet/crdfleet/test/harness"
	"github.com/crdfleet/crdfleet/test/registry"
)

// secretFor makes a Secret whose credentials may go to these hosts alone.
func secretFor(t *testing.T, data files, hosts ...string) *v1alpha1.LocalReference {
	t.Helper()
	secret := newSecret(t, data)
	secret.Annotations = map[string]string{"crdfleet.io/hosts": strings.Join(hosts, ",")}
	must(t, harness.Shared(t, 0).Client.Update(t.Context(), secret))
	return &v1alpha1.LocalReference{Name: secret.Name}
}

func plainChart(t *testing.T, version, kind string) []byte {
	return chartrepo.Pack(t, files{"Chart.yaml": chartrepo.Chart(version, nil)["Chart.yaml"], "crds/a.yaml": crd(kind)})
}

func chartSource(repository, version string, secret *v1alpha1.LocalReference) v1alpha1.Source {
	return v1alpha1.Source{Helm: &v1alpha1.HelmSource{Repository: repository, Chart: chartrepo.Name, Version: version, SecretRef: secret}}
}

func hostOf(server *chartrepo.Server) string { return strings.Split(server.URL, "/")[2] }

func TestIndexEntryLeadsToARegistry(t *testing.T) {
	t.Parallel()
	index, public := chartrepo.New(t, "s3cret"), registry.New(t, registry.Options{TLS: true})
	private := registry.New(t, registry.Options{TLS: true, Username: "reader", Password: "s3cret"})
	at := func(version string, hosts ...string) *Loader {
		return newLoader(chartSource(index.URL, version, secretFor(t, chartLogin("s3cret", index.CA), append(hosts, hostOf(index))...)), hubEnv(t))
	}
	cat, dog := plainChart(t, "1.0.0+b1", "Cat"), plainChart(t, "2.0.0", "Dog")
	chartrepo.Push(t, public, "1.0.0_b1", cat)
	index.List("1.0.0+b1", "oci://"+public.Host+"/charts/widgets:1.0.0+b1", cat)
	loads(t, at("1.x"), "Cat")

	chartrepo.Push(t, private, "2.0.0", dog)
	index.List("2.0.0", "oci://"+private.Host+"/charts/widgets", dog)
	if fails(t, at("2.x"), unfetched, "401"); private.Logins() != 0 {
		t.Error("the password went to a host that only the index names")
	}
	loads(t, at("2.x", private.Host), "Dog")

	elsewhere, eel := chartrepo.New(t, "s3cret"), plainChart(t, "3.0.0", "Eel")
	elsewhere.Publish("3.0.0", eel)
	index.List("3.0.0", elsewhere.URL+"/widgets-3.0.0.tgz", eel)
	fails(t, at("3.x"), unfetched, "401")
	loads(t, at("3.x", hostOf(elsewhere)), "Eel")
}

func TestIndexOfManyChartsIsRead(t *testing.T) {
	t.Parallel()
	// As helm repo index writes it: 150 charts in 300 versions each.
	entry := "  - annotations:\n      images: |\n" + strings.Repeat("        - name: a\n          image: docker.io/a:1\n", 12) +
		"    apiVersion: v2\n    created: \"2025-01-01T00:00:00Z\"\n    keywords:\n    - a\n    urls:\n    - %s-1.0.%d.tgz\n    version: 1.0.%[2]d\n"
	index := []byte("apiVersion: v1\nentries:\n")
	for i := range 150 {
		name := fmt.Sprint("widgets-", i)
		if i == 75 {
			name = chartrepo.Name
		}
		index = fmt.Appendf(index, "  %s:\n", name)
		for patch := range 300 {
			index = fmt.Appendf(index, entry, name, patch)
		}
	}
	_, url := newSite(t, files{"/index.yaml": append(index, "generated: \"2025-01-01T00:00:00Z\"\n"...), "/widgets-1.0.299.tgz": plainChart(t, "1.0.299", "Cat")})
	loads(t, newLoader(chartSource(url, "", nil), Env{}), "Cat")
}

func TestIndexIsReadHoweverItIsWritten(t *testing.T) {
	t.Parallel()
	const usual = "apiVersion: v1\nentries:\n  other:\n  - 7\n  widgets:\n  - urls:\n    - a.tgz\n\n# a comment\n    version: 1.0.0\n  -\n  zoo: []"
	for name, index := range map[string]string{
		"usual":         usual,
		"BOM and CRLF":  "\ufeff" + strings.ReplaceAll(usual, "\n", "\r\n"),
		"JSON":          `{"apiVersion":"v1","entries":{"widgets":[{"version":"1.0.0","urls":["a.tgz"]}]}}`,
		"an alias":      "entries:\n  other:\n  - urls: &u [a.tgz]\n  widgets:\n  - {version: 1.0.0, urls: *u}\n",
		"an annotation": "annotations:\n  widgets:\n    text\nentries:\n    widgets:\n    - {version: 1.0.0, urls: [a.tgz]}\n",
	} {
		t.Run(name, func(t *testing.T) {
			_, url := newSite(t, files{"/index.yaml": []byte(index), "/a.tgz": plainChart(t, "1.0.0", "Cat")})
			loads(t, newLoader(chartSource(url, "", nil), Env{}), "Cat")
		})
	}
	for want, index := range map[string]string{
		"index.yaml:4: the entries of chart widgets are malformed": "entries:\n  other: []\n  widgets:\n  - 7\n",
		"no version of this chart":                                 "entries:\n  other:\n  - version: 1.0.0\n",
		"index.yaml:3: the index is not valid YAML":                "apiVersion: v1\nentries:\n\twidgets: []\n",
		"perhaps a web page":                                       "<html>",
	} {
		_, url := newSite(t, files{"/index.yaml": []byte(index)})
		fails(t, newLoader(chartSource(url, "", nil), Env{}), invalid, want)
	}
}

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data) // A buffer takes everything.
	_ = w.Close()
	return packed.Bytes()
}

func TestContentEncodingLeavesTheDigestOfAFileAlone(t *testing.T) {
	t.Parallel()
	chart, archive := plainChart(t, "1.0.0", "Cat"), registry.TarGz(t, files{"a.yaml": crd("Ant")}, nil)
	index := fmt.Appendf(nil, "entries: {widgets: [{version: 1.0.0, urls: [a.tgz], digest: '%x'}]}", sha256.Sum256(chart))
	// A store labels a .tgz as it is, or holds it compressed once more, whatever the client accepts.
	for _, encode := range []func([]byte) []byte{bytes.Clone, gzipped} {
		served := files{"/index.yaml": gzipped(index), "/b.yaml": gzipped(crd("Bee")), "/a.tgz": encode(chart), "/crds": encode(archive)}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(served[r.URL.Path])
		}))
		t.Cleanup(server.Close)
		loads(t, newLoader(chartSource(server.URL, "", nil), Env{}), "Cat")
		loads(t, httpLoader(v1alpha1.HTTPSource{URLs: []string{
			fmt.Sprintf("%s/crds#sha256=%x", server.URL, sha256.Sum256(archive)),
			fmt.Sprintf("%s/b.yaml#sha256=%x", server.URL, sha256.Sum256(crd("Bee"))),
		}}), "Ant", "Bee")
	}
}

func TestPlusInATagIsAnUnderscore(t *testing.T) {
	server := registry.New(t, registry.Options{})
	server.Push(t, "crds", "1.0.0_b1", emptyConfig, registry.Layer{Data: crd("Ant")})
	loads(t, ociLoader(v1alpha1.OCISource{Ref: "oci://" + server.Host + "/crds:1.0.0+b1"}), "Ant")
}

func TestMissingCredentialHelperMattersOnlyToAPrivateImage(t *testing.T) {
	public, private := registry.New(t, registry.Options{}), registry.New(t, registry.Options{Username: "me", Password: "s3cret"})
	public.Push(t, "crds", "latest", emptyConfig, registry.Layer{Data: crd("Ant")})
	for _, helper := range []string{"not-installed", "desktop.exe"} {
		home := t.TempDir()
		writeTree(t, home, files{"config.json": fmt.Appendf(nil, `{"credsStore":%q}`, helper)}, nil)
		t.Setenv("DOCKER_CONFIG", home)
		at := func(server *registry.Server) *Loader {
			return newLoader(v1alpha1.Source{OCI: &v1alpha1.OCISource{Ref: server.Host + "/crds"}}, Env{CommandLine: true})
		}
		loads(t, at(public), "Ant")
		fails(t, at(private), unfetched, helper)
	}
}

func TestDockerConfigKeysAreMatchedByPathAndWildcard(t *testing.T) {
	t.Parallel()
	server := registry.New(t, registry.Options{TLS: true, Username: "me", Password: "s3cret"})
	server.Push(t, "team/crds", "latest", emptyConfig, registry.Layer{Data: crd("Ant")})
	host, wildcard := server.Host, strings.Replace(server.Host, "127", "*", 1)
	at := func(right, wrong string) *Loader {
		config := fmt.Appendf(nil, `{"auths":{%q:{"username":"me","password":"s3cret"},%q:{"username":"me","password":"other"}}}`, right, wrong)
		secret := secretFor(t, files{".dockerconfigjson": config, "ca.crt": server.CA}, host)
		return newLoader(v1alpha1.Source{OCI: &v1alpha1.OCISource{Ref: host + "/team/crds", SecretRef: secret}}, hubEnv(t))
	}
	loads(t, at(host+"/team", host), "Ant")
	loads(t, at(host+"/team", host+"/other"), "Ant")
	loads(t, at("https://"+host+"/v2/", host+"/zoo"), "Ant")
	loads(t, at(wildcard, "127.0.0.1"), "Ant")
	loads(t, at(host, wildcard), "Ant")
	fails(t, at(host+"/other", strings.Replace(host, "127.0", "*", 1)), invalid, "no entry for "+host+"/team/crds")
}

func TestPasswordGoesOnlyToATokenServiceThatTheSecretLists(t *testing.T) {
	t.Parallel()
	server := registry.New(t, registry.Options{TLS: true, Username: "reader", Password: "s3cret", SeparateRealm: true})
	server.Push(t, "crds", "latest", emptyConfig, registry.Layer{Data: crd("Ant")})
	at := func(data files, hosts ...string) *Loader {
		return newLoader(v1alpha1.Source{OCI: &v1alpha1.OCISource{Ref: server.Host + "/crds", SecretRef: secretFor(t, data, hosts...)}}, hubEnv(t))
	}
	// An identity token travels in the body of a POST.
	identity := files{".dockerconfigjson": fmt.Appendf(nil, `{"auths":{%q:{"identitytoken":"s3cret"}}}`, server.Host), "ca.crt": server.CA}
	for _, data := range []files{chartLogin("s3cret", server.CA), identity} {
		fails(t, at(data, server.Host), invalid, "crdfleet.io/hosts="+server.Host+","+server.RealmHost)
	}
	if server.Logins() != 0 {
		t.Error("the password was sent")
	}
	loads(t, at(chartLogin("s3cret", server.CA), server.Host, server.RealmHost), "Ant")
}

func TestRegistryOnLoopbackIsNeverDowngraded(t *testing.T) {
	t.Parallel()
	plain, secure := registry.New(t, registry.Options{}), registry.New(t, registry.Options{TLS: true})
	plain.Push(t, "crds", "latest", emptyConfig, registry.Layer{Data: crd("Ant")})
	loads(t, ociLoader(v1alpha1.OCISource{Ref: plain.Host + "/crds"}), "Ant")
	fails(t, ociLoader(v1alpha1.OCISource{Ref: secure.Host + "/crds"}), unfetched, "certificate")
	trust := secretFor(t, files{"ca.crt": secure.CA}, plain.Host)
	fails(t, newLoader(v1alpha1.Source{OCI: &v1alpha1.OCISource{Ref: plain.Host + "/crds", SecretRef: trust}}, hubEnv(t)), unfetched, "HTTP response to HTTPS client")
}

func TestDockerConfigIsReadHoweverItIsSavedAndNeverQuoted(t *testing.T) {
	server := registry.New(t, registry.Options{TLS: true, Username: "me", Password: "s3cret"})
	server.Push(t, "crds", "latest", emptyConfig, registry.Layer{Data: crd("Ant")})
	inSecret := func(config []byte) *Loader {
		secret := secretFor(t, files{".dockerconfigjson": config, "ca.crt": server.CA}, server.Host)
		return newLoader(v1alpha1.Source{OCI: &v1alpha1.OCISource{Ref: server.Host + "/crds", SecretRef: secret}}, hubEnv(t))
	}
	loads(t, inSecret(append([]byte("\ufeff"), server.DockerConfig("me", "s3cret")...)), "Ant")

	// A token that was encoded without its user name.
	const bare = `{"auths":{%q:{"auth":"czNjcmV0"}}}`
	fails(t, inSecret(fmt.Appendf(nil, bare, server.Host)), invalid, "malformed")
	home, local := t.TempDir(), registry.New(t, registry.Options{Username: "me", Password: "s3cret"})
	writeTree(t, home, files{"config.json": fmt.Appendf(nil, bare, local.Host)}, nil)
	t.Setenv("DOCKER_CONFIG", home)
	fails(t, newLoader(artifactSource(local.Host+"/crds"), Env{CommandLine: true}), unfetched, "your docker login could not be read")
}
