package manifest_test

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/pkg/manifest"
)

//go:embed testdata/widgets.yaml
var widgets string

const (
	widgetsName = "widgets.example.com"
	deployment  = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\n"
)

// edited returns the widgets CRD with each old text replaced by the next one.
func edited(oldNew ...string) string {
	text := widgets
	for pair := range slices.Chunk(oldNew, 2) {
		if !strings.Contains(text, pair[0]) {
			panic("the fixture lacks " + pair[0])
		}
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

func withProperties(lines ...string) string {
	const indent = "\n          "
	return edited(indent+"parts:", indent+strings.Join(lines, indent)+indent+"parts:")
}

func asItem(text string) string {
	return "- " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ") + "\n"
}

func file(name, text string) manifest.File { return manifest.File{Name: name, Data: []byte(text)} }

func mustParse(t *testing.T, text string) *manifest.Bundle {
	t.Helper()
	bundle, err := manifest.Parse(file("in.yaml", text))
	if err != nil {
		t.Fatal(err)
	}
	return bundle
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one containing %q", err, want)
	}
}

func TestSpellingsOfOneCRDShareADigest(t *testing.T) {
	compact, err := yaml.YAMLToJSON([]byte(widgets))
	if err != nil {
		t.Fatal(err)
	}
	var tabbed bytes.Buffer
	if err := json.Indent(&tabbed, compact, "", "\t"); err != nil {
		t.Fatal(err)
	}
	crlf := edited("\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	want := mustParse(t, widgets).Digest()
	for name, text := range map[string]string{
		"byte-order mark":    "\uFEFF" + widgets,
		"concatenated marks": "\uFEFF" + widgets + "\uFEFF---\n" + widgets,
		"CRLF":               crlf,
		"UTF-16":             utf16,
		"no final newline":   strings.TrimSpace(widgets),
		"JSON":               string(compact),
		"JSON with tabs":     tabbed.String(),
		"JSON escapes":       strings.NewReplacer("🙂", `\ud83d\ude42`, "/", `\/`).Replace(string(compact)),
		"JSON stream":        string(compact) + "\n" + string(compact),
		"JSON array":         "[" + string(compact) + "]",
		"markers":            "%YAML 1.2\n--- # one\n---\n# two\n---\nnull\n...\n" + widgets + "...\n---",
		"List":               "apiVersion: v1\nitems:\n" + asItem(widgets) + "kind: List\nmetadata: {}\n",
		"typed list": "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinitionList\nitems:\n" +
			asItem("metadata:"+strings.SplitN(widgets, "metadata:", 2)[1]),
		"YAML 1.1 booleans": edited("served: true", "served: yes", "storage: true", "storage: On\n    deprecated: no"),
		"numbers and order": edited("{count: 1, name: bolt}", "{name: bolt, count: 1.0}", "maxItems: 10", "maxItems: 1e1"),
		"merge keys":        edited("    kind: Widget", "    <<: [&a {kind: Widget, plural: other}, *a, {kind: Other}]"),
		"defaults": edited("plural: widgets", "plural: widgets\n    singular: widget\n    listKind: WidgetList\n    shortNames: []",
			"type: array", "type: array\n            default: null\n            required: []") +
			"  conversion: {strategy: None, webhook: {}}\n  preserveUnknownFields: false\nstatus: {}\n",
		"kubectl get": edited("  labels:", `  creationTimestamp: "2024-01-01T00:00:00Z"
  generation: 3
  resourceVersion: "7"
  managedFields: [{manager: kubectl, fieldsV1: {"f:spec": {}}}]
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: "{}"
    kubernetes.io/change-cause: upgrade
    crdfleet.io/digest: old
  labels:
    crdfleet.io/set: tools`) + "status: {storedVersions: [v1]}\n",
	} {
		t.Run(name, func(t *testing.T) {
			if got := mustParse(t, text); got.Digest() != want || got.Skipped() != 0 {
				t.Errorf("got digest %s and %d skipped, want %s and none", got.Digest(), got.Skipped(), want)
			}
		})
	}
}

func TestValuesKeepTheirMeaning(t *testing.T) {
	text := withProperties(
		"y: &words {enum: [y, n, on, off, =, 2001-01-01, '1', true, null, 9007199254740993, -0.0]}",
		"on: *words",
		"off: {type: boolean, default: no}",
		"n: {type: string, default: no, required: [y, on]}",
	)
	schema := mustParse(t, text).Get(widgetsName).Object().Spec.Versions[0].Schema.OpenAPIV3Schema
	const words = `{"enum":["y","n","on","off","=","2001-01-01","1",true,null,9007199254740993,0]}`
	for name, want := range map[string]string{
		"y":   words,
		"on":  words,
		"off": `{"type":"boolean","default":false}`,
		"n":   `{"type":"string","default":"no","required":["y","on"]}`,
	} {
		if got, err := json.Marshal(schema.Properties[name]); err != nil || string(got) != want {
			t.Errorf("property %s: got %s, %v; want %s", name, got, err, want)
		}
	}
}

func TestOtherDocumentsAreSkippedAndCounted(t *testing.T) {
	others := []string{
		deployment,
		deployment + "metadata: {}\n",
		deployment + "args: [${FLAG}]\n",
		"replicas: 2\nitems: [a]\nimage: '{{ .Values.image }}'\n",
		"- just\n- a list\n",
		"apiVersion: v1\nkind: List\nitems:\n" + asItem(deployment),
		"apiVersion: apiextensions.crossplane.io/v1\nkind: CompositeResourceDefinition\nspec: {group: a, names: {}}\n",
	}
	text := strings.Join(others, "---\n")
	if got := mustParse(t, text+"---\n"+widgets); got.Skipped() != len(others) || len(got.CRDs()) != 1 {
		t.Errorf("got %d CRDs and %d skipped, want 1 and %d", len(got.CRDs()), got.Skipped(), len(others))
	}
	_, err := manifest.Parse(file("in.yaml", text))
	wantError(t, err, "no CustomResourceDefinition found in in.yaml (7 other documents skipped)")
}

func TestBadFilesAreRefusedWithFileLineAndCause(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for name, test := range map[string]struct{ text, want string }{
		"no separator":         {widgets + widgets, `:33: duplicate key "apiVersion", first at line 1; is the ---`},
		"after a Deployment":   {deployment + widgets, `:5: duplicate key "apiVersion"`},
		"key under items":      {edited("default:", "dflt:"), `:28: unknown field "dflt"`},
		"key in second doc":    {deployment + "---\n" + edited("int-or-string", "int-or-strng"), `:35: unknown field "x-kubernetes-int-or-strng"`},
		"key in wrong case":    {edited("maxItems", "maxitems"), `:25: unknown field "maxitems" in JSONSchemaProps; did you mean "maxItems"?`},
		"key in JSON":          {"{\"apiVersion\": \"apiextensions.k8s.io/v1\",\n\"kind\": \"CustomResourceDefinition\",\n\"spek\": {}}", `:3: unknown field "spek"`},
		"key in a list":        {"kind: List\nitmes:\n" + asItem(widgets), `:2: unknown field "itmes"`},
		"quoted boolean":       {edited("served: true", `served: "yes"`), `:31: expected true or false, found the string "yes"`},
		"fraction":             {edited("maxItems: 10", "maxItems: 1.5"), ":25: expected a whole number"},
		"infinite default":     {edited("count: 1", "count: .inf"), ":28: expected a value that JSON can hold"},
		"syntax":               {deployment + "---\n" + edited("  scope", "\tscope"), "not valid YAML or JSON"},
		"tabs":                 {edited("\n  ", "\n\t"), "indent with spaces"},
		"code fence":           {"```yaml\n" + widgets + "```\n", "Markdown code fence"},
		"no-break spaces":      {"apiVersion:\u00a0apiextensions.k8s.io/v1\nkind:\u00a0CustomResourceDefinition\n", "one long string; replace the no-break spaces"},
		"Latin-1":              {edited("é", "\xe9"), ":18: not valid UTF-8"},
		"misspelt kind":        {edited("Definition", "Defn"), `:2: this looks like a CRD, but its kind is`},
		"misspelt apiVersion":  {edited("apiextensions", "apiextension"), `:1: this looks like a CRD, but its apiVersion is`},
		"both misspelt":        {edited("apiextensions", "extensions", "Definition", ""), `:1: this looks like a CRD`},
		"list cut short":       {"apiVersion: v1\nitems:\n" + asItem(widgets), "is the file cut short?"},
		"version cut short":    {widgets + "  - name: v2\n    schema: {}\n", `:33: version "v2" has neither served nor storage`},
		"v1beta1":              {edited("io/v1", "io/v1beta1"), ":1: widgets.example.com: apiextensions.k8s.io/v1beta1 is not supported"},
		"HTML":                 {"\n<!DOCTYPE html>\n<html></html>", "HTML page"},
		"HTTP status":          {"404: Not Found", "HTTP error page"},
		"LFS":                  {"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "Git LFS pointer"},
		"Helm block":           {"{{- if .Values.crds }}\n" + widgets + "{{- end }}\n", ":1: this is an unrendered Helm template; use the `helm` source"},
		"Helm value":           {edited("tools", "{{ .Values.team }}"), ":6: this is an unrendered Helm template"},
		"quoted Helm value":    {edited("tools", "'{{ .Release.Name }}'"), "unrendered Helm template"},
		"wrong name":           {edited("name: widgets", "name: widget"), `must be <plural>.<group>, here "widgets.example.com"`},
		"no group":             {edited("  group: example.com\n", ""), "spec.group is missing"},
		"no scope":             {edited("  scope: Namespaced\n", ""), "spec.scope must be"},
		"no storage version":   {edited("storage: true", "storage: false"), "but 0 do"},
		"two storage versions": {widgets + "  - {name: v2, storage: true}\n", "but 2 do"},
		"version twice":        {widgets + "  - {name: v1, served: true}\n", "lists v1 twice"},
		"deep JSON":            {strings.Repeat("[", 100_000), "limit of 256 levels"},
		"deep YAML":            {strings.Repeat("- ", 257) + "a", "limit of 256 levels"},
		"very deep YAML":       {"a: " + strings.Repeat("[", 20_000), "limit of 256 levels"},
		"alias bomb":           {bomb, "alias expansion is over the limit of 16 MiB"},
		"many small bombs":     {strings.Repeat(strings.Split(bomb, "a15:")[0]+"---\n", 20), "over the limit of 64 MiB"},
		"alias cycle":          {"a: &a {<<: *a}", "inside its own anchor"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := manifest.Parse(file("good.yaml", widgets), file("bad.yaml", test.text))
			wantError(t, err, "bad.yaml:")
			wantError(t, err, test.want)
		})
	}
}

func TestATruncatedCRDIsNeverSkippedOrShortened(t *testing.T) {
	for end := len("apiVersion:"); end < len(strings.TrimSpace(widgets)); end++ {
		if _, err := manifest.Parse(file("whole.yaml", edited("widgets", "gadgets")), file("cut.yaml", widgets[:end])); err == nil {
			t.Errorf("accepted the first %d bytes", end)
		}
	}
}

func TestConflictingCRDsNameBothFiles(t *testing.T) {
	_, err := manifest.Parse(file("a.yaml", widgets), file("b.yaml", "---\n"+edited("tools", "toys")))
	wantError(t, err, "widgets.example.com is defined twice, differently, in a.yaml:1 and in b.yaml:2")
}

func TestFileOrderDoesNotMatter(t *testing.T) {
	gadgets := edited("widgets", "gadgets")
	bundle, err := manifest.Parse(file("w.yml", widgets), file("g.YAML", gadgets), file("again", widgets))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, crd := range bundle.CRDs() {
		got = append(got, crd.Name()+" "+crd.File())
	}
	if diff := cmp.Diff([]string{"gadgets.example.com g.YAML", "widgets.example.com w.yml"}, got); diff != "" {
		t.Error(diff)
	}
	if want := mustParse(t, gadgets+"---\n"+widgets).Digest(); bundle.Digest() != want {
		t.Errorf("got digest %s, want %s", bundle.Digest(), want)
	}
	if bundle.Get("absent.example.com") != nil {
		t.Error("Get found a CRD that is not there")
	}
}

func manyCRDs(n int) manifest.File {
	var data []byte
	for i := range n {
		data = append(data, "---\n"+edited("widgets", fmt.Sprint("widgets", i))...)
	}
	return manifest.File{Name: "many.yaml", Data: data}
}

func TestSizeLimitsAreNamed(t *testing.T) {
	data := make([]byte, manifest.MaxFileSize+1)
	_, err := manifest.Parse(manifest.File{Name: "big.yaml", Data: data})
	wantError(t, err, "big.yaml: larger than the limit of 64 MiB")
	_, err = manifest.Parse(slices.Repeat([]manifest.File{{Data: data[1:]}}, 9)...)
	wantError(t, err, "limit of 512 MiB")
	_, err = manifest.Parse(manyCRDs(manifest.MaxCRDs + 1))
	wantError(t, err, "limit of 5000")
}
