package setfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/chartrepo"
	"github.com/crdfleet/crdfleet/test/harness"
)

const (
	head  = "apiVersion: crdfleet.io/v1alpha1\nkind: CRDSet\nmetadata:\n  name: data\nspec:\n  clusterSelector: {}\n"
	valid = head + "  source:\n    configMap: {name: crds}\n"
)

func read(text string) (*Set, error) {
	file, err := Open(Stdin, strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return file.Set("")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestASetIsTheSameHoweverItIsSaved(t *testing.T) {
	want := must(read(valid)).Spec
	if want.Mode != v1alpha1.ModeEnforce || want.Policy.Protect != v1alpha1.ProtectDelete || want.Source.Interval == nil {
		t.Errorf("the defaults are missing: %+v", want)
	}
	asJSON := string(must(yaml.YAMLToJSON([]byte(valid))))
	for name, text := range map[string]string{
		"Windows":      "\uFEFF" + strings.ReplaceAll(valid, "\n", "\r\n"),
		"UTF-16":       must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(valid)),
		"among others": "---\n# nothing\n---\nkind: Namespace\n---\n" + valid + "---\n- a list\n",
		"JSON":         asJSON,
		"a List":       `{"kind": "List", "items": [` + asJSON + `]}`,
		"exported":     strings.Replace(valid, "  name: data\n", "  name: data\n  namespace: x\n  creationTimestamp: 2026-01-02T03:04:05Z\n", 1) + "status: {ofANewerHub: 1}",
		"empty keys":   valid + "  waivers:\n  policy:\n  suspend: no\n",
		"merged":       valid + "  policy: {<<: {upgrade: Strict}, upgrade: Safe}\n",
	} {
		if set, err := read(text); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff(want, set.Spec); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestValuesAreWhatKubectlWouldSend(t *testing.T) {
	const values = `{a: yes, b: "yes", c: Off, on: 1, 2: 1.0, d: 2026-01-02, e: 0755, f: null, g: 1e3, h: 9007199254740993, i: n, j: ~, k: ""}`
	set := must(read(head + "  source: {helm: {repository: r, chart: c, values: " + values + "}}"))
	if got, want := string(set.Spec.Source.Helm.Values.Raw), string(must(yaml.YAMLToJSON([]byte(values)))); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAMistakeNamesItsLine(t *testing.T) {
	const defined = head + "  source:\n    definitions: [{group: example.com, kind: Widget, versions: [{name: v1}]}]\n"
	for text, want := range map[string]string{
		"": "stdin holds no CRDSet",
		strings.Replace(valid, "CRDSet", "CRDSets", 1):                "stdin:2: a CRDSet's kind",
		valid + "  waiver: []\n":                                      "stdin:9: unknown field spec.waiver",
		valid + "  source: {}\n":                                      `stdin:9: mapping key "source" already defined at line 7`,
		valid + "\tmode: Observe\n":                                   "stdin:9: not valid YAML",
		valid + "---\n" + valid:                                       "stdin:10: a second CRDSet named data",
		"kind: Namespace\n" + valid:                                   `stdin:3: mapping key "kind" already defined`,
		valid + "    interval: 1ms\n":                                 "stdin:9: spec.source.interval",
		valid + "    git: {url: u}\n":                                 "stdin:7: spec.source",
		valid + "  mode: observe\n":                                   "stdin:9: spec.mode: Unsupported value",
		valid + "# \xff\n":                                            "stdin:9: not valid UTF-8",
		head:                                                          "stdin:5: spec.source: Required",
		strings.Replace(valid, "v1alpha1", "v1", 1):                   "stdin:1: a CRDSet's apiVersion",
		strings.Replace(valid, ": data", ": Data", 1):                 "stdin:4: metadata.name",
		strings.Replace(valid, "{}", "{matchLabels: {a: 'b c'}}", 1):  "stdin:6: spec.clusterSelector",
		valid + "  waivers:\n    - id: a\n    - id: a\n":              "stdin:11: spec.waivers[1]: Duplicate",
		head + "  source:\n    git:\n      url: u\n      ref: 1.10\n": "stdin:10: spec.source.git.ref",
		defined + "  patches:\n    - {crd: 'gadgets.*', patch: [{op: remove, path: /x}]}\n":                               "stdin:10: patches[0]",
		defined + "  conversions:\n    - {crd: widgets.example.com, rules: [{from: .spec.a, to: .spec.b, value: '('}]}\n": "stdin:10: conversions[0]",
		valid: "stdin:7: ConfigMap crds is on the hub",
		head + "  source: {flux: {kind: Bucket, name: b}}": "stdin:7: a Flux source is served on the hub",
		head + "  source: {directory: {path: crds}}":       "stdin:7: a directory source is on the hub's disk",
	} {
		set, err := read(text)
		if err == nil {
			_, err = set.Load(t.Context(), Access{})
		}
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q:\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestSourcesThatTheHubHoldsAreReadFromWhatIsAtHand(t *testing.T) {
	crd, root := harness.YAML(harness.CRD("example.com", "Widget")), t.TempDir()
	path := filepath.Join(root, "crd.yaml")
	if err := os.WriteFile(path, crd, 0o600); err != nil {
		t.Fatal(err)
	}
	want := must(must(read(valid)).Load(t.Context(), Access{StandIn: []string{path}})).Bundle.Digest()
	for _, text := range []string{
		valid + fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: crds}, data: {crd.yaml: %q}}", crd),
		head + "  source: {directory: {path: crd.yaml}}",
	} {
		if got := must(must(read(text)).Load(t.Context(), Access{Root: root})).Bundle.Digest(); got != want {
			t.Errorf("%s\ngives %s, want %s", text, got, want)
		}
	}
}

func TestTheHubsSecretIsNotUsed(t *testing.T) {
	repository := chartrepo.New(t, "password")
	set := must(read(head + "  source: {helm: {repository: '" + repository.URL + "', chart: widgets, secretRef: {name: login}}}"))
	if _, err := set.Load(t.Context(), Access{StandInFlag: "--source"}); err == nil || !strings.Contains(err.Error(), "only the hub uses Secret login") {
		t.Errorf("got %v", err)
	}
}
