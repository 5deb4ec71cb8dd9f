package convert_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/internal/convert"
)

const strict = `{type: object, required: [name], properties: {
  name: {type: string}, tier: {type: string}, port: {type: integer}, mode: {type: string, default: Fast},
  tls: {type: object, properties: {host: {type: string}}}}}`

func TestWhatCannotBeConvertedIsRefusedAtItsLine(t *testing.T) {
	closed := source(t, crd(strict, ""), `{from: .spec.secure, to: .spec.tls}, {from: .spec.portName, to: .spec.port, value: "int(self)"}`)
	open := source(t, crd(freeForm, ""), `{from: .spec.a.x, drop: true}, {from: .spec.size, to: .spec.b.size}`)
	for _, tc := range []struct {
		open       bool
		text, want string
	}{
		{false, oldHead + "spec:\n  name: a\n  legacy: 1\n", "stdin:6: Widget w: it would lose .spec.legacy, which v2 lacks"},
		{false, newHead + "spec:\n  secure:\n    host: a\n    ca: b\n", "stdin:7: Widget w: it would lose .spec.tls.ca"},
		{false, "---\n---\n" + oldHead + "spec:\n  portName: http\n", "stdin:7: Widget w: rule 2 (move .spec.portName to .spec.port) fails"},
		{false, oldHead + "spec:\n  portName: ${PORT}\n", "stdin:5: Widget w: rule 2 (move .spec.portName to .spec.port) fails: value: a value cannot be converted to that type (.spec.portName is a placeholder"},
		{false, oldHead + "sops: {mac: x}\n", "stdin:4: Widget w: it is encrypted with SOPS"},
		{false, oldHead + "spec:\n\tname: a\n", "stdin:5: not valid YAML or JSON"},
		{false, oldHead + oldHead, `stdin:4: duplicate key "apiVersion"`},
		{false, oldHead + "# caf\xe9\n", "stdin:4: not valid UTF-8"},
		{false, oldHead + "spec:\n  name: {{ .Values.name }}\n", "stdin:5: this is a template"},
		{false, strings.ReplaceAll(oldHead, " ", "\u00a0"), "stdin:1: this reads as one long string; replace the no-break spaces"},
		{false, strings.ReplaceAll(oldHead, "Widget", "widget"), "stdin:2: its type is misspelt; write example.com and Widget"},
		{false, `{"apiVersion": " example.com/v1 ", "kind": "Widget"}`, "stdin:1: its type is misspelt"},
		{false, strings.ReplaceAll(oldHead, "v1", "${V}"), "stdin:1: Widget w: its apiVersion names no version"},
		{true, oldHead + "spec:\n  a: &a {x: 1}\n  other: *a\n", "stdin:6: the text cannot be edited safely, as an alias such as *a"},
		{true, oldHead + "spec:\n  other: &a {x: 1}\n  a: *a\n", "stdin:6: the text cannot be edited safely, as an alias such as *a"},
		{true, oldHead + "spec:\n  size: ${SIZE}\n  b: {c: 1}\n", "stdin:5: this placeholder would move inside brackets"},
		{true, oldHead + "spec:\n  b:\n    c: 1\n\n  d: 1\n  size: |+\n    text\n", "stdin:1: the text cannot be edited safely, as it would not read back"},
		{true, oldHead + "spec: &self\n  a: *self\n", "stdin:5: alias *self is inside its own anchor"},
	} {
		widgets := closed
		if tc.open {
			widgets = open
		}
		result := convertText(t, widgets, tc.text)
		if wantRemarks(t, result.Refusals, tc.want); result.Files[0].Changed {
			t.Errorf("changed %q", tc.text)
		}
	}
}

func TestNotesTellOfDropsPlaceholdersAndUnreadableStrangers(t *testing.T) {
	widgets := source(t, crd(strict, ""), `{from: .spec.old.host, to: .spec.tls.host}, {from: .spec.legacy, drop: true}, {from: .spec.tier, when: "self == 'Old'", value: "'New'"}`)
	const stranger = "---\nkind: [Other\n---\n{apiVersion: example.com/v1, kind: Widgets}\n"
	result := wantConverted(t, widgets,
		oldHead+"spec:\n  # secure\n  old:\n    host: a\n  legacy: 1\n  tier: ${TIER}\n"+stranger,
		newHead+"spec:\n  # secure\n  tls:\n    host: a\n  tier: ${TIER}\n"+stranger)
	wantRemarks(t, result.Notes,
		"stdin:9: Widget w: rule 3 (change .spec.tier in place) sees only the placeholder",
		"stdin:8: Widget w: rule 2 drops .spec.legacy",
		"stdin:10: skipped a document that names no kind of the source: not valid YAML",
		`stdin:13: skipped, as the source has no kind "Widgets" in example.com`)
}

