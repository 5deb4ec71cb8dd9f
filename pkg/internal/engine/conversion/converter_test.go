package conversion

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

func parsed[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte("---\n"+text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func conversionOf(t *testing.T, rules string, fresh ...fieldpath.Path) Conversion {
	t.Helper()
	given, err := Parse(parsed[[]v1alpha1.ConversionRule](t, rules))
	if err != nil {
		t.Fatal(err)
	}
	return Conversion{ID: "1", Rules: given, Fresh: fresh, Final: freeForm, Save: true}
}

// edited gives obj a spec, unless that is "", and takes it through the goals.
func edited(t *testing.T, c Conversion, obj Object, spec string, goals ...Goal) Object {
	t.Helper()
	if obj == nil {
		obj = Object{"metadata": Object{"uid": "1", "resourceVersion": "1"}}
	}
	if spec != "" {
		obj["spec"] = parsed[Object](t, spec)
	}
	obj, err := through(c, obj, true, goals...)
	if err != nil {
		t.Fatal(err)
	}
	return obj
}

func wantSpec(t *testing.T, obj Object, spec string) {
	t.Helper()
	if want := parsed[Object](t, spec); !equal(obj["spec"], want) {
		t.Errorf("want %s, got %s", encode(want), encode(obj["spec"]))
	}
}

func TestAnEditInAnItemOutlastsTheFieldThatNamedIt(t *testing.T) {
	c := conversionOf(t, `[{from: ".spec.ports[*].name", to: ".spec.ports[*].names", value: "[self]"}]`, ".spec.ports[*].names")
	obj := edited(t, c, nil, `{ports: [{name: a, port: 80}]}`, Copy)
	obj = edited(t, c, obj, `{ports: [{name: a, port: 80, names: [a, mine]}]}`, Copy)
	wantSpec(t, obj, `{ports: [{name: a, port: 80, names: [a, mine]}]}`)
	wantSpec(t, edited(t, c, obj, "", Cut, Close), `{ports: [{port: 80, names: [a, mine]}]}`)
}

func TestAnEditMayEqualAnotherItemsCopy(t *testing.T) {
	c := conversionOf(t, `[{from: ".spec.l[*].old", to: ".spec.l[*].new"}]`, ".spec.l[*].new")
	obj := edited(t, c, nil, `{l: [{old: true, ref: {name: a}}, {old: false, ref: {name: b}}]}`, Copy)
	const chosen = `{l: [{old: true, new: false, ref: {name: a}}, {old: false, new: false, ref: {name: b}}]}`
	wantSpec(t, edited(t, c, obj, chosen, Copy), chosen)
}

func TestUndoPutsNoValueIntoAnotherItem(t *testing.T) {
	c := conversionOf(t, `[{from: ".spec.l[*].insecure", drop: true}]`)
	back := Conversion{ID: "2", Undo: []string{"1"}, Final: freeForm, Save: true}
	t.Run("one that has changed too much keeps it saved", func(t *testing.T) {
		obj := edited(t, c, nil, `{l: [{action: allow, host: a, insecure: true}, {action: deny, host: b}]}`, Copy, Cut, Close)
		obj = edited(t, back, obj, `{l: [{action: deny, host: a}, {action: allow, host: b}]}`, Copy, Cut, Close)
		wantSpec(t, obj, `{l: [{action: deny, host: a}, {action: allow, host: b}]}`)
		if text, _ := savedAt.get(obj); !strings.Contains(fmt.Sprint(text), `"insecure"],"old":true`) {
			t.Errorf("the value is not saved any more: %v", text)
		}
	})
	t.Run("one that has moved is found", func(t *testing.T) {
		obj := edited(t, c, nil, `{l: [{ref: {name: a}, insecure: true}, {ref: {name: b}}]}`, Copy, Cut, Close)
		obj = edited(t, back, obj, `{l: [{ref: {name: b}}, {ref: {name: a}}]}`, Copy, Cut, Close)
		wantSpec(t, obj, `{l: [{ref: {name: b}}, {ref: {name: a}, insecure: true}]}`)
	})
}

func TestTheNextReleaseMayMoveANewFieldOn(t *testing.T) {
	second := conversionOf(t, `[{from: .spec.a, to: .spec.b}]`, ".spec.b")
	third := conversionOf(t, `[{from: .spec.a, to: .spec.b}, {from: .spec.b, to: .spec.c}]`, ".spec.c")
	third.Former = second.Fresh
	third.Final = parsed[shape.Schema](t, `{type: object, properties: {spec: {type: object, properties: {c: {type: integer}}}}}`)
	t.Run("a win", func(t *testing.T) {
		obj := edited(t, second, edited(t, second, nil, `{a: 1}`, Copy), `{a: 1, b: 2}`, Copy)
		wantSpec(t, edited(t, third, obj, "", Copy, Cut, Close), `{c: 2}`)
	})
	t.Run("the second operator's field", func(t *testing.T) {
		wantSpec(t, edited(t, third, edited(t, second, nil, `{a: 1}`, Copy), "", Copy), `{a: 1, b: 1, c: 1}`)
	})
}

func TestARemovalAfterTheCutOverStands(t *testing.T) {
	c := conversionOf(t, `[{from: .spec.m, to: .spec.o}]`, ".spec.o")
	obj := edited(t, c, nil, `{m: {a: 1, b: 2}}`, Copy, Cut)
	wantSpec(t, edited(t, c, obj, `{o: {a: 1}}`, Close), `{o: {a: 1}}`)
}

func TestARetryLosesNothingThatTheFirstTryKnew(t *testing.T) {
	c := conversionOf(t, `[{from: .spec.a, to: .spec.b}]`, ".spec.b")
	converter, _ := c.Under(freeForm, true)
	dropped := edited(t, c, nil, `{b: 2}`, Copy)
	dropped["spec"] = Object{}
	replaced := edited(t, c, nil, `{a: 2}`, Copy)
	replaced["spec"] = Object{"b": int64(2)}
	replaced["metadata"].(Object)["managedFields"] = parsed[[]any](t, `[{manager: operator, operation: Update, fieldsV1: {"f:metadata": {"f:finalizers": {}}}}]`)
	for _, obj := range []Object{dropped, replaced} {
		var notes Notes
		for range 2 {
			next, err := converter.Next(obj, Close, &notes)
			if err != nil || next == nil {
				t.Fatalf("got %v, %v", next, err)
			}
			wantSpec(t, next, `{b: 2}`)
		}
	}
}
