package cli_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

type objectsOutput struct {
	CRDs      []struct{ Findings []v1alpha1.Finding }
	Manifests struct {
		Judged, Patches int
		Notes           []string
	}
}

// lines has one for each finding that names manifests.
func (o objectsOutput) lines(folder string) (lines []string) {
	for _, crd := range o.CRDs {
		for _, f := range crd.Findings {
			if f.Objects > 0 {
				lines = append(lines, strings.ReplaceAll(fmt.Sprint(f.Rule, " ", f.Version, " ", f.Path, " ", f.Examples), folder+"/", ""))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// widgetsWith returns a CRD whose spec has that schema.
func widgetsWith(t *testing.T, group, spec string) *apiextensionsv1.CustomResourceDefinition {
	t.Helper()
	crd, root := harness.CRD(group, "Widget"), &apiextensionsv1.JSONSchemaProps{}
	check(t, yaml.UnmarshalStrict([]byte("{type: object, properties: {status: {type: object, properties: {count: {type: integer}}}, spec: "+spec+"}}"), root))
	crd.Spec.Versions[0].Schema.OpenAPIV3Schema = root
	crd.Spec.Versions[0].Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
	return crd
}

const sizedSpec = `{type: object, required: [size], properties: {size: {type: integer, maximum: 9}, color: {type: string, enum: [red, blue]}}}`

func widgetManifest(name string, spec ...string) string {
	return "apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: " + name + "\nspec:\n  " + strings.Join(spec, "\n  ") + "\n"
}

func folderOfText(t *testing.T, texts map[string]string) string {
	t.Helper()
	files := map[string][]byte{}
	for name, text := range texts {
		files[name] = []byte(text)
	}
	return folderOf(t, files)
}

func TestCheckJudgesARepositoryOfOverlaysChartsAndTemplates(t *testing.T) {
	t.Parallel()
	crds := harness.TempFile(t, "crds.yaml", harness.YAML(widgetsWith(t, "example.com", sizedSpec)))
	repo := folderOfText(t, map[string]string{
		"plain.yaml":                "# two\n" + widgetManifest("a", "size: 1") + "---\n" + widgetManifest("b", "size: 1", "colour: s3cret"),
		"flux.yaml":                 widgetManifest("c", "size: ${SIZE}"),
		"loose.yaml":                widgetManifest("d", "size: {{ .Values.size }}"),
		"base/kustomization.yaml":   "resources: [w.yaml]",
		"base/w.yaml":               widgetManifest("e", "color: red"),
		"prod/kustomization.yaml":   "{namePrefix: prod-, resources: [../base], patches: [{path: patch.yaml}]}",
		"prod/patch.yaml":           widgetManifest("e", "size: 10"),
		"remote/kustomization.yaml": "{resources: ['https://example.invalid/base'], patches: [{path: patch.yaml}]}",
		"remote/patch.yaml":         widgetManifest("f", "shade: dark"),
		"chart/Chart.yaml":          "{apiVersion: v2, name: shop, version: 1.0.0}",
		"chart/values.yaml":         "color: s3cret",
		"chart/templates/w.yaml":    "{{- if true }}\n" + widgetManifest("{{ .Release.Name }}-ok", "size: 1", "color: red") + "---\n" + widgetManifest("{{ .Release.Name }}-g", "size: 1", "color: {{ .Values.color }}") + "{{- end }}\n",
	})
	result := run(t, 2, "check", "-f", crds, "--objects", repo, "-o", "json")
	output := decode[objectsOutput](t, result.Stdout)
	wantLines(t, output.lines(repo),
		"DataLoss v1 .spec.colour [plain.yaml:15]",
		"DataLoss v1 .spec.shade [remote/patch.yaml:6]",
		"InvalidObjects v1 .spec.color [chart/templates/w.yaml:16]",
		"InvalidObjects v1 .spec.size [prod/patch.yaml:6]")
	if m := output.Manifests; m.Judged != 7 || m.Patches != 1 || len(m.Notes) != 3 || strings.Contains(result.Stdout+result.Stderr, "s3cret") {
		t.Errorf("want 7 manifests, 1 patch, 3 notes and no value, got %v", result)
	}
	check(t, contains(run(t, 2, "check", "-f", crds, "--objects", repo).Stdout,
		"7 manifests", "flux.yaml:6: .spec.size is not judged", "loose.yaml:6: not judged", "remote: its files are judged as patches"))

	values := harness.TempFile(t, "values.yaml", []byte("color: red"))
	run(t, 0, "check", "-f", crds, "--values", values, "--objects", filepath.Join(repo, "chart"), filepath.Join(repo, "flux.yaml"))
	check(t, contains(run(t, 1, "check", "-f", crds, "--objects", filepath.Join(repo, "loose.yaml")).Stderr, "found no manifest", "loose.yaml:6"))
	check(t, contains(run(t, 1, "check", "--objects", repo, "-f", crds, crds).Stderr, "does not follow --objects"))
	damaged := harness.TempFile(t, "damaged.yaml", []byte(widgetManifest("a", "size: 1", "size: 2")))
	check(t, contains(run(t, 1, "check", "-f", crds, "--objects", damaged).Stderr, "damaged.yaml:7: duplicate key"))
}

func TestCheckJudgesManifestsAsTheRulesLeaveThem(t *testing.T) {
	t.Parallel()
	release := folderOfText(t, map[string]string{
		"crds.yaml":  string(harness.YAML(widgetsWith(t, "example.com", sizedSpec))),
		"rules.yaml": "{apiVersion: crdfleet.io/v1alpha1, kind: Conversion, metadata: {name: widgets.example.com}, spec: {rules: [{from: .spec.count, to: .spec.size}]}}",
	})
	repo := folderOfText(t, map[string]string{
		"fits.yaml":  widgetManifest("a", "count: 1"),
		"large.yaml": widgetManifest("b", "color: red", "count: 10"),
		"both.yaml":  widgetManifest("c", "count: 1", "size: 2"),
		"old.yaml":   strings.Replace(widgetManifest("d", "size: 1"), "/v1", "/v1beta1", 1),
	})
	run(t, 0, "check", "-f", release, "--objects", filepath.Join(repo, "fits.yaml"))
	wantLines(t, decode[objectsOutput](t, run(t, 2, "check", "-f", release, "--objects", repo, "-o", "json").Stdout).lines(repo),
		"Conversion   [fits.yaml:1 large.yaml:1]",
		"ConversionFailed  .spec.count [both.yaml:6]",
		"InvalidObjects v1 .spec.size [large.yaml:7]",
		"VersionRemoved v1beta1  [old.yaml:1]")
}

func TestOneWaiverServesPlanAndTheCheckOfManifests(t *testing.T) {
	t.Parallel()
	server, group := harness.Shared(t, 0), harness.Group(t)
	old := widgetsWith(t, group, `{type: object, properties: {size: {type: integer}, parts: {type: array, items: {type: object, properties: {id: {type: string}}}}}}`)
	next := widgetsWith(t, group, `{type: object, properties: {size: {type: integer, maximum: 9}, parts: {type: array, items: {type: object}}}}`)
	earlier, crds := harness.TempFile(t, "old.yaml", harness.YAML(old)), harness.TempFile(t, "new.yaml", harness.YAML(next))
	const spec = "{size: 10, parts: [{id: a}]}"
	server.CreateObject(t, server.CreateCRD(t, old), "a", spec)
	objects := harness.TempFile(t, "a.yaml", []byte(strings.Replace(widgetManifest("a", spec), "example.com", group, 1)))

	var waivers []string
	for _, f := range decode[objectsOutput](t, run(t, 2, "check", "-f", crds, "--objects", objects, "-o", "json").Stdout).CRDs[0].Findings {
		waivers = append(waivers, "--waive="+f.ID)
	}
	plan := []string{"plan", "-f", crds, "--kubeconfig", server.KubeconfigFile}
	run(t, 2, append(plan, waivers[0])...)
	run(t, 0, append(plan, waivers...)...)
	run(t, 0, append([]string{"check", "-f", crds, "--against", earlier, "--objects", objects}, waivers...)...)
}
