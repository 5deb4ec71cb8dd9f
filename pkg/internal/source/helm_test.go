package source

import (
	"bytes"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source/helm"
	"github.com/crdfleet/crdfleet/test/chartrepo"
	"github.com/crdfleet/crdfleet/test/gitserver"
	"github.com/crdfleet/crdfleet/test/registry"
)

const crdsEnabled = `{"crds":{"enabled":true},"password":"s3cret"}`

func packChart(t *testing.T, version, kind string) []byte {
	return chartrepo.Pack(t, chartrepo.Chart(version, crd(kind)))
}

func helmLoader(t *testing.T, repository, version, values string, secret files) *Loader {
	t.Helper()
	return newLoader(v1alpha1.Source{Helm: &v1alpha1.HelmSource{
		Repository: repository, Chart: chartrepo.Name, Version: version, Namespace: "operators",
		Values:    &apiextensionsv1.JSON{Raw: []byte(values)},
		SecretRef: &v1alpha1.LocalReference{Name: newSecret(t, secret).Name},
	}}, hubEnv(t))
}

func chartLogin(password string, ca []byte) files {
	return files{"username": []byte("reader"), "password": []byte(password), "ca.crt": ca}
}

// renderLoader loads the usual chart, with more files.
func renderLoader(t *testing.T, values string, more files) *Loader {
	t.Helper()
	chart, server := chartrepo.Chart("1.0.0", crd("Cat")), chartrepo.New(t, "")
	maps.Copy(chart, more)
	server.Publish("1.0.0", chartrepo.Pack(t, chart))
	return helmLoader(t, server.URL, "", values, files{"ca.crt": server.CA})
}

func TestChartRepositoryIsFollowedWithinARange(t *testing.T) {
	t.Parallel()
	server := chartrepo.New(t, "s3cret")
	for version, kind := range map[string]string{"1.2.0": "Cat", "1.10.0": "Dog", "1.11.0-rc.1": "Eel", "2.0.0": "Fox"} {
		server.Publish(version, packChart(t, version, kind))
	}
	at := func(version string) *Loader {
		return helmLoader(t, server.URL, version, crdsEnabled, chartLogin("s3cret", server.CA))
	}
	fails(t, helmLoader(t, server.URL, "", crdsEnabled, chartLogin("s3cret-not", server.CA)), unfetched, "401")
	fails(t, at("3.x"), invalid, "the newest is 2.0.0")
	fails(t, at("latest"), invalid, "not a version or a semver range")
	loads(t, at(""), "Fox")
	loads(t, at("v1.2.0"), "Cat")
	loads(t, at("1.11.0-rc.1"), "Eel")

	spec := at("^1").spec.Source
	spec.Helm.SecretRef = secretFor(t, chartLogin("s3cret", server.CA), hostOf(server))
	l := newLoader(spec, hubEnv(t))
	first, downloads := loads(t, l, "Dog"), server.Downloads()
	if loads(t, l, "Dog") != first || server.Downloads() != downloads {
		t.Error("an unchanged repository was downloaded again")
	}
	server.Publish("2.1.0", packChart(t, "2.1.0", "Gnu"))
	if loads(t, l, "Dog") != first || server.Downloads() != downloads+1 {
		t.Error("a release outside the range cost more than the index")
	}
	server.List("1.12.0", "widgets-2.1.0.tgz", []byte("other bytes"))
	fails(t, l, unfetched, "but the index says")

	// This server lets in only those who send no password.
	elsewhere, packed := chartrepo.New(t, ""), packChart(t, "1.13.0", "Hen")
	elsewhere.Publish("1.13.0", packed)
	server.List("1.13.0", elsewhere.URL+"/widgets-1.13.0.tgz", packed)
	if origin := loads(t, l, "Hen").Origin; origin != "widgets 1.13.0" {
		t.Errorf("origin is %q", origin)
	}
}

