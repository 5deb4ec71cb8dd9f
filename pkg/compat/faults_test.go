package compat_test

import (
	"strings"
	"testing"
)

func TestAnObjectIsAlsoJudgedAsAnUnchangedUpdateAndByTheFieldManager(t *testing.T) {
	list := func(items string, keywords ...string) string {
		return "{" + strings.Join(append(keywords, "type: array, items: "+items), ", ") + "}"
	}
	const set = "x-kubernetes-list-type: set"
	item := fields("a: "+str, "x-kubernetes-map-type: atomic")
	for name, tc := range map[string]struct{ before, after, value, words string }{
		"transition rule":  {fields("a: " + str), fields("a: "+str, rule("self.a == oldSelf.a")), "{}", "cannot be evaluated: self.a == oldSelf.a"},
		"it has to change": {str, "{type: string, " + rule("self != oldSelf") + "}", "secret", "fails: self != oldSelf"},
		"only on create":   {str, "{type: string, x-kubernetes-validations: [{rule: oldSelf.hasValue(), optionalOldSelf: true}]}", "secret", "fails"},
		"set of objects":   {list(item), list(item, set), "[{a: secret}]", "server-side apply"},
		"set of lists":     {list(list(str)), list(list(str), set), "[[secret]]", "server-side apply"},
	} {
		t.Run(name, func(t *testing.T) {
			findings := harm(checkOn("v1.34.3", compareField(tc.before, tc.after), widget("v1", "w", "{f: "+tc.value+"}"), widget("v1", "bystander", "{}")))
			expect(t, findings, "blocker InvalidObjects v1 .spec.f 1")
			for _, f := range findings {
				if !strings.Contains(f.Message, tc.words) || strings.Contains(f.Message, "secret") {
					t.Errorf("message %q lacks %q, or quotes the object", f.Message, tc.words)
				}
			}
		})
	}
}

func TestEachFaultIsComparedByItself(t *testing.T) {
	const short = "a: {type: string, maxLength: 1}, "
	matching := func(pattern string) string { return "{type: array, items: {type: string, pattern: '" + pattern + "'}}" }
	ruled := func(rules string) string {
		return fields("a: "+str+", b: "+str, "x-kubernetes-validations: ["+rules+"]")
	}
	set := func(item string) string {
		return "{type: array, x-kubernetes-list-type: set, items: " + fields(item, "x-kubernetes-map-type: atomic") + "}"
	}
	for name, tc := range map[string]struct {
		before, after, value string
		newAt                []string
	}{
		"another field":         {fields(short + "b: " + str), fields(short + "b: {type: integer}"), "{a: long, b: x}", []string{".b"}},
		"another item":          {matching("^[ab]"), matching("^a"), "[c, b]", []string{"[*]"}},
		"the same item":         {matching("^[ab]"), matching("^a"), "[c, a]", nil},
		"beneath a full object": {fields("a: "+str, "maxProperties: 0"), fields("a: {type: string, enum: [b]}", "maxProperties: 0"), "{a: x}", []string{".a"}},
		"a rule behind a fault": {fields(short + "b: " + str), fields(short+"b: "+str, rule("has(self.b)")), "{a: long}", []string{""}},
		"another broken rule":   {ruled("{rule: self.a == ''}"), ruled("{rule: self.a == ''}, {rule: self.b == ''}"), "{}", []string{""}},
		"a reworded rule":       {ruled("{rule: has(self.a), message: m}"), ruled("{rule: has(self.a), message: other}, {rule: 'true'}"), "{}", nil},
		"a rewritten rule":      {ruled("{rule: has(self.a), message: m}"), ruled("{rule: has(self.a) || has(self.b), message: m}"), "{}", nil},
		"unreadable already":    {set("a: " + str), set("a: {type: string, maxLength: 5}"), "[{a: x}]", nil},
	} {
		t.Run(name, func(t *testing.T) {
			var want []string
			for _, path := range tc.newAt {
				want = append(want, "blocker InvalidObjects v1 .spec.f"+path+" 1")
			}
			for _, server := range []string{"v1.29.4", "v1.34.3"} {
				expect(t, harm(checkOn(server, compareField(tc.before, tc.after), widget("v1", "w", "{f: "+tc.value+"}"))), want...)
			}
		})
	}
}

func TestEmbeddedAndFreeFormValuesAreReadableBesideAFault(t *testing.T) {
	properties := "embedded: " + fields("spec: "+fields("", open), "x-kubernetes-embedded-resource: true") + ", port: {x-kubernetes-int-or-string: true}, "
	c := compareField(fields("", open), fields(properties+"a: {type: string, maxLength: 1}"))
	obj := widget("v1", "w", "{f: {a: long, port: 80, embedded: {apiVersion: v1, kind: Pod, metadata: {name: p, labels: {a: b}}, spec: {c: [{d: 1}]}}}}")
	expect(t, harm(check(c, obj)), "blocker InvalidObjects v1 .spec.f.a 1")
}
