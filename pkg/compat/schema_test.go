package compat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
)

const (
	str  = "{type: string}"
	open = "x-kubernetes-preserve-unknown-fields: true"
)

func rule(text string) string { return fmt.Sprintf("x-kubernetes-validations: [{rule: %q}]", text) }

// compareField compares two CRDs that differ in the schema of .spec.f.
func compareField(before, after string) *compat.Comparison {
	return compat.Compare(widgets(served("v1", fields("f: "+before))), desire(widgets(served("v1", fields("f: "+after)))))
}

func TestHarmlessChangesNeedNoObject(t *testing.T) {
	for name, pair := range map[string][2]string{
		"description":           {"{type: string, description: a}", "{type: string, description: b, title: c}"},
		"optional field":        {fields(""), fields("a: " + fields("b: {type: string, default: x}", "required: [b]"))},
		"optional under limits": {fields("", "maxProperties: 0", rule("true")), fields("a: "+str, "maxProperties: 0", rule("true"))},
		"no longer required":    {fields("a: "+str, "required: [a]"), fields("a: " + str)},
		"wider enum":            {"{type: string, enum: [a, b]}", "{type: string, enum: [c, b, a]}"},
		"enum removed":          {"{type: string, enum: [a]}", str},
		"relaxed numbers":       {"{type: integer, minimum: 1, maximum: 5, exclusiveMaximum: true}", "{type: integer, minimum: 0, maximum: 5}"},
		"relaxed lengths":       {"{type: string, minLength: 2, maxLength: 3}", "{type: string, maxLength: 4}"},
		"pattern removed":       {"{type: string, pattern: a}", str},
		"nullable added":        {str, "{type: string, nullable: true}"},
		"wider integer":         {"{type: integer, format: int32}", "{type: integer, format: int64}"},
		"atomic spelled out":    {"{type: array, items: " + str + "}", "{type: array, x-kubernetes-list-type: atomic, items: " + str + "}"},
		"unknown fields kept":   {fields(""), fields("", open)},
		"rule removed":          {fields("", rule("true")), fields("")},
		"rule's message":        {fields("", rule("true")), fields("", "x-kubernetes-validations: [{rule: 'true', message: m}]")},
		"wider anyOf":           {"{type: string, anyOf: [{maxLength: 1}]}", "{type: string, anyOf: [{pattern: a}, {maxLength: 2}]}"},
		"wider allOf":           {"{type: string, allOf: [{pattern: a}, {maxLength: 1}]}", "{type: string, allOf: [{maxLength: 2}]}"},
		"wider map values":      {"{type: object, additionalProperties: {type: string, maxLength: 1}}", "{type: object, additionalProperties: " + str + "}"},
		"implicit field named":  {fields("", open, "x-kubernetes-embedded-resource: true"), fields("kind: "+str, open, "x-kubernetes-embedded-resource: true")},
	} {
		t.Run(name, func(t *testing.T) {
			c := compareField(pair[0], pair[1])
			expect(t, c.Findings())
			expectVersions(t, c)
			if c.NeedsMetadata() {
				t.Error("it needs a census")
			}
		})
	}
}