func TestChartInARegistryIsFollowedWithinARange(t *testing.T) {
	t.Parallel()
	server := registry.New(t, registry.Options{TLS: true, Username: "reader", Password: "s3cret"})
	chartrepo.Push(t, server, "1.0.0", packChart(t, "1.0.0", "Cat"))
	chartrepo.Push(t, server, "latest", packChart(t, "9.0.0", "Fox"))
	at := func(version, password string) *Loader {
		return helmLoader(t, "oci://"+server.Host+"/charts", version, crdsEnabled, chartLogin(password, server.CA))
	}
	fails(t, at("", "s3cret-not"), unfetched, "401")
	fails(t, at("2.0.0", "s3cret"), invalid, "the newest is 1.0.0")

	l := at("1.x", "s3cret")
	if first := loads(t, l, "Cat"); loads(t, l, "Cat") != first || server.Downloads() != 1 {
		t.Errorf("an unchanged chart was downloaded %d times", server.Downloads())
	}
	chartrepo.Push(t, server, "1.1.0_build", packChart(t, "1.1.0+build", "Dog"))
	loads(t, l, "Dog")
	loads(t, at("1.0.0", "s3cret"), "Cat")
	loads(t, at("1.1.0+build", "s3cret"), "Dog")
}

func TestChartGivesTheCRDsOfItsEnabledSubcharts(t *testing.T) {
	t.Parallel()
	chart := files{
		"Chart.yaml": []byte(`{apiVersion: v2, name: widgets, version: 1.0.0, dependencies: [
			{name: packed, version: 1.0.0, condition: packed.enabled}, {name: plain, version: 1.0.0, tags: [extras]}]}`),
		"crds/dogs.yaml":       crd("Dog"),
		"templates/other.yaml": []byte("this is not: [YAML"),
		"templates/crds.yaml": bytes.Replace(crd("Cat"), []byte("\nmetadata:\n"),
			[]byte("\nmetadata:\n  labels: {release: '{{ .Release.Namespace }}.{{ .Release.Name }}{{ getHostByName \"localhost\" }}'}\n"), 1),
		"charts/packed-1.0.0.tgz":          chartrepo.Pack(t, files{"Chart.yaml": []byte("{apiVersion: v2, name: packed, version: 1.0.0}"), "crds/eels.yaml": crd("Eel")}),
		"charts/plain/Chart.yaml":          []byte("{apiVersion: v2, name: plain, version: 1.0.0}"),
		"charts/plain/templates/foxes.yml": crd("Fox"),
	}
	cat := loads(t, renderLoader(t, "{}", chart), "Cat", "Dog", "Eel", "Fox").Bundle.CRDs()[0].Object()
	if got := cat.Labels["release"]; got != "operators.widgets" {
		t.Errorf("the release was rendered as %q", got)
	}
	loads(t, renderLoader(t, `{"packed":{"enabled":false}}`, chart), "Cat", "Dog", "Fox")
	loads(t, renderLoader(t, `{"tags":{"extras":false}}`, chart), "Cat", "Dog", "Eel")
	delete(chart, "charts/packed-1.0.0.tgz")
	fails(t, renderLoader(t, "{}", chart), invalid, "packed is missing from charts/")
}

func TestChartErrorsQuoteNoValues(t *testing.T) {
	t.Parallel()
	for want, more := range map[string]files{
		"templates/a.yaml:1:3 cannot be rendered":     {"templates/a.yaml": []byte(`{{ fail .Values.password }}`)},
		"templates/b.yaml:1:3 cannot be rendered":     {"templates/b.yaml": []byte(`{{ tpl (print "{{" .Values.password) . }}`)},
		"templates/a.yaml:1:3: set a host":            {"templates/a.yaml": []byte(`{{ required "set a host" .Values.host }}`)},
		"a.yaml (as rendered):3 is not a valid":       {"templates/a.yaml": []byte("apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec: {{ .Values.password }}")},
		"schema.json of widgets: .password (pattern)": {"values.schema.json": []byte(`{"properties":{"password":{"pattern":"^x"}}}`)},
		"renders no CRD":                              {"templates/crds.yaml": nil},
	} {
		fails(t, renderLoader(t, crdsEnabled, more), invalid, want)
	}
}

