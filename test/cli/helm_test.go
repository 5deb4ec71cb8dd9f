package cli_test

import (
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/test/chartrepo"
	"github.com/crdfleet/crdfleet/test/harness"
	"github.com/crdfleet/crdfleet/test/registry"
)

func TestEveryFormOfAChartIsRendered(t *testing.T) {
	t.Parallel()
	chart := chartrepo.Chart("1.0.0", harness.YAML(harness.CRD("{{ .Release.Name }}.{{ .Release.Namespace }}.{{ .Values.domain }}", "Widget")))
	packed := chartrepo.Pack(t, chart)
	repository := chartrepo.New(t, "s3cret")
	repository.Publish("1.0.0", packed)
	images := registry.New(t, registry.Options{})
	chartrepo.Push(t, images, "1.0.0", packed)
	inRegistry := "oci://" + images.Host + "/charts/widgets"
	address := "helm+" + strings.Replace(repository.URL, "://", "://reader:s3cret@", 1) + "/widgets@1.x"
	chart[".helmignore"], chart["crds/broken.yaml"] = []byte("broken.yaml"), []byte("a: [")
	folder := folderOf(t, chart)

	flags := []string{
		"--release-name", "blue", "--release-namespace", "team",
		"--values", harness.TempFile(t, "a.yaml", []byte("{crds: {enabled: true}, domain: overridden}")),
		"--values", harness.TempFile(t, "b.yaml", []byte("domain: test")),
	}
	for _, form := range []string{folder, harness.TempFile(t, "widgets-1.0.0.tgz", packed), address, inRegistry + ":1.0.0", "helm+" + inRegistry} {
		result := harness.Command{
			Args: append([]string{"check", "-o", "json", "-f", form, "--against", folder}, flags...),
			Env:  []string{"SSL_CERT_FILE=" + harness.TempFile(t, "ca.crt", repository.CA)},
		}.Run(t)
		if result.ExitCode != 0 || !strings.Contains(result.Stdout, "widgets.blue.team.test") || strings.Contains(result.String(), "s3cret") {
			t.Errorf("%s: %v", form, result)
		}
	}
	check(t, contains(run(t, 1, "check", "-f", folder).Stderr, "renders no CRD"))
	plain := release(t, harness.CRD("example.com", "Widget"))
	check(t, contains(run(t, 1, "check", "-f", plain, "--release-name", "blue").Stderr, "no chart"))
}

func TestLocalKustomizationReachesAsFarAsKubectl(t *testing.T) {
	t.Parallel()
	folder := folderOf(t, map[string][]byte{
		"base/kustomization.yaml":  []byte("resources: [crds.yaml]"),
		"base/crds.yaml":           harness.YAML(harness.CRD("example.com", "Widget")),
		"prod/kustomization.yaml":  []byte("resources: [../base]"),
		"stray/kustomization.yaml": []byte("resources: [../base/crds.yaml]"),
	})
	check(t, contains(run(t, 0, "check", "-o", "json", "-f", folder+"/prod").Stdout, "widgets.example.com"))
	check(t, contains(run(t, 1, "check", "-f", folder+"/stray").Stderr, "is not in or below"))
	check(t, contains(run(t, 1, "check", "-f", folder).Stderr, "is a kustomization inside a plain folder"))
}
