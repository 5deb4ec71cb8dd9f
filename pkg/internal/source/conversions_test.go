package source

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source/helm"
	"github.com/crdfleet/crdfleet/test/gitserver"
	"github.com/crdfleet/crdfleet/test/harness"
	"github.com/crdfleet/crdfleet/test/registry"
)

const dogRules = `apiVersion: crdfleet.io/v1alpha1
kind: Conversion
metadata:
  name: dogs.example.com
spec:
  rules:
  - from: .spec.age
    when: self > 1.0
    drop: true
`

var wantDogRules = []v1alpha1.ConversionRule{{From: ".spec.age", When: "self > 1.0", Drop: true}}

func wantRules(t *testing.T, content *Content, err error, want []v1alpha1.ConversionRule) {
	t.Helper()
	must(t, err)
	if got := content.Bundle.Get("dogs.example.com").Rules(); !slices.Equal(got, want) {
		t.Errorf("got the rules %+v, want %+v", got, want)
	}
}

// fromFiles writes files, and loads those paths among them as the command line does.
func fromFiles(t *testing.T, spec Spec, content files, stdin string, paths ...string) (*Content, error) {
	t.Helper()
	root := t.TempDir()
	writeTree(t, root, content, nil)
	for i, path := range paths {
		if path != "-" {
			paths[i] = filepath.Join(root, path)
		}
	}
	loaded, err := new(Charts).LoadPaths(t.Context(), paths, strings.NewReader(stdin))
	if err != nil {
		return nil, err
	}
	return spec.Refine(loaded)
}

func TestRulesComeWithTheCRDsFromEachKindOfSource(t *testing.T) {
	t.Parallel()
	both := files{"dogs.yaml": crd("Dog"), "rules.yaml": []byte(dogRules)}
	repository := newServer(t, gitserver.Options{})
	_, err := repository.Commit("Add dogs", both)
	must(t, err)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(both[r.URL.Path[1:]]) }))
	defer web.Close()
	artifacts := registry.New(t, registry.Options{})
	artifacts.PushFlux(t, "crds", "v1", registry.TarGz(t, both, nil))
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: harness.Name(t)}, BinaryData: both}
	must(t, harness.Shared(t, 0).Client.Create(t.Context(), configMap))
	for _, spec := range []v1alpha1.Source{
		{Git: &v1alpha1.GitSource{URL: repository.URL}},
		{HTTP: &v1alpha1.HTTPSource{URLs: []string{web.URL + "/rules.yaml", web.URL + "/dogs.yaml"}}},
		{ConfigMap: &v1alpha1.LocalReference{Name: configMap.Name}},
		{OCI: &v1alpha1.OCISource{Ref: artifacts.Host + "/crds:v1", PlainHTTP: true}},
	} {
		content, err := newLoader(spec, hubEnv(t)).Load(t.Context())
		wantRules(t, content, err, wantDogRules)
	}
	for _, paths := range [][]string{{"."}, {"rules.yaml", "dogs.yaml"}, {"dogs.yaml", "-"}} {
		content, err := fromFiles(t, Spec{}, both, dogRules, paths...)
		wantRules(t, content, err, wantDogRules)
	}
}

func TestRulesAreCheckedAgainstThePatchedCRD(t *testing.T) {
	t.Parallel()
	moved := strings.Replace(dogRules, "drop: true", "to: .years", 1)
	both := files{"dogs.yaml": crd("Dog"), "cats.yaml": crd("Cat"), "rules.yaml": []byte(moved)}
	_, err := fromFiles(t, Spec{}, both, "", ".")
	wantError(t, err, invalid, "rules.yaml:9: dogs.example.com: rule 1: to: the storage version has no .years")

	spec := patchOfCats(`[{op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/years, value: {type: integer}}]`)
	spec.Patches[0].CRD = "dogs.*"
	want := []v1alpha1.ConversionRule{{From: ".spec.age", When: "self > 1.0", To: ".years"}}
	content, err := fromFiles(t, spec, both, "", ".")
	wantRules(t, content, err, want)

	spec.Conversions = []v1alpha1.Conversion{{CRD: "dogs.example.com", Rules: want}}
	content, err = fromFiles(t, spec, both, "", "dogs.yaml")
	wantRules(t, content, err, want)
	spec.Conversions[0].Rules = wantDogRules
	_, err = fromFiles(t, spec, both, "", ".")
	wantError(t, err, invalid, "rules.yaml:4 and in conversions[0]")

	content, err = fromFiles(t, Spec{Source: v1alpha1.Source{Exclude: []string{"dogs.*"}}}, both, "", ".")
	must(t, err)
	wantKinds(t, content, "Cat")
}

func TestAKustomizationKeepsAConversionAsItWasWritten(t *testing.T) {
	t.Parallel()
	build := func(more, rules string) (*Content, error) {
		return fromFiles(t, Spec{}, files{
			"kustomization.yaml": []byte("resources: [dogs.yaml, rules.yaml]\n" + more), "dogs.yaml": crd("Dog"), "rules.yaml": []byte(rules),
		}, "", ".")
	}
	const renames, other = "namePrefix: prod-\nnameSuffix: -eu\nnamespace: prod\nlabels: [{pairs: {a: b}}]", "{apiVersion: v1, kind: Secret, metadata: {name: a}}\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(dogRules, "\n", "\r\n"))
	must(t, err)
	for _, rules := range []string{
		dogRules, wide, other + "---\n" + dogRules + "---\n" + strings.Replace(other, "Secret", "Pod", 1),
		strings.Replace(dogRules, "metadata:", "metadata:\n  annotations: {config.kubernetes.io/local-config: 'true'}", 1),
	} {
		content, err := build(renames, rules)
		wantRules(t, content, err, wantDogRules)
	}
	_, err = build(renames, other+"---\n"+strings.Replace(dogRules, "1.0", "", 1))
	wantError(t, err, invalid, "rules.yaml:10: dogs.example.com: rule 1: when: not valid CEL")

	content, err := build(`patches: [{target: {kind: Conversion}, patch: "- {op: remove, path: /spec/rules/0/when}"}]`, dogRules)
	wantRules(t, content, err, []v1alpha1.ConversionRule{{From: ".spec.age", Drop: true}})
}

func TestAChartMayRenderTheRulesForItsCRDs(t *testing.T) {
	t.Parallel()
	release := helm.Release{Values: map[string]any{"limit": "1.0", "password": "s3cret"}}
	with := func(action string) string { return strings.Replace(dogRules, "1.0", action, 1) }
	content, err := fromChart(t, release, Spec{}, with("{{ .Values.limit }}"))
	wantRules(t, content, err, wantDogRules)

	_, err = fromChart(t, release, Spec{}, with("{{ .Values.password }}"))
	wantError(t, err, invalid, "crds.yaml (as rendered):8 is not a valid rule")
	_, err = fromChart(t, release, Spec{}, with("'{{ uuidv4 }}'"))
	wantError(t, err, invalid, "dogs.example.com differs at /rules/0/when from one render to the next")
}