// This test is not parallel, since it takes over the standard logger.
func TestRenderingNeitherLogsValuesNorFollowsASchemaReference(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a $ref was followed") }))
	defer server.Close()
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	loads(t, renderLoader(t, `{"crds":{"enabled":true},"global":{"a":{"b":{}}},"sub":{"global":{"a":{"b":"s3cret"}}}}`, files{
		"values.schema.json":    []byte(`{"$ref":"` + server.URL + `"}`),
		"charts/sub/Chart.yaml": []byte("{apiVersion: v2, name: sub, version: 1.0.0}"),
	}), "Cat")
	if strings.Contains(logged.String(), "s3cret") {
		t.Errorf("a value was logged: %s", &logged)
	}
}

func TestChartInAFolderIsRenderedOnlyOnTheCommandLine(t *testing.T) {
	t.Parallel()
	root, repository := t.TempDir(), files{"charts/w/crds/dogs.yaml": crd("Dog")}
	for name, data := range chartrepo.Chart("1.0.0", crd("Cat")) {
		repository["charts/w/"+name] = data
	}
	writeTree(t, root, repository, nil)
	writeTree(t, root, files{"all.zip": registry.Zip(t, repository)}, nil)
	server := newServer(t, gitserver.Options{})
	_, err := server.Commit("Add a chart", repository)
	must(t, err)

	for _, path := range []string{root + "/charts/w", root + "/charts/w/Chart.yaml", root + "/all.zip//charts/w", "git::" + server.URL + "//charts/w"} {
		charts := Charts{Release: helm.Release{Values: map[string]any{"crds": map[string]any{"enabled": true}}}}
		content, err := charts.LoadPaths(t.Context(), []string{path}, nil)
		must(t, err)
		wantKinds(t, content, "Cat", "Dog")
	}
	_, err = new(Charts).LoadPaths(t.Context(), []string{root}, nil)
	wantError(t, err, invalid, "charts/w is a Helm chart inside a plain folder")
	fails(t, gitLoader(v1alpha1.GitSource{URL: server.URL, Path: "charts/w"}), invalid, "such as charts/w/crds")
	loads(t, gitLoader(v1alpha1.GitSource{URL: server.URL, Path: "charts/w/crds"}), "Dog")
}

func TestChartThatOnlyMentionsCRDsIsToldHowToTurnThemOn(t *testing.T) {
	t.Parallel()
	fails(t, renderLoader(t, "{}", files{"templates/role.yaml": []byte("# It reads each CustomResourceDefinition.\nkind: ClusterRole")}), invalid, "crds.enabled")
}

func TestIndexWithTooManyValuesIsNotParsed(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte("[" + strings.Repeat("a,", 4_000_000) + "]"))
	}))
	defer server.Close()
	fails(t, newLoader(v1alpha1.Source{Helm: &v1alpha1.HelmSource{Repository: server.URL, Chart: "widgets"}}, Env{}), invalid, "more keys and values than the limit")
}

func TestArtifactThatIsNamedAsAChartIsSaidToBeNone(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := registry.New(t, registry.Options{})
	server.PushFlux(t, "team/crds", "1.0.0", registry.TarGz(t, files{"a.yaml": crd("Ant")}, nil))

	_, err := new(Charts).LoadPaths(t.Context(), []string{"helm+oci://" + server.Host + "/team/crds@1.0.0"}, nil)
	wantError(t, err, invalid, "not a Helm chart")

	content, err := new(Charts).LoadPaths(t.Context(), []string{"oci://" + server.Host + "/team/crds:1.0.0"}, nil)
	must(t, err)
	wantKinds(t, content, "Ant")
}