func TestAKindWithNoRulesGetsTheStorageVersionUnlessAWebhookConverts(t *testing.T) {
	const (
		spec    = "spec: {name: a}\n"
		served  = "    - {name: v1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}\n"
		webhook = "  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: 'https://127.0.0.1/'}}}\n"
	)
	wantRemarks(t, wantConverted(t, source(t, crd(strict, served), ""), oldHead+spec, newHead+spec).Notes)
	wantRemarks(t, wantConverted(t, source(t, crd(strict, served+webhook), ""), oldHead+spec, oldHead+spec).Notes,
		"stdin:1: Widget w: stays v1, as only its conversion webhook")
	wantRemarks(t, wantConverted(t, source(t, crd(strict, served+webhook), `{from: .spec.id, to: .spec.name}`), oldHead+spec, newHead+spec).Notes,
		"stdin:1: Widget w: converted by the rules alone")
	wantRemarks(t, convertText(t, source(t, crd(strict, webhook), ""), oldHead+spec).Refusals, "stdin:1: Widget w: v1 is no longer served")
	hidden := strings.Replace(crd(strict, served), "served: true", "served: false", 1)
	wantRemarks(t, convertText(t, source(t, hidden, ""), oldHead+spec).Refusals, "stdin:1: Widget w: the storage version, v2, is not served")
}

const fillsTier = `{from: .spec.oldPort, to: .spec.port}, {to: .spec.tier, value: "'standard'"}`

func TestNothingIsFilledIntoAPartOfAnObject(t *testing.T) {
	widgets := source(t, crd(strict, ""), fillsTier)
	wantConverted(t, widgets, oldHead+"spec: {name: a}\n", newHead+"spec: {name: a, tier: standard}\n")
	wantRemarks(t, wantConverted(t, widgets, oldHead+"spec: {oldPort: 1}\n", newHead+"spec: {port: 1}\n").Notes,
		"stdin:1: Widget w: taken for a patch, since it lacks the required .spec.name, so nothing is filled in at .spec.tier")
	wantConverted(t, widgets, oldHead+"$patch: delete\n", newHead+"$patch: delete\n")

	widgets = source(t, crd(strict, ""), `{from: .spec.offset, to: .spec.port, value: "self + parent.?port.orValue(0)", overwrite: true}`)
	wantRemarks(t, wantConverted(t, widgets, oldHead+"spec: {offset: 1}\n", newHead+"spec: {port: 1}\n").Notes,
		"stdin:4: Widget w: rule 1 (move .spec.offset to .spec.port) reads other fields")
}

func TestAKustomizationTellsWhichFilesArePatches(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"patches/name.yaml": oldHead + "spec: {name: b}\n",
		"patches/ops.yaml":  "- {op: add, path: /spec/oldPort, value: 1}\n",
		"kustomization.yaml": `patches:
  - path: patches/name.yaml
  - {path: patches/ops.yaml, target: {kind: Widget}}
  - {patch: "[]", target: {kind: Widget, version: v1}}
  - patch: "{apiVersion: example.com/v1, kind: Widget}"
  - {patch: "[{op: add, path: /spec/name, value: a}]", target: {kind: Widget}}
  - {path: patches/ops.yaml, target: {kind: Widget, group: example.org}}
`,
	} {
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		must(t, os.WriteFile(name, []byte(text), 0o600))
	}
	widgets := source(t, crd(strict, ""), fillsTier)
	alone, err := convert.Paths(t.Context(), widgets, []string{"patches/name.yaml"}, nil)
	must(t, err)
	if got := alone.Files[0].Content.Text(); got != newHead+"spec: {name: b}\n" {
		t.Errorf("got %s", got)
	}
	all, err := convert.Paths(t.Context(), widgets, []string{"."}, nil)
	must(t, err)
	wantRemarks(t, all.Notes,
		"kustomization.yaml:3: this patch of a Widget names .spec.oldPort,",
		"kustomization.yaml:4: this patch of a Widget names v1,",
		"kustomization.yaml:5: this patch of a Widget names v1,")
}

func TestWriteChangesNoFileIfOneWasEditedMeanwhile(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"a.yaml", "b.yaml"} {
		must(t, os.WriteFile(name, []byte(oldHead), 0o600))
	}
	result, err := convert.Paths(t.Context(), source(t, crd(strict, ""), ""), []string{"."}, nil)
	must(t, err)
	must(t, os.WriteFile("b.yaml", []byte(oldHead+"# new\n"), 0o600))
	err = result.Write()
	if first, _ := os.ReadFile("a.yaml"); err == nil || !strings.Contains(err.Error(), "b.yaml has changed") || string(first) != oldHead {
		t.Errorf("got %v, and a.yaml holds %s", err, first)
	}
}