// breaking lists changes of .spec.f, each with a value that it harms. Whatever is
// the user's own holds the word "secret", or the number 4711.
var breaking = []struct{ name, before, after, value, rule, path, words string }{
	{"field removed", fields("a: " + str), fields(""), "{a: secret}", "DataLoss", ".a", "1 object sets .spec.f.a, which v1 drops (default/w); remove"},
	{"field removed in a map", "{type: object, additionalProperties: " + fields("a: "+str) + "}", "{type: object, additionalProperties: " + fields("") + "}", "{secret: {a: secret}, secret2: {a: x}}", "DataLoss", "[*].a", ""},
	{"field removed in a list", "{type: array, items: " + fields("a: "+str) + "}", "{type: array, items: " + fields("") + "}", "[{}, {a: secret}]", "DataLoss", "[*].a", ""},
	{"map closed", "{type: object, additionalProperties: " + str + "}", fields(""), "{secret: x}", "DataLoss", "[*]", ""},
	{"unknown fields dropped", fields("", open), fields(""), "{secret: {secret: x}}", "DataLoss", "[*]", ""},
	{"free-form field pruned", fields("", open), fields("a: "+fields(""), open), "{a: {secret: x}}", "DataLoss", ".a[*]", ""},
	{"null dropped", "{type: string, nullable: true}", str, "null", "DataLoss", "", ""},
	{"null defaulted", "{type: string, nullable: true, default: a}", "{type: string, default: a}", "null", "DataLoss", "", ""},
	{"free-form field typed", fields("", open), fields("a: {type: integer}", open), "{a: secret}", "InvalidObjects", ".a", "type integer"},
	{"free-form item typed", "{type: array, " + open + ", items: " + fields("") + "}", "{type: array, " + open + ", items: " + fields("a: {type: integer}") + "}", "[{a: secret}]", "InvalidObjects", "[*].a", ""},
	{"retyped", str, "{type: integer}", "secret", "InvalidObjects", "", "type integer"},
	{"int-or-string narrowed", "{x-kubernetes-int-or-string: true}", str, "4711", "InvalidObjects", "", "type string"},
	{"required", fields("a: " + str), fields("a: "+str, "required: [a]"), "{}", "InvalidObjects", ".a", "required"},
	{"enum", "{type: string, enum: [a, secret]}", "{type: string, enum: [a]}", "secret", "InvalidObjects", "", "enum"},
	{"maximum", "{type: integer}", "{type: integer, maximum: 5}", "4711", "InvalidObjects", "", "maximum"},
	{"exclusive minimum", "{type: integer, minimum: 5}", "{type: integer, minimum: 5, exclusiveMinimum: true}", "5", "InvalidObjects", "", "minimum"},
	{"multipleOf", "{type: integer}", "{type: integer, multipleOf: 2}", "4711", "InvalidObjects", "", "multiple"},
	{"maxLength", str, "{type: string, maxLength: 2}", "secret", "InvalidObjects", "", "maxLength"},
	{"minLength", str, "{type: string, minLength: 9}", "secret", "InvalidObjects", "", "minLength"},
	{"minItems", "{type: array, items: " + str + "}", "{type: array, minItems: 2, items: " + str + "}", "[secret]", "InvalidObjects", "", "too few"},
	{"pattern in a map", "{type: object, additionalProperties: " + fields("a: "+str) + "}", "{type: object, additionalProperties: " + fields("a: {type: string, pattern: ^a}") + "}", "{'secret.io/a[0]': {a: secret}}", "InvalidObjects", "[*].a", "pattern"},
	{"format", str, "{type: string, format: date-time}", "secret", "InvalidObjects", "", "date-time"},
	{"set", "{type: array, items: " + str + "}", "{type: array, x-kubernetes-list-type: set, items: " + str + "}", "[secret, secret]", "InvalidObjects", "[*]", "unique"},
	{"default over a limit", fields("a: "+str, "maxProperties: 1"), fields("a: "+str+", b: {type: string, default: x}", "maxProperties: 1"), "{a: secret}", "InvalidObjects", "", "too many"},
	{"wider not", "{type: string, not: {enum: [a]}}", "{type: string, not: {enum: [a, secret]}}", "secret", "InvalidObjects", "", "forbids"},
	{"wider oneOf", "{type: string, oneOf: [{minLength: 3}, {maxLength: 2}]}", "{type: string, oneOf: [{minLength: 3}, {maxLength: 9}]}", "secret", "InvalidObjects", "", "oneOf"},
	{"embedded resource", fields("", open), fields("", open, "x-kubernetes-embedded-resource: true"), "{apiVersion: v1, kind: secret!}", "InvalidObjects", "", "embedded"},
	{"rule", str, `{type: string, x-kubernetes-validations: [{rule: "self == 'a'", message: must be a, messageExpression: "'not ' + self"}]}`, "secret", "InvalidObjects", "", "must be a"},
	{"rule in a map", "{type: object, additionalProperties: " + str + "}", "{type: object, additionalProperties: {type: string, " + rule("self == 'a'") + "}}", "{secret.x: secret}", "InvalidObjects", "[*]", "self == 'a'"},
	{"rule that cannot run", "{type: object, additionalProperties: " + str + "}", "{type: object, additionalProperties: " + str + ", " + rule("self[self['a']] == ''") + "}", "{a: secret}", "InvalidObjects", "", "cannot be evaluated"},
}

func TestBreakingChangesAreJudgedOnObjectsWithoutQuotingThem(t *testing.T) {
	for _, tc := range breaking {
		t.Run(tc.name, func(t *testing.T) {
			c := compareField(tc.before, tc.after)
			if static := c.Findings(); len(static) == 0 || len(harm(static)) > 0 {
				t.Errorf("from the CRDs alone, want schema changes, got %+v", static)
			}
			expect(t, harm(check(c, widget("v1", "bystander", "{}"))))

			findings := check(c, widget("v1", "w", "{f: "+tc.value+"}"), widget("v1", "bystander", "{}"))
			for _, f := range findings {
				if text := f.Path + f.Message; strings.Contains(text, "secret") || strings.Contains(text, "4711") {
					t.Errorf("a finding quotes the object: %+v", f)
				}
			}
			expect(t, findings[:1], fmt.Sprintf("blocker %s v1 .spec.f%s 1", tc.rule, tc.path))
			if !strings.Contains(findings[0].Message, tc.words) {
				t.Errorf("message %q lacks %q", findings[0].Message, tc.words)
			}
		})
	}
}

