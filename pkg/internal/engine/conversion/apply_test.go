package conversion_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
)

func fromYAML[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// plainObject decodes as a client does, with whole numbers as int64.
func plainObject(t *testing.T, text string) (obj conversion.Object) {
	t.Helper()
	if err := yaml.Unmarshal([]byte("{"+text+"}"), &obj); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return obj
}

func parsedRules(t *testing.T, text string) (conversion.Rules, error) {
	t.Helper()
	return conversion.Parse(fromYAML[[]v1alpha1.ConversionRule](t, "["+text+"]"))
}

func checkedRules(t *testing.T, text string, storage shape.Schema) conversion.Rules {
	t.Helper()
	rules, err := parsedRules(t, text)
	if err == nil {
		err = rules.Check(storage)
	}
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

var holdsAnything = shape.Schema{Type: "object", XPreserveUnknownFields: new(true)}

func TestApplyConvertsOnceAndLeavesItsArgumentAlone(t *testing.T) {
	for name, tc := range map[string]struct{ rules, before, after string }{
		"a move":                   {`{from: .spec.size, to: .spec.scale.replicas}`, `spec: {size: 3}`, `spec: {scale: {replicas: 3}}`},
		"a field that is not set":  {`{from: .spec.size, to: .spec.scale.replicas}`, `spec: {}`, `spec: {}`},
		"values that are empty":    {`{from: .a, to: .x}, {from: .b, to: .w}, {from: .c, to: .z}`, `a: 0, b: "", c: null`, `x: 0, w: "", z: null`},
		"onto an equal value":      {`{from: .a, to: .b}`, `a: 1, b: 1`, `b: 1`},
		"overwriting":              {`{from: .a, to: .b, overwrite: true}`, `a: 1, b: 2`, `b: 1`},
		"each on the last's":       {`{from: .a, to: .b}, {from: .b.c, to: .b.d}`, `a: {c: 1}`, `b: {d: 1}`},
		"within each item":         {`{from: ".p[*].name", to: ".p[*].names", value: "[self]"}`, `p: [{name: a}, {}, {name: b}]`, `p: [{names: [a]}, {}, {names: [b]}]`},
		"within each map entry":    {`{from: ".m[*].a", to: ".m[*].b"}`, `m: {k: {a: 1}, l: {a: 2}}`, `m: {k: {b: 1}, l: {b: 2}}`},
		"a change in place":        {`{from: .mode, when: "self == 'Old'", value: "'New'"}`, `mode: Old`, `mode: New`},
		"a condition that fails":   {`{from: .mode, when: "self == 'Old'", value: "'New'"}`, `mode: Other`, `mode: Other`},
		"a new type in place":      {`{from: .port, when: "type(self) == string", value: "int(self)"}`, `port: "80"`, `port: 80`},
		"filling in":               {`{to: .spec.tier, value: "'standard'"}, {to: .kept, value: "1"}`, `kept: 2`, `spec: {tier: standard}, kept: 2`},
		"filling in makes no item": {`{to: ".p[*].tier", value: "1"}, {to: ".q[*].tier", value: "1"}`, `p: [{}]`, `p: [{tier: 1}]`},
		"a drop":                   {`{from: .spec.legacy, drop: true}`, `spec: {legacy: {a: 1}, size: 1}`, `spec: {size: 1}`},
		"dropping some items":      {`{from: ".p[*]", when: "self < 3", drop: true}`, `p: [1, 5, 2, 6]`, `p: [5, 6]`},
		"to a label":               {`{from: .tier, to: '.metadata.labels["example.com/tier"]'}`, `tier: gold`, `metadata: {labels: {example.com/tier: gold}}`},
		"64-bit integers":          {`{from: .a, to: .b, value: "self - 1"}`, `a: 9223372036854775807`, `b: 9223372036854775806`},

		"seconds to milliseconds": {`{from: .spec.timeoutSeconds, to: .spec.timeoutMillis, value: "self * 1000"}`, `spec: {timeoutSeconds: 30}`, `spec: {timeoutMillis: 30000}`},
		"a boolean to an enum": {
			`{from: ".p[*].tls", when: "type(self) == bool", value: "self ? 'Required' : 'Disabled'"}`,
			`p: [{tls: true}, {tls: false}]`, `p: [{tls: Required}, {tls: Disabled}]`,
		},
		"a dotted key to a field": {
			`{from: '.spec.config["log.level"]', to: .spec.logLevel}`,
			`spec: {config: {log.level: debug, log: {level: other}}}`, `spec: {config: {log: {level: other}}, logLevel: debug}`,
		},
		"a list of one to an object": {
			`{from: .spec.targets, to: .spec.target, when: "size(self) == 1", value: "self[0]"}`, `spec: {targets: [{name: a}]}`, `spec: {target: {name: a}}`,
		},
		"each item wrapped": {`{from: ".checks[*]", when: "type(self) == string", value: "{'name': self}"}`, `checks: [a, {name: b}]`, `checks: [{name: a}, {name: b}]`},
		"one field split in two": {
			`{to: .spec.port, when: "has(parent.address)", value: "int(parent.address.split(':')[1])"}, {from: .spec.address, to: .spec.host, value: "self.split(':')[0]"}`,
			`spec: {address: "db:5432"}`, `spec: {host: db, port: 5432}`,
		},
		"a typo under status":  {`{from: .status.flavorUsage, to: .status.flavorsUsage}`, `status: {flavorUsage: [1]}`, `status: {flavorsUsage: [1]}`},
		"values of many types": {`{from: .a, to: .b, value: "{'count': dyn(self), 'unit': dyn('s')}"}`, `a: 1`, `b: {count: 1, unit: s}`},
	} {
		t.Run(name, func(t *testing.T) {
			rules, before := checkedRules(t, tc.rules, holdsAnything), plainObject(t, tc.before)
			after, fired, err := rules.Apply(before, holdsAnything)
			if diff := cmp.Diff(plainObject(t, tc.after), after); err != nil || diff != "" {
				t.Fatalf("%v (-want +got):\n%s", err, diff)
			}
			if diff := cmp.Diff(plainObject(t, tc.before), before); diff != "" || (fired == nil) != (tc.before == tc.after) {
				t.Errorf("fired %v, and changed its argument by %q", fired, diff)
			}
			if again, fired, err := rules.Apply(after, holdsAnything); err != nil || fired != nil || !cmp.Equal(after, again) {
				t.Errorf("a second time gives %v, %v, %v", again, fired, err)
			}
		})
	}
}

func TestApplyTellsWhatFiredAndRemovesOnlyEmptyMapsThatHaveNoPlace(t *testing.T) {
	storage := fromYAML[shape.Schema](t, `{properties: {kept: {type: object}, x: {}, z: {}, filled: {}}}`)
	rules := checkedRules(t, `{from: .gone.a, to: .x}, {from: .kept.a, to: .z}, {to: .filled, value: "1"}, {from: .used.a, drop: true}`, storage)
	after, fired, err := rules.Apply(plainObject(t, `gone: {a: 1}, kept: {a: 2}, used: {a: 3, b: 4}`), storage)
	if diff := cmp.Diff(plainObject(t, `kept: {}, x: 1, z: 2, filled: 1, used: {b: 4}`), after); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
	at := func(keys ...string) (l conversion.Location) {
		for _, key := range keys {
			l = append(l, conversion.Step{Key: key})
		}
		return l
	}
	if diff := cmp.Diff([]conversion.Firing{
		{Rule: 1, From: at("gone", "a"), To: at("x")}, {Rule: 2, From: at("kept", "a"), To: at("z")},
		{Rule: 3, To: at("filled")}, {Rule: 4, From: at("used", "a")}, {Rule: 1, From: at("gone")},
	}, fired, cmpopts.IgnoreUnexported(conversion.Firing{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestApplyFailsWithoutShowingAValue(t *testing.T) {
	for _, tc := range []struct{ rules, obj, want string }{
		{`{from: .a, to: .b}`, `a: private, b: other`, ".b is set to something else"},
		{`{from: .a, to: .b.c}`, `a: private, b: private`, "another type is in the way"},
		{`{from: ".a[*].c", to: .b}`, `a: [{c: private}, {c: other}]`, ".b is set to something else"},
		{`{from: .a, to: .b, value: "int(self)"}`, `a: private`, "cannot be converted"},
		{`{from: .a, to: .b, value: "parent[self]"}`, `a: private`, "a key is not set"},
		{`{from: .a, to: .b, value: "parent.c"}`, `a: private`, "c is not set; test for it with has()"},
		{`{from: .a, to: .b, value: "quantity(self).asInteger()"}`, `a: private`, "refuses its argument"},
		{`{from: .a, to: .b, value: "self + 1"}`, `a: 9223372036854775807`, "overflows"},
		{`{from: .a, to: .b, value: "duration(self)"}`, `a: 1s`, "wrap it in string()"},
		{`{from: .a, to: .b, when: self}`, `a: private`, "neither true nor false"},
		{`{from: .a, value: "self + 's'"}`, `a: private`, "would change the converted object again"},
		{`{from: .a, value: "self.split(',')"}`, `a: private`, "converted already"},
		{`{from: .a, to: .metadata.labels.a}`, `a: 1`, "has to be a string"},
		{`{from: .a, to: .metadata.labels.a}`, `a: private value`, "not one that a label can have"},
		{`{from: .a, to: .b, value: "self.map(i, self.map(j, self.map(k, 1)))"}`, `a: [` + strings.Repeat("1,", 150) + `]`, "cost limit"},
	} {
		_, _, err := checkedRules(t, tc.rules, holdsAnything).Apply(plainObject(t, tc.obj), holdsAnything)
		failure, failed := errors.AsType[*conversion.Failure](err)
		if !failed || !strings.HasPrefix(string(failure.Path), ".a") ||
			!strings.Contains(failure.Reason, "rule 1") || !strings.Contains(failure.Reason, tc.want) || strings.Contains(failure.Reason, "private") {
			t.Errorf("%s: want a failure with %q, got %v", tc.rules, tc.want, err)
		}
	}
}

func TestParseAndCheckNameTheRuleAndTheKeyAtFault(t *testing.T) {
	storage := fromYAML[shape.Schema](t, `{properties: {a: {}, b: {}, list: {items: {properties: {c: {}}}}}}`)
	for _, tc := range []struct{ rule, key, want string }{
		{`{}`, "", "needs from, to or both"},
		{`{from: spec.a, to: .b}`, "from", "begins with a dot"},
		{`{from: .a, to: ".list[0]"}`, "to", "[*] for every item"},
		{`{from: .a}`, "from", "nothing happens"},
		{`{to: .a}`, "to", "needs the value"},
		{`{from: .a, to: .b, drop: true}`, "drop", "neither to nor value"},
		{`{from: .a, value: "1", overwrite: true}`, "overwrite", "only a move"},
		{`{from: .a, to: ".list[*].c"}`, "to", "none in from pairs"},
		{`{from: .kind, to: .a}`, "from", "its type"},
		{`{from: .metadata.name, to: .a}`, "from", "one label or annotation"},
		{`{from: .a, to: '.metadata.labels["a b"]'}`, "to", "not a valid key"},
		{`{from: '.metadata.annotations["crdfleet.io/saved"]', drop: true}`, "from", "crdfleet's own"},
		{`{from: .a, to: .b, value: "self +"}`, "value", "not valid CEL at column 7"},
		{`{from: .a, to: .b, value: "[?self]"}`, "value", "needs an optional value"},
		{`{from: .a, to: .b, value: "{?'a': parent.a}"}`, "value", "needs an optional value"},
		{`{to: .a, value: standard}`, "value", `write "'standard'"`},
		{`{to: .a, value: "self + 1"}`, "value", "has no self"},
		{`{from: .a, to: .b, when: "'text'"}`, "when", "true or false"},
		{`{from: .a, to: .missing.c}`, "to", "has no .missing,"},
		{`{from: .missing, value: "1"}`, "from", "has no .missing,"},
	} {
		rules, err := parsedRules(t, `{from: .old, to: .a}, `+tc.rule)
		if err == nil {
			err = rules.Check(storage)
		}
		if fault, ok := errors.AsType[*conversion.RuleError](err); !ok || fault.Index != 1 || fault.Key != tc.key || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: want an error at %q with %q, got %v", tc.rule, tc.key, tc.want, err)
		}
	}
	checkedRules(t, `{from: .old, to: .older}, {from: .older, to: .a}`, storage)
	if _, err := parsedRules(t, strings.Repeat(`{from: .a, to: .b},`, conversion.MaxRules+1)); err == nil {
		t.Error("want too many rules refused")
	}
}

func TestARuleKeepsItsIDWhenOthersAreAdded(t *testing.T) {
	const forth, back = `{from: .a, to: .b},`, `{from: .b, to: .a},`
	first, later := checkedRules(t, forth, holdsAnything).IDs(), checkedRules(t, back+forth+back, holdsAnything).IDs()
	if later[1] != first[0] || len(slices.Compact(slices.Sorted(slices.Values(later)))) != 3 {
		t.Errorf("got %v, then %v", first, later)
	}
}
