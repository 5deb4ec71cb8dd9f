package shape

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// object returns the schema of an object with these properties, given as YAML.
func object(t *testing.T, properties string) Schema {
	t.Helper()
	var s Schema
	if err := yaml.UnmarshalStrict([]byte("{type: object, properties: {"+properties+"}}"), &s); err != nil {
		t.Fatal(err)
	}
	return s
}

const text, number = "{type: string}", "{type: integer}"

func TestWideningMakesRoomForAllThatWouldBeDropped(t *testing.T) {
	for name, tc := range map[string]struct{ from, to, dropped string }{
		"nothing":        {"a: " + text, "a: " + text + ", b: " + text, "[]"},
		"a field":        {"a: " + text + ", b: " + text, "a: " + text, "[.b]"},
		"a whole part":   {"a: {type: object, properties: {b: " + text + "}}", "", "[.a]"},
		"in a list":      {"a: {type: array, items: {type: object, properties: {b: " + text + "}}}", "a: {type: array, items: {type: object}}", "[.a[*].b]"},
		"in a map":       {"a: {type: object, additionalProperties: {type: object, properties: {b: " + text + "}}}", "a: {type: object, additionalProperties: {type: object}}", "[.a[*].b]"},
		"a map's keys":   {"a: {type: object, additionalProperties: " + text + "}", "a: {type: object, properties: {b: " + text + "}}", "[.a[*]]"},
		"free-form":      {"a: {type: object, x-kubernetes-preserve-unknown-fields: true}", "a: {type: object}", "[.a[*]]"},
		"into free-form": {"a: {type: object, properties: {b: " + text + "}}", "a: {type: object, x-kubernetes-preserve-unknown-fields: true}", "[]"},
		"a new type":     {"a: {type: object, properties: {b: " + text + "}}", "a: {type: array, items: {type: object}}", "[.a]"},
		"a null":         {"a: {type: string, nullable: true}", "a: " + text, "[.a]"},
		"metadata":       {"metadata: {type: object}", "", "[]"},
	} {
		from, to := object(t, tc.from), object(t, tc.to)
		before := to.String()
		if got := fmt.Sprint(Dropped(from, to, nil)); got != tc.dropped {
			t.Errorf("%s: dropped %s, want %s", name, got, tc.dropped)
		}
		wide := Widen(to, from, nil)
		if left := Dropped(from, wide, nil); len(left) > 0 {
			t.Errorf("%s: the wide schema still drops %v", name, left)
		}
		if diff := cmp.Diff(wide, Widen(to, wide, nil)); diff != "" {
			t.Errorf("%s: widening again differs:\n%s", name, diff)
		}
		if spared := Widen(to, from, func(fieldpath.Path) bool { return true }); spared.String() != before || to.String() != before {
			t.Errorf("%s: the schema has changed", name)
		}
	}
}

func TestAFenceRefusesAllButTheDefaultAndLiftsWithoutATrace(t *testing.T) {
	for field, want := range map[string]string{
		text:                             "false",
		"{type: string, default: a}":     `self == "a"`,
		"{type: boolean, default: true}": "self == true",
		"{type: number, default: 1}":     "double(self) == double(1)",
		"{type: string, x-kubernetes-validations: [{rule: self != ''}]}": "false",
	} {
		s, final := object(t, "kept: "+text+", a: "+field), object(t, "kept: "+text)
		fenced := Fence(s, final, []fieldpath.Path{".a"}, nowhere)
		rules := fenced.Properties["a"].XValidations
		if len(rules) == 0 || rules[len(rules)-1].Rule != want || len(fenced.Properties["kept"].XValidations) > 0 {
			t.Errorf("%s: got %v, want %s", field, rules, want)
		}
		lifted, paths := Lift(Seal(Fence(fenced, final, []fieldpath.Path{".a"}, nowhere)))
		if lifted.String() != s.String() || fmt.Sprint(paths) != "[. .a]" {
			t.Errorf("%s: lifting %v left %s", field, paths, &lifted)
		}
	}
}

func TestAFenceStandsBeneathADefaultWhereThatSetsNothing(t *testing.T) {
	s := object(t, "list: {type: array, default: [{set: x}], items: {type: object, properties: {set: "+text+", unset: "+text+"}}}")
	final := object(t, "list: {type: array, items: {type: object}}")
	if _, paths := Lift(Fence(s, final, Dropped(s, final, nil), nowhere)); fmt.Sprint(paths) != "[.list[*].unset]" {
		t.Errorf("fenced %v", paths)
	}
}

func TestOnlyDefaultsThatChangeOrGoAreKept(t *testing.T) {
	live := object(t, "same: {type: integer, default: 1}, changed: {type: integer, default: 1}, gone: {type: integer, default: 1}, added: "+number)
	next := object(t, "same: {type: integer, default: 1}, changed: {type: integer, default: 2, minimum: 2}, gone: "+number+", added: {type: integer, default: 2}")
	want := object(t, "same: {type: integer, default: 1}, changed: {type: integer, default: 1}, gone: {type: integer, default: 1}, added: {type: integer, default: 2}")
	got, paths := KeepDefaults(next, live, nil)
	if diff := cmp.Diff(want, got); diff != "" || fmt.Sprint(paths) != "[.changed .gone]" {
		t.Errorf("kept %v (-want +got):\n%s", paths, diff)
	}
}

func TestOnlyValuesThatDoNotComeBackAreUnreturned(t *testing.T) {
	s := object(t, "a: "+text+", b: {type: integer, default: 1}, list: {type: array, items: {type: object, properties: {k: "+text+"}}}, map: {type: object, additionalProperties: "+text+"}")
	for name, tc := range map[string]struct{ sent, answer, want string }{
		"the same":              {"{a: x}", "{a: x}", "[]"},
		"more":                  {"{a: x}", "{a: x, b: 2}", "[]"},
		"missing":               {"{a: x, b: 2}", "{b: 2}", "[.a]"},
		"changed":               {"{a: x}", "{a: z}", "[.a]"},
		"a default":             {"{b: 1}", "{}", "[]"},
		"respelt":               {"{a: 60s}", "{a: 1m0s}", "[]"},
		"a list that is sorted": {"{list: [{k: z}, {k: x}]}", "{list: [{k: x}, {k: z}]}", "[]"},
		"an item's field":       {"{list: [{k: x}]}", "{list: [{}]}", "[.list[*].k]"},
		"an item":               {"{list: [{k: x}, {k: z}]}", "{list: [{k: x}]}", "[.list[*]]"},
		"a key, unnamed":        {"{map: {secret: x}}", "{map: {}}", "[.map[*]]"},
		"a label":               {"{metadata: {labels: {secret: x}}}", "{}", "[.metadata.labels[*]]"},
	} {
		var sent, answer unstructured.Unstructured
		for content, into := range map[string]*map[string]any{tc.sent: &sent.Object, tc.answer + " ": &answer.Object} {
			if err := yaml.Unmarshal([]byte(content), into); err != nil {
				t.Fatal(err)
			}
		}
		if got := fmt.Sprint(Unreturned(&sent, &answer, s)); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func nowhere(fieldpath.Path) fieldpath.Path { return "" }
