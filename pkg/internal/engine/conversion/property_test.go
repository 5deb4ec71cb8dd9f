package conversion

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
)

var seeds = flag.Uint64("seeds", 3000, "how many random conversions to try")

var freeForm = shape.Schema{Type: "object", XPreserveUnknownFields: new(true)}

// dice makes objects and rules from so few words that they often meet.
type dice struct{ *rand.Rand }

func pick[T any](d dice, among ...T) T { return among[d.IntN(len(among))] }

func (d dice) key() string { return pick(d, "a", "b", "c", "name", "x.y/z~") }

func (d dice) value(depth int) any {
	switch kind := d.IntN(5); {
	case depth > 0 && kind < 2:
		return d.fields(depth - 1)
	case depth > 0 && kind == 2:
		list, scalars := []any{}, d.IntN(3) == 0
		for range d.IntN(4) {
			if scalars {
				list = append(list, d.value(0))
			} else {
				list = append(list, d.fields(depth-1))
			}
		}
		return list
	}
	return pick[any](d, "old", "<new>", "", int64(1), int64(2), int64(1<<62+1), 0.5, true, nil)
}

func (d dice) fields(depth int) Object {
	fields := Object{}
	for range d.IntN(5) {
		fields[d.key()] = d.value(depth)
	}
	return fields
}

func (d dice) object() Object {
	return Object{
		"metadata": Object{"uid": "1", "resourceVersion": "1", "labels": Object{"a": "old"}},
		"spec":     d.fields(3), "status": d.fields(1),
	}
}

func (d dice) path() string {
	path := pick(d, ".spec", ".spec", ".spec", ".spec", ".status")
	if d.IntN(12) == 0 {
		return pick(d, ".metadata.labels.a", ".metadata.labels.b", ".metadata.annotations.a")
	}
	for range 1 + d.IntN(2) {
		path += fmt.Sprintf("[%q]", d.key()) + pick(d, "", "", "", "[*]")
	}
	return path
}

func (d dice) rule() v1alpha1.ConversionRule {
	from := d.path()
	to := d.path()
	if i := strings.LastIndex(from, "[*]"); i >= 0 && d.IntN(2) == 0 {
		to = fmt.Sprintf("%s[*][%q]", from[:i], d.key())
	}
	return pick(d, []v1alpha1.ConversionRule{
		{From: from, To: to},
		{From: from, To: to, Overwrite: true},
		{From: from, To: to, Value: "[self]"},
		{From: from, To: to, Value: "{'name': self}", When: "type(self) != map"},
		{From: from, When: "self == 'old'", Value: "'<new>'"},
		{From: from, When: "type(self) == int", Value: "string(self)"},
		{From: from, When: "type(self) != list", Value: "[self]"},
		{To: to, Value: "'filled'"},
		{From: from, Drop: true},
		{From: from, Drop: true, When: "self == 1"},
	}...)
}

// reach writes an object until it is at a goal, as a server would take each write.
func reach(c Conversion, obj Object, goal Goal, status bool) (Object, error) {
	converter, err := c.Under(freeForm, status)
	if err != nil {
		return nil, err
	}
	for range 3 {
		next, err := converter.Next(obj, goal, &Notes{})
		if err != nil || next == nil {
			return obj, err
		}
		main, reported := Writes(obj, next, status)
		for _, write := range []*Write{main, reported} {
			patch, err := jsonpatch.DecodePatch(write.Patch("1"))
			if err != nil {
				return nil, err
			}
			patched, err := patch.Apply(encode(obj))
			if err != nil {
				return nil, err
			}
			obj = decode(patched).(Object)
			trimMetadata(obj)
		}
	}
	return nil, errors.New("it is written again and again")
}

func through(c Conversion, obj Object, status bool, goals ...Goal) (_ Object, err error) {
	for _, goal := range goals {
		if obj, err = reach(c, obj, goal, status); err != nil {
			return nil, fmt.Errorf("goal %d: %w", goal, err)
		}
	}
	return obj, nil
}

func content(obj Object) Object {
	obj = Discard(obj)
	trimMetadata(obj)
	return obj
}

