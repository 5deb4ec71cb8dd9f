package source

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/gitserver"
)

func TestKustomizationIsBuiltFromAllOfTheRepository(t *testing.T) {
	t.Parallel()
	server := newServer(t, gitserver.Options{})
	_, err := server.Commit("Add an overlay", files{
		"base/kustomization.yaml": []byte("resources: [cats.yaml]"),
		"base/cats.yaml":          crd("Cat"),
		"base/unlisted.yaml":      crd("Eel"),
		"shared/dogs.yaml":        crd("Dog"),
		"prod/Kustomization":      []byte("resources: [../base, ../shared/dogs.yaml]\npatches: [{path: names.yaml}]\ntransformers: [label.yaml]"),
		"prod/names.yaml":         []byte("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: cats.example.com}, spec: {names: {shortNames: [kitty]}}}"),
		"prod/label.yaml":         []byte("{apiVersion: builtin, kind: LabelTransformer, metadata: {name: l}, labels: {tier: prod}, fieldSpecs: [{path: metadata/labels, create: true}]}"),
	})
	must(t, err)
	for _, path := range []string{"prod", "prod/Kustomization"} {
		cat := loads(t, gitLoader(v1alpha1.GitSource{URL: server.URL, Path: path}), "Cat", "Dog").Bundle.CRDs()[0].Object()
		if len(cat.Spec.Names.ShortNames) != 1 || cat.Labels["tier"] != "prod" {
			t.Errorf("%s: the patch or the label is missing: %v, %v", path, cat.Spec.Names, cat.Labels)
		}
	}
	fails(t, gitLoader(v1alpha1.GitSource{URL: server.URL}), invalid, "(as built in base)")
}

func TestKustomizationReachesNothingOutsideTheSource(t *testing.T) {
	withTheChartsMemory(t)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the build asked for %s", r.URL) }))
	defer server.Close()
	const builtin = `transformers: ["{apiVersion: builtin, metadata: {name: x}, kind: %s}"]`
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for field, want := range map[string]string{
		"resources: ['URL?token=s3cret']":                   "is remote",
		"bases: ['git::URL']":                               "is remote",
		"components: [URL]":                                 "is remote",
		"crds: [URL]":                                       "is remote",
		"configurations: [URL]":                             "is remote",
		"openapi: {path: URL}":                              "is remote",
		"patches: [{path: URL}]":                            "is remote",
		"patchesJson6902: [{path: URL}]":                    "is remote",
		"patchesStrategicMerge: [URL]":                      "is remote",
		"replacements: [{path: URL}]":                       "is remote",
		"configMapGenerator: [{name: a, files: [k=URL]}]":   "is remote",
		"secretGenerator: [{name: a, env: URL}]":            "is remote",
		"generators: [URL]":                                 "is remote",
		"validators: [URL]":                                 "is remote",
		fmt.Sprintf(builtin, "PatchTransformer, PATH: URL"): "is remote",
		fmt.Sprintf(builtin, "HelmChartInflationGenerator"): "use the helm source",
		"helmCharts: [{name: a, repo: URL}]":                "use the helm source",
		"transformers: [../cats.yaml]":                      "is a plugin",
		"transformers: [..]":                                "list its files",
		"resources: [../../cats.yaml]":                      "leads outside the source",
		"resources: [../link.yaml]":                         "leads outside the source",
		"resources: [/cats.yaml]":                           "absolute path",
		"resources: [gone.yaml]":                            "nested/kustomization.yaml: gone.yaml does not exist",
		"resources: [../bomb.yaml]":                         "after reading bomb.yaml: it takes more memory than the limit",
		"resources: [..]":                                   "cycle detected",
		"resource: [../cats.yaml]":                          "unknown field",
	} {
		t.Run(field, func(t *testing.T) {
			root := t.TempDir()
			writeTree(t, root, files{
				"cats.yaml":                        crd("Cat"),
				"source/cats.yaml":                 crd("Cat"),
				"source/bomb.yaml":                 []byte(bomb),
				"source/kustomization.yaml":        []byte("resources: [cats.yaml, nested]"),
				"source/nested/kustomization.yaml": []byte(strings.ReplaceAll(field, "URL", server.URL+"/a/b")),
			}, map[string]string{"source/link.yaml": "../cats.yaml"})
			fails(t, directoryLoader(root+"/source", "."), invalid, want)
		})
	}
}

func TestKustomizationThatMultipliesItsBasesIsRefused(t *testing.T) {
	t.Parallel()
	root, layers := t.TempDir(), files{"30/kustomization.yaml": []byte("namePrefix: a")}
	for i := range 30 {
		layers[fmt.Sprintf("%d/kustomization.yaml", i)] = fmt.Appendf(nil, "resources: [../%d, ../%[1]d/]", i+1)
	}
	writeTree(t, root, layers, nil)
	fails(t, directoryLoader(root, "0"), invalid, "more often than the limit")
}

func TestKustomizationLosesNoDocumentOfAFile(t *testing.T) {
	t.Parallel()
	loader := func(content string) *Loader {
		root := t.TempDir()
		writeTree(t, root, files{"kustomization.yaml": []byte("resources: [crds.yaml]"), "crds.yaml": []byte(content)}, nil)
		return directoryLoader(root, ".")
	}
	cat, dog := strings.TrimPrefix(string(crd("Cat")), "---\n"), strings.TrimPrefix(string(crd("Dog")), "---\n")
	clean := cat + "---\n" + dog
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	must(t, err)
	want := loads(t, loader(clean), "Cat", "Dog").Bundle.Digest()
	for _, saved := range []string{wide, cat + "... # end\n" + dog + "...\n", cat + "\ufeff---\n" + dog, strings.ReplaceAll(clean, "\n", "\r")} {
		if got := loads(t, loader(saved), "Cat", "Dog").Bundle.Digest(); got != want {
			t.Errorf("got digest %s, want %s, for %.40q", got, want, saved)
		}
	}
	fails(t, loader(cat+dog), invalid, fmt.Sprintf(`crds.yaml:%d: the key "apiVersion" is there twice`, strings.Count(cat, "\n")+1))
	fails(t, loader(strings.Repeat(`{"kind": "CustomResourceDefinition"}`+"\n", 2)), invalid, "crds.yaml: yaml: line")
}
