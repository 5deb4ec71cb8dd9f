package cli_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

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

func TestAChartAndItsValuesAreReadAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const values = "crds: {enabled: true}\ndomain: first.test\n---\ndomain: last.test\n"
	widget, gadget := harness.YAML(harness.CRD("a.{{ .Values.domain }}", "Widget")), harness.YAML(harness.CRD("example.com", "Gadget"))
	for name, save := range map[string]func(string) []byte{
		"CR": func(text string) []byte { return []byte(strings.ReplaceAll(text, "\n", "\r")) },
		"PowerShell": func(text string) []byte {
			saved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			check(t, err)
			return []byte(saved)
		},
	} {
		chart := chartrepo.Chart("1.0.0", widget)
		chart["templates/gadgets.yaml"], chart["given.yaml"] = save(string(gadget)), save(values)
		given := checkAt(t, chart, "-f", ".", "--values", "given.yaml")
		chart["values.yaml"] = save(values)
		for _, result := range []harness.Result{given, checkAt(t, chart, "-f", ".")} {
			if err := contains(result.Stdout, "widgets.a.last.test", "gadgets.example.com"); err != nil {
				t.Errorf("%s: %v%s", name, err, result.Stderr)
			}
		}
	}
}

func TestAFaultInTheValuesIsPlacedAndNotQuoted(t *testing.T) {
	t.Parallel()
	chart := chartrepo.Chart("1.0.0", harness.YAML(harness.CRD("example.com", "Widget")))
	for text, parts := range map[string][]string{
		"a: b\n---\ncrds:\n\tpassword: s3cret\n": {"given.yaml:4", "not tabs"},
		"a: b\npassword: s3cret: c\n":            {"given.yaml:2"},
		"a: b\npassword: s3cret\xe9\n":           {"given.yaml:2", "UTF-8"},
		"```yaml\npassword: s3cret\n```\n":       {"given.yaml", "code fence"},
		"password: *s3cret\n":                    {"given.yaml", "withheld"},
	} {
		chart["given.yaml"] = []byte(text)
		wantRefusal(t, checkAt(t, chart, "-f", ".", "--values", "given.yaml"), parts...)
	}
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
	check(t, contains(run(t, 1, "check", "-f", folder).Stderr, "/stray: "))
}

func TestApplyLeavesTheCAThatAChartGeneratesAsTheClusterHasIt(t *testing.T) {
	t.Parallel()
	server, widget := harness.Shared(t, 0), harness.CRD(harness.Group(t), "Widget")
	user := server.NewUser(t, harness.ManageCRDs)
	config := kubeconfig(t, map[string]harness.Access{"eu": user.Access})
	values := harness.TempFile(t, "values.yaml", []byte("crds: {enabled: true}"))
	chart := folderOf(t, chartrepo.Chart("1.0.0", chartrepo.WithGeneratedCA(harness.YAML(widget))))
	apply := func() harness.Result {
		return run(t, 0, "apply", "--kubeconfig", config, "--set", "generated-ca", "-o", "json", "-f", chart, "--values", values)
	}
	first := apply()
	check(t, contains(first.Stderr, "left as each member has it", "caBundle of "+widget.Name))

	working, live := chartrepo.New(t, "").CA, server.GetCRD(t, widget.Name)
	live.Spec.Conversion.Webhook.ClientConfig.CABundle = working
	check(t, server.Client.Update(t.Context(), live))
	if got, want := decode[applyOutput](t, apply().Stdout).Digest, decode[applyOutput](t, first.Stdout).Digest; got != want {
		t.Errorf("the second render has the digest %s, and the first %s", got, want)
	}
	if got := server.GetCRD(t, widget.Name).Spec.Conversion.Webhook.ClientConfig.CABundle; !bytes.Equal(got, working) {
		t.Errorf("the CA that works was replaced by:\n%s", got)
	}
}

func TestChartThatPicksItsCRDsByTheClusterNeedsItDescribed(t *testing.T) {
	t.Parallel()
	template := fmt.Appendf(nil, "%s\n{{ if semverCompare \"<1.31-0\" .Capabilities.KubeVersion.Version }}\n---\n%s\n{{ end }}"+
		"{{ if .Capabilities.APIVersions.Has \"cert-manager.io/v1\" }}\n---\n%s\n{{ end }}",
		harness.YAML(harness.CRD("example.com", "Widget")), harness.YAML(harness.CRD("example.com", "Relic")), harness.YAML(harness.CRD("example.com", "Seal")))
	chart := folderOf(t, chartrepo.Chart("1.0.0", template))
	args := []string{"check", "-o", "json", "-f", chart, "--against", chart, "--values", harness.TempFile(t, "values.yaml", []byte("crds: {enabled: true}"))}
	check(t, contains(run(t, 1, args...).Stderr, "relics.example.com is added on Kubernetes 1.29", "--kube-version"))
	args = append(args, "--kube-version", "1.30")
	check(t, contains(run(t, 1, args...).Stderr, "seals.example.com is added", "--api-versions cert-manager.io/v1=true"))
	check(t, contains(run(t, 1, append(args, "--api-versions", "cert-manager.io/v1=no")...).Stderr, "--api-versions", "=false"))
	check(t, contains(run(t, 0, append(args, "--api-versions", "cert-manager.io/v1")...).Stdout, "relics.example.com", "seals.example.com"))
	if got := run(t, 0, append(args, "--api-versions", "cert-manager.io/v1=false")...).Stdout; strings.Contains(got, "seals") {
		t.Errorf("the chart was told of an API that the clusters lack:\n%s", got)
	}
	plain := release(t, harness.CRD("example.com", "Widget"))
	check(t, contains(run(t, 1, "check", "-f", plain, "--kube-version", "1.30").Stderr, "no chart"))
}
