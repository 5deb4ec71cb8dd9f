package conversion

import (
	"errors"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
	"github.com/crdfleet/crdfleet/test/mutate"
)

// private is in every string of the specimen, and in its one large number.
const private = "7301945"

func specimen() Object {
	return decode([]byte(strings.ReplaceAll(`{
		"apiVersion": "example.com/v1", "kind": "Widget",
		"metadata": {"name": "w", "uid": "1", "resourceVersion": "1", "labels": {"tier": "a#"}},
		"spec": {"size": #, "host": "b#,c#", "on": true, "none": null, "tags": ["d#", "e#"], "env": {"one": "f#"},
			"ports": [{"name": "g#", "port": 80}, {"name": "h#", "port": 81}]},
		"status": {"phase": "i#"}}`, "#", private))).(Object)
}

var ruleSeeds = []string{
	`[{from: .spec.size, to: .spec.scale.replicas}, {from: .spec.on, drop: true, when: self}]`,
	`[{from: ".spec.ports[*].port", to: ".spec.ports[*].numbers", value: '[self]'}, {from: ".spec.tags[*]", drop: true}]`,
	`[{from: .spec.host, value: 'self.split(",")', when: 'type(self) == string'}, {to: .spec.mode, value: 'string(1)'}]`,
	`[{from: .status.phase, to: '.metadata.labels["tier"]', overwrite: true}, {from: ".spec.env[*]", to: ".spec.vars[*].value"}]`,
	`[{from: .spec.host, to: .spec.n, value: 'int(self) + parent.size / parent.env[self] + parent.tags[parent.size]'}]`,
	`[{from: .spec.host, to: .spec.n, value: '[url(self), timestamp(self), self.matches(self), self.substring(parent.size), {self: ip(self)}]'}]`,
}

func readRules(text string) (Rules, error) {
	var given []v1alpha1.ConversionRule
	if err := yaml.Unmarshal([]byte(text), &given); err != nil {
		return nil, err
	}
	rules, err := Parse(given)
	if err != nil {
		return nil, err
	}
	return rules, rules.Check(freeForm)
}

func wantDiscreetFailure(t *testing.T, err error, input string) {
	t.Helper()
	if _, typed := errors.AsType[*Failure](err); !typed || strings.Contains(err.Error(), private) && !strings.Contains(input, private) {
		t.Errorf("%q gives %q, which is no Failure or shows a value", input, err)
	}
}

func FuzzRulesConvertOnceAndCanBeUndone(f *testing.F) {
	mutate.Add(f, 3000, ruleSeeds...)
	f.Fuzz(func(t *testing.T, text string) {
		rules, err := readRules(text)
		if err != nil {
			return
		}
		want, _, err := rules.Apply(specimen(), freeForm)
		if err != nil {
			wantDiscreetFailure(t, err, text)
			return
		}
		converted, err := through(Conversion{ID: "1", Rules: rules, Final: freeForm, Save: true}, specimen(), true, Copy, Cut, Close)
		if err != nil {
			t.Fatalf("%q converts a file, but no live object: %v", text, err)
		}
		if diff := cmp.Diff(content(want), content(converted)); diff != "" {
			t.Errorf("%q: -in a file +live:\n%s", text, diff)
		}
		back, err := through(Conversion{ID: "2", Undo: []string{"1"}, Final: freeForm, Save: true}, converted, true, Copy, Cut, Close)
		if err != nil {
			t.Fatalf("%q cannot be undone: %v", text, err)
		}
		if diff := cmp.Diff(specimen(), content(back)); diff != "" {
			t.Errorf("%q: -at first +undone:\n%s", text, diff)
		}
	})
}

// Anyone who may edit an object may edit its annotation, and the hub reads it.
func FuzzSavedAnnotation(f *testing.F) {
	rules, err := readRules(`[{from: .spec.size, to: .spec.scale.replicas}, {from: ".spec.ports[*].port", drop: true},
		{from: ".spec.ports[*].name", to: ".spec.ports[*].id"}, {from: .metadata.labels.tier, to: .spec.tier}]`)
	if err != nil {
		f.Fatal(err)
	}
	forward := Conversion{ID: "1", Rules: rules, Fresh: []fieldpath.Path{".spec.scale"}, Final: freeForm, Save: true}
	back := Conversion{ID: "2", Undo: []string{"1"}, Final: freeForm, Save: true}
	seeds := []string{`{"object":"1","entries":[{"schema":"1","epoch":1,"seen":["a"],"applied":["b"],
		"edits":[[{"path":["spec","tags",{"index":1,"of":2,"is":"c"}],"old":"d","wrote":["-"],"made":2}],[{"path":["metadata","labels","a"],"old":"b"}],
			[{"path":["spec","host"],"unsaved":true,"pending":true}]],
		"wins":[{"path":["spec","scale","replicas"],"value":3},{"path":["spec","ports",{"index":0,"of":2,"by":["name"],"is":"e"},"id"],"value":{}}]}],
		"owed":[{"manager":"m","operation":"Apply","apiVersion":"example.com/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:size":{}}}}]}`}
	stages := []Object{specimen()}
	for _, goal := range []Goal{Copy, Cut, Close} {
		obj, err := through(forward, stages[len(stages)-1], false, goal)
		if err != nil {
			f.Fatal(err)
		}
		text, _ := savedAt.get(obj)
		stages, seeds = append(stages, obj), append(seeds, text.(string))
	}
	mutate.Add(f, 3000, seeds...)
	restorer, err := NewRestorer(freeForm)
	if err != nil {
		f.Fatal(err)
	}
	readers := []func(Object) (Object, error){func(obj Object) (Object, error) {
		restored, _, _, err := restorer.Next(obj)
		return restored, err
	}}
	for _, c := range []Conversion{forward, back} {
		converter, err := c.Under(freeForm, false)
		if err != nil {
			f.Fatal(err)
		}
		for _, goal := range []Goal{Copy, Close} {
			readers = append(readers, func(obj Object) (Object, error) { return converter.Next(obj, goal, &Notes{}) })
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, stage := range []Object{stages[1], stages[3]} {
			obj := runtime.DeepCopyJSON(stage)
			savedAt.set(obj, text)
			for _, read := range readers {
				given := runtime.DeepCopyJSON(obj)
				next, err := read(given)
				if !equal(given, obj) {
					t.Errorf("%q has the object changed in place", text)
				}
				if err != nil {
					wantDiscreetFailure(t, err, strings.ReplaceAll(text, private, ""))
				} else if next != nil {
					wantSoundWrite(t, obj, next, text)
				}
			}
		}
	})
}

func wantSoundWrite(t *testing.T, obj, next Object, annotation string) {
	t.Helper()
	identity := func(obj Object) []any {
		metadata, _ := obj["metadata"].(Object)
		return []any{obj["apiVersion"], obj["kind"], metadata["name"], metadata["uid"], metadata["finalizers"], metadata["ownerReferences"]}
	}
	if !equal(identity(obj), identity(next)) {
		t.Errorf("%q makes another object: %s", annotation, encode(next))
	}
	if _, _, err := peekSaved(next); err != nil {
		t.Errorf("%q leads to an annotation that cannot be read: %s", annotation, encode(next))
	}
	write, _ := Writes(obj, next, false)
	patch, err := jsonpatch.DecodePatch(write.Patch("1"))
	if err == nil {
		_, err = patch.Apply(encode(obj))
	}
	if err != nil {
		t.Errorf("%q leads to a patch that does not fit: %v", annotation, err)
	}
}