func TestConvertAndUndoGiveBackTheObject(t *testing.T) {
	changed := 0
	for seed := range *seeds {
		d := dice{rand.New(rand.NewPCG(seed, 0))}
		first, status := d.object(), d.IntN(2) == 0
		fail := func(story []v1alpha1.ConversionRule, format string, args ...any) {
			t.Fatalf("seed %d, rules %s, object %s: %s", seed, encode(story), encode(first), fmt.Sprintf(format, args...))
		}
		obj, undo := first, Conversion{ID: "back", Final: freeForm, Save: true}
		var story []v1alpha1.ConversionRule
		for release := range 1 + d.IntN(3) {
			given := make([]v1alpha1.ConversionRule, 1+d.IntN(6))
			for i := range given {
				given[i] = d.rule()
			}
			rules, err := Parse(given)
			if err != nil {
				continue
			}
			want, _, err := rules.Apply(content(obj), freeForm)
			if err != nil {
				continue
			}
			story = append(story, given...)
			c := Conversion{ID: fmt.Sprint(release), Rules: rules, Final: freeForm, Save: true}
			if obj, err = through(c, obj, status, pick(d, []Goal{Copy, Cut, Close}, []Goal{Cut, Close}, []Goal{Close})...); err != nil {
				fail(story, "%v", err)
			}
			if diff := cmp.Diff(want, content(obj)); diff != "" {
				fail(story, "the stages and the rules disagree (-rules +stages):\n%s", diff)
			}
			undo.Undo = append(undo.Undo, c.ID)
		}
		if !equal(first, content(obj)) {
			changed++
		}
		back, err := through(undo, obj, status, Copy, Cut, Close)
		if err != nil {
			fail(story, "undo: %v", err)
		}
		if diff := cmp.Diff(first, back); diff != "" {
			fail(story, "after the undo (-first +back):\n%s", diff)
		}
	}
	if changed < int(*seeds)/4 {
		t.Errorf("only %d of %d objects were changed at all", changed, *seeds)
	}
}

func TestUndoFindsAnItemWhoseListHasChanged(t *testing.T) {
	rules, err := Parse([]v1alpha1.ConversionRule{{From: ".spec.ports[*].legacy", Drop: true}, {From: ".spec.ports[*].old", To: ".spec.ports[*].new"}})
	if err != nil {
		t.Fatal(err)
	}
	object := func(ports string) Object {
		return decode([]byte(`{"metadata":{"uid":"1","resourceVersion":"1"},"spec":{"ports":` + ports + `}}`)).(Object)
	}
	obj, err := through(Conversion{ID: "1", Rules: rules, Final: freeForm, Save: true},
		object(`[{"name":"a","legacy":1,"old":1},{"name":"b","legacy":2,"old":2},{"name":"gone","legacy":3}]`), false, Copy, Cut, Close)
	if err != nil {
		t.Fatal(err)
	}
	spec := obj["spec"].(Object)
	ports := spec["ports"].([]any)[:2]
	slices.Reverse(ports)
	spec["ports"] = append([]any{Object{"name": "added"}}, ports...)

	back, err := through(Conversion{ID: "2", Undo: []string{"1"}, Final: freeForm, Save: true}, obj, false, Copy, Cut, Close)
	if diff := cmp.Diff(object(`[{"name":"added"},{"name":"b","legacy":2,"old":2},{"name":"a","legacy":1,"old":1}]`), content(back)); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestUndoTakesOutTheDefaultsThatCameWithTheConversion(t *testing.T) {
	rules, _ := Parse([]v1alpha1.ConversionRule{{From: ".spec.old", To: ".spec.new"}})
	spec := freeForm
	spec.Properties = map[string]shape.Schema{"mode": {Type: "string", Default: &apiextensionsv1.JSON{Raw: []byte(`"fast"`)}}}
	final := shape.Schema{Type: "object", Properties: map[string]shape.Schema{"spec": spec}}
	first := Object{"metadata": Object{"uid": "1", "resourceVersion": "1"}, "spec": Object{"old": "x"}}
	obj, err := through(Conversion{ID: "1", Rules: rules, Final: final, Save: true}, first, false, Copy, Cut, Close)
	if err != nil {
		t.Fatal(err)
	}
	obj["spec"].(Object)["mode"] = "fast"
	back, err := through(Conversion{ID: "2", Undo: []string{"1"}, Final: freeForm, Save: true}, obj, false, Cut, Close)
	if diff := cmp.Diff(first, back); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestAnAnnotationThatWasTamperedWithIsRefused(t *testing.T) {
	converter, _ := Conversion{ID: "2", Undo: []string{"1"}, Final: freeForm}.Under(freeForm, false)
	for _, path := range []string{`[]`, `["metadata","finalizers"]`, `["kind"]`, `["spec","list",{"index":-1,"of":1}]`, `[{"index":0,"of":1}]`, `"spec"`} {
		obj := Object{"metadata": Object{"uid": "1"}}
		savedAt.set(obj, `{"object":"1","entries":[{"schema":"1","edits":[[{"path":`+path+`,"old":1}]]}]}`)
		if _, err := converter.Next(obj, Cut, &Notes{}); err == nil || !strings.Contains(err.Error(), "cannot be read") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