func TestChangesThatHarmNoObjectOnlyWarn(t *testing.T) {
	for name, tc := range map[string][3]string{
		"transition rule":     {str, "{type: string, " + rule("self == oldSelf") + "}", "a"},
		"default changed":     {"{type: string, default: a}", "{type: string, default: b}", "a"},
		"map type":            {fields(""), fields("", "x-kubernetes-map-type: atomic"), "{}"},
		"invalid already":     {"{type: string, maxLength: 2}", "{type: string, maxLength: 1, pattern: b}", "aaa"},
		"unrecognised":        {str, "{type: string, uniqueItems: true}", "a"},
		"format under a rule": {"{type: string, format: date, " + rule("true") + "}", "{type: string, " + rule("true") + "}", "'2020-01-01'"},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, check(compareField(tc[0], tc[1]), widget("v1", "w", "{f: "+tc[2]+"}")), "warning SchemaChange v1 .spec.f 0")
		})
	}
}

func TestLosingTheOldDefaultOnlyWarns(t *testing.T) {
	c := compareField(fields("a: {type: string, default: x}"), fields(""))
	idle, chosen := widget("v1", "idle", "{f: {a: x}}"), widget("v1", "chosen", "{f: {a: z}}")
	expect(t, harm(check(c, idle, widget("v1", "other", "{f: {a: x}}"))), "warning DataLoss v1 .spec.f.a 2")
	expect(t, harm(check(c, idle, chosen)), "blocker DataLoss v1 .spec.f.a 1")
}

func TestACRDThatNeverPrunedLosesItsUnknownFields(t *testing.T) {
	old := widgets(crdVersion{Name: "v1", Served: true})
	old.Spec.PreserveUnknownFields = true
	findings := check(compat.Compare(old, desire(widgets(served("v1", fields("a: "+str))))), widget("v1", "w", "{a: x, b: x}"))
	expect(t, harm(findings), "blocker DataLoss v1 .spec[*] 1")
}

func TestAnUnusableSchemaFailsClosed(t *testing.T) {
	findings := check(compareField(str, "{type: string, pattern: '('}"), widget("v1", "w", "{f: a}"))
	if findings[0].Rule != v1alpha1.RuleUnverified {
		t.Errorf("want Unverified, got %+v", findings)
	}
}

func TestNumericFormatsAreEnforcedUnlessTheServerIsKnownNotTo(t *testing.T) {
	c, obj := compareField("{type: integer, format: int64}", "{type: integer, format: int32}"), widget("v1", "w", "{f: 47110000000}")
	expect(t, harm(check(c, obj)), "blocker InvalidObjects v1 .spec.f 1")
	expect(t, harm(checkOn("v1.36.0", c, obj)), "blocker InvalidObjects v1 .spec.f 1")
	expect(t, harm(checkOn("v1.34.3", c, obj)), "warning InvalidObjects v1 .spec.f 1")
}

// These too are refused only by servers that enforce numeric formats.
func TestALimitThatItsTypeCannotHoldIsNoRelaxation(t *testing.T) {
	for name, pair := range map[string][2]string{
		"beyond int32": {"{type: integer, format: int32, maximum: 65535}", "{type: integer, format: int32, maximum: 4294967295}"},
		"beyond int64": {"{type: integer, maximum: 65535}", "{type: integer, maximum: 9223372036854775807}"},
		"fractional":   {"{type: integer, minimum: 1}", "{type: integer, minimum: 0.5}"},
	} {
		t.Run(name, func(t *testing.T) {
			findings := check(compareField(pair[0], pair[1]), widget("v1", "w", "{f: 1}"))
			expect(t, findings, "blocker InvalidObjects v1 .spec.f 1", "warning SchemaChange v1 .spec.f 0")
			if len(findings) > 0 && !strings.Contains(findings[0].Message, "limit does not fit") {
				t.Errorf("message %q does not blame the limit", findings[0].Message)
			}
		})
	}
}

func TestAnOverflowThatServersAcceptHidesNoNewHarm(t *testing.T) {
	for name, tc := range map[string][2]string{
		"value": {"{type: integer, format: int32}", "47110000000"},
		"limit": {"{type: integer, format: int32, maximum: 4294967295}", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			properties := "count: " + tc[0] + ", a: " + str
			c := compareField(fields(properties), fields(properties, rule("has(self.a)")))
			expect(t, harm(check(c, widget("v1", "fits", "{f: {a: x, count: "+tc[1]+"}}"))))
			expect(t, harm(check(c, widget("v1", "w", "{f: {count: "+tc[1]+"}}"))), "blocker InvalidObjects v1 .spec.f 1")
		})
	}
}
