package source

import (
	"bytes"
	"runtime/debug"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/test/chartrepo"
	"github.com/crdfleet/crdfleet/test/harness"
	"github.com/crdfleet/crdfleet/test/registry"
)

// withTheChartsMemory gives a test that is not parallel the hub's GOMEMLIMIT.
func withTheChartsMemory(t *testing.T) {
	before := debug.SetMemoryLimit(1 << 30)
	t.Cleanup(func() { debug.SetMemoryLimit(before) })
}

func TestPackedChartWithAPathTwiceIsLoadedAsHelmDoes(t *testing.T) {
	t.Parallel()
	// These sort before the plain names, so they come first in the archive.
	twice := files{
		"./Chart.yaml": []byte("{apiVersion: v2, name: widgets, version: 1.0.0}"), "./templates/crds.yaml": crd("Eel"),
		"./crds/dogs.yaml": crd("Dog"), "crds/dogs.yaml": crd("Dog"), "templates/crds.yaml": crd("Cat"),
	}
	loads(t, renderLoader(t, "{}", twice), "Cat", "Dog")

	twice["Chart.yaml"] = twice["./Chart.yaml"]
	content, err := new(Charts).LoadPaths(t.Context(), []string{"-"}, bytes.NewReader(chartrepo.Pack(t, twice)))
	must(t, err)
	wantKinds(t, content, "Cat", "Dog")
}

func TestChartInAnArchiveLosesNoLinkedFile(t *testing.T) {
	t.Parallel()
	packed := registry.TarGz(t, files{"w/Chart.yaml": []byte("{apiVersion: v2, name: w, version: 1.0.0}"), "w/crds/cats.yaml": crd("Cat"), "w/dogs.yaml": crd("Dog")},
		map[string]string{"w/crds/dogs.yaml": "../dogs.yaml"})
	content, err := new(Charts).LoadPaths(t.Context(), []string{"-"}, bytes.NewReader(packed))
	must(t, err)
	wantKinds(t, content, "Cat", "Dog")

	server := chartrepo.New(t, "")
	server.Publish("1.0.0", packed)
	loads(t, helmLoader(t, server.URL, "", "{}", files{"ca.crt": server.CA}), "Cat", "Dog")
	loads(t, renderLoader(t, "{}", files{"charts/w-1.0.0.tgz": packed}), "Cat", "Dog")

	server.Publish("2.0.0", registry.TarGz(t, files{"w/Chart.yaml": []byte("{apiVersion: v2, name: w, version: 2.0.0}"), "w/crds/cats.yaml": crd("Cat")},
		map[string]string{"w/crds/dogs.yaml": "../../../dogs.yaml"}))
	fails(t, helmLoader(t, server.URL, "", "{}", files{"ca.crt": server.CA}), invalid, "crds/dogs.yaml leads outside")
}

func TestValuesReachAPackedSubchartHoweverTheyAreSaved(t *testing.T) {
	t.Parallel()
	sub := chartrepo.Chart("1.0.0", crd("Dog"))
	sub["Chart.yaml"] = []byte("{apiVersion: v2, name: sub, version: 1.0.0}")
	var err error
	sub["values.yaml"], err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte("a: b\r\n---\r\ncrds: {enabled: true}"))
	must(t, err)
	chart := files{"charts/sub-1.0.0.tgz": chartrepo.Pack(t, sub)}
	loads(t, renderLoader(t, crdsEnabled, chart), "Cat", "Dog")
	loads(t, renderLoader(t, `{"crds":{"enabled":true},"sub":{"crds":{"enabled":null}}}`, chart), "Cat")
	fails(t, renderLoader(t, crdsEnabled, files{"charts/sub-1.0.0.tgz": []byte("<html>")}), invalid, "charts/sub-1.0.0.tgz: it is damaged")
}

func TestKustomizationInAPlainFolderIsBuiltAsFluxDoes(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	writeTree(t, root, files{
		"plain/ants.yaml":                        crd("Ant"),
		"plain/apps/cats/kustomization.yaml":     []byte("resources: [../../../base]\nlabels: [{pairs: {tier: prod}}]"),
		"plain/apps/cats/unlisted.yaml":          crd("Eel"),
		"plain/apps/cats/sub/kustomization.yaml": []byte("resources: [../unlisted.yaml]"),
		"base/kustomization.yaml":                []byte("resources: [cats.yaml]"),
		"base/cats.yaml":                         crd("Cat"),
	}, nil)
	if cat := loads(t, directoryLoader(root, "plain"), "Ant", "Cat").Bundle.CRDs()[1].Object(); cat.Labels["tier"] != "prod" {
		t.Errorf("the overlay's label is missing: %v", cat.Labels)
	}
	loads(t, directoryLoader(root, "plain/apps"), "Cat")
	content, err := new(Charts).LoadPaths(t.Context(), []string{root + "/plain"}, nil)
	must(t, err)
	wantKinds(t, content, "Ant", "Cat")
	// Flux too refuses a base beside its overlay.
	fails(t, directoryLoader(root, "."), invalid, "(as built in plain/apps/cats)")
}

func TestTemplateThatAllocatesWithoutEndIsInvalid(t *testing.T) {
	withTheChartsMemory(t)
	for _, template := range []string{
		`{{ $s := .Values.password }}{{ range until 64 }}{{ $s = print $s $s }}{{ end }}`,
		`{{ repeat 1000000000 .Values.password }}`,
	} {
		fails(t, renderLoader(t, crdsEnabled, files{"templates/a.yaml": []byte(template)}), invalid, "chart widgets 1.0.0: it takes more memory than the limit of 256 MiB")
	}
}

func TestKustomizationWithTooManyValuesIsInvalid(t *testing.T) {
	withTheChartsMemory(t)
	root := t.TempDir()
	writeTree(t, root, files{"kustomization.yaml": []byte("resources: [crds.yaml]"), "crds.yaml": []byte("[" + strings.Repeat("a,", 4_000_000) + "]")}, nil)
	fails(t, directoryLoader(root, "."), invalid, "after reading crds.yaml: it takes more memory than the limit")
}

func TestLargeReleaseIsBuiltWithinTheChartsMemory(t *testing.T) {
	withTheChartsMemory(t)
	content, err := new(Charts).LoadPaths(t.Context(), []string{harness.Corpus(t, "prometheus-operator/v0.93.0")}, nil)
	must(t, err)
	var want []*apiextensionsv1.CustomResourceDefinition
	for _, crd := range content.Bundle.CRDs() {
		want = append(want, crd.Object())
	}
	root := t.TempDir()
	writeTree(t, root, files{"kustomization.yaml": []byte("resources: [crds.yaml]"), "crds.yaml": harness.YAML(want...)}, nil)
	built, err := directoryLoader(root, ".").Load(t.Context())
	must(t, err)
	if built.Bundle.Digest() != content.Bundle.Digest() {
		t.Error("the build changed the CRDs")
	}
}
