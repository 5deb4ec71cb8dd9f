package compat_test

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// entry is an entry of managedFields that owns parts of .spec.f.
func entry(manager, operation, parts string) any {
	return parse[map[string]any](fmt.Sprintf(
		"{manager: %s, operation: %s, apiVersion: example.com/v1, fieldsType: FieldsV1, fieldsV1: {'f:spec': {'f:f': {%s}}}}", manager, operation, parts))
}

func owned(value string, entries ...any) *unstructured.Unstructured {
	obj := widget("v1", "w", "{f: "+value+"}")
	obj.Object["metadata"].(map[string]any)["managedFields"] = entries
	return obj
}

const keyedByName = "type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], "

func TestADefaultIsAUsersValueOnceAManifestHoldsIt(t *testing.T) {
	with, without := fields("name: "+str+", a: {type: string, default: x}"), fields("name: "+str)
	lastApplied := func(value, applied string) *unstructured.Unstructured {
		obj := owned(value)
		obj.SetAnnotations(map[string]string{"kubectl.kubernetes.io/last-applied-configuration": `{"spec":{"f":` + applied + "}}"})
		return obj
	}
	const (
		plain, keyed, atomic, entries = "%s", "{" + keyedByName + "items: %s}", "{type: array, items: %s}", "{type: object, additionalProperties: %s}"
		one, list, item               = "{a: x}", "[{name: m, a: x}]", `'k:{"name":"m"}': `
	)
	for name, tc := range map[string]struct {
		shape string
		obj   *unstructured.Unstructured
		want  string
	}{
		"applied":                   {plain, owned(one, entry("m", "Apply", "'f:a': {}")), "blocker"},
		"its parent applied":        {plain, owned(one, entry("m", "Apply", "")), "warning"},
		"created":                   {plain, owned(one, entry("m", "Update", "'f:a': {}")), "warning"},
		"applied in an item":        {keyed, owned(list, entry("m", "Apply", item+"{'.': {}, 'f:a': {}}")), "blocker"},
		"its item applied":          {keyed, owned(list, entry("m", "Apply", item+"{'.': {}, 'f:name': {}}")), "warning"},
		"applied in an atomic list": {atomic, owned(list, entry("m", "Apply", "")), "blocker"},
		"applied in a map":          {entries, owned("{k: {a: x}}", entry("m", "Apply", "'f:k': {'f:a': {}}")), "blocker"},
		"last applied":              {plain, lastApplied(one, `{"a":"x"}`), "blocker"},
		"last applied as null":      {plain, lastApplied(one, `{"a":null}`), "warning"},
		"last applied in an item":   {atomic, lastApplied(list, `[{"a":"x"}]`), "blocker"},
		"its item last applied":     {atomic, lastApplied(list, `[{"name":"m"}]`), "warning"},
		"last applied is no JSON":   {plain, lastApplied(one, `{`), "warning"},
	} {
		t.Run(name, func(t *testing.T) {
			c := compareField(fmt.Sprintf(tc.shape, with), fmt.Sprintf(tc.shape, without))
			want := tc.want + " DataLoss v1 .spec.f[*].a 1"
			if tc.shape == plain {
				want = tc.want + " DataLoss v1 .spec.f.a 1"
			}
			expect(t, harm(check(c, tc.obj)), want)
			expect(t, c.Losses(tc.obj), want)
		})
	}
}

func TestTurningAtomicBlocksOnlyWhereManagersOwnDifferentParts(t *testing.T) {
	items := "items: " + fields("name: "+str, "required: [name]")
	list := compareField("{"+keyedByName+items+"}", "{type: array, "+items+"}")
	const value, a, b = "[{name: a}, {name: b}]", `'k:{"name":"a"}': {}`, `'k:{"name":"b"}': {}`
	const blocked = "blocker InvalidObjects v1 .spec.f 1"
	expect(t, harm(check(list, owned(value, entry("one", "Apply", a), entry("two", "Update", b)))), blocked)
	expect(t, harm(check(list, owned(value, entry("one", "Apply", a), entry("one", "Update", b)))))
	expect(t, harm(check(list, owned(value, entry("one", "Apply", a+", "+b), entry("two", "Apply", a+", "+b)))))
	expect(t, harm(check(list, owned(value, entry("one", "Apply", a+", "+b), entry("two", "Update", "'.': {}")))))

	object := compareField(wide, fields("a: "+str+", b: "+str, "x-kubernetes-map-type: atomic"))
	expect(t, harm(check(object, owned("{a: x, b: x}", entry("one", "Apply", "'f:a': {}"), entry("two", "Update", "'f:b': {}")))), blocked)
	expect(t, harm(check(object, owned("{a: x, b: x}", entry("one", "Update", "'f:a': {}"), entry("two", "Update", "'f:b': {}")))))
}
