package compat_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/compat"
)

const (
	subresource   = "{status: {}}"
	noSubresource = "{}"
)

func withStatus(status, subresources string) *crd {
	v := withSubresources(served("v1", fields("")), subresources)
	v.Schema.OpenAPIV3Schema.Properties["status"] = parse[schema](status)
	return widgets(v)
}

func reporting(name, status string) *unstructured.Unstructured {
	obj := widget("v1", name, "{}")
	obj.Object["status"] = parse[map[string]any](status)
	return obj
}

func TestAStatusIsJudgedAsItsServerWouldJudgeAWrite(t *testing.T) {
	keyed := func(item string) string {
		return "{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k], items: " + fields("k: "+str+", a: "+item, "required: [k]") + "}"
	}
	list := "{type: array, items: " + str + "}"
	for name, tc := range map[string]struct{ before, after, value, path, old, ratcheting string }{
		"enum":              {str, "{type: string, enum: [a]}", "b", "", "blocker", "warning"},
		"required":          {fields("a: " + str), fields("a: "+str, "required: [a]"), "{}", ".a", "blocker", "warning"},
		"rule":              {str, "{type: string, " + rule("self == 'a'") + "}", "b", "", "blocker", "warning"},
		"transition rule":   {str, "{type: string, " + rule("self != oldSelf") + "}", "b", "", "blocker", "blocker"},
		"retyped":           {"{type: integer}", str, "3", "", "blocker", "blocker"},
		"retyped in a list": {keyed("{type: integer}"), keyed(str), `[{k: 'x"].y'}, {k: z, a: 3}]`, "[*].a", "blocker", "blocker"},
		"fraction":          {"{type: number}", "{type: integer}", "0.5", "", "blocker", "warning"},
		"duplicates":        {list, "{type: array, x-kubernetes-list-type: set, items: " + str + "}", "[a, a]", "[*]", "warning", "warning"},
	} {
		t.Run(name, func(t *testing.T) {
			c := compat.Compare(withStatus(fields("f: "+tc.before), subresource), desire(withStatus(fields("f: "+tc.after), subresource)))
			for server, severity := range map[string]string{"": tc.old, "unknown": tc.old, "v1.29.4": tc.old, "v1.30.3-eks-2f46c53": tc.ratcheting} {
				findings := checkOn(server, c, reporting("w", "{f: "+tc.value+"}"), reporting("bystander", "{}"))
				expect(t, harm(findings), severity+" InvalidObjects v1 .status.f"+tc.path+" 1")
			}
		})
	}
}

func TestAStatusWithNoSubresourceIsJudgedLikeTheSpec(t *testing.T) {
	before, after := fields("a: "+str+", b: "+str), fields("a: {type: string, maxLength: 1}")
	obj := reporting("w", "{a: long, b: x}")
	for subresources, severity := range map[string]string{subresource: "warning", noSubresource: "blocker"} {
		c := compat.Compare(withStatus(before, subresources), desire(withStatus(after, subresources)))
		expect(t, harm(checkOn("v1.34.3", c, obj)), severity+" DataLoss v1 .status.b 1", severity+" InvalidObjects v1 .status.a 1")
		expect(t, c.Losses(obj), severity+" DataLoss v1 .status.b 1")
	}
}

func TestScalePathsUnderStatusAreJudged(t *testing.T) {
	status := fields("replicas: " + str + ", selector: " + fields("", open))
	c := compat.Compare(withStatus(status, subresource), desire(withStatus(status,
		"{status: {}, scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas, labelSelectorPath: .status.selector}}")))
	expect(t, harm(checkOn("v1.34.3", c, reporting("w", "{replicas: two, selector: {a: b}}"), reporting("bystander", "{}"))),
		"blocker InvalidObjects v1 .status.replicas 1", "blocker InvalidObjects v1 .status.selector 1")
}

func TestAddingTheStatusSubresourceBlocksOnAStatusThatWasWritten(t *testing.T) {
	status := fields("phase: "+str, "default: {phase: New}")
	c := compat.Compare(withStatus(status, noSubresource), desire(withStatus(status, subresource)))
	idle := []*unstructured.Unstructured{widget("v1", "none", "{}"), reporting("empty", "{}"), reporting("defaulted", "{phase: New}")}
	expect(t, check(c))
	expect(t, check(c, idle...), "warning SubresourceAdded v1 3")
	expect(t, check(c, append(idle, reporting("w", "{phase: Done}"))...), "blocker SubresourceAdded v1 1")

	unreadable := func(c *compat.Comparison) *compat.Check {
		k := c.NewCheck()
		k.Unreadable("", "forbidden")
		k.Unreadable("v1", "forbidden")
		return k
	}
	expect(t, unreadable(c).Findings(), "blocker SubresourceAdded v1 0")
	alsoDrops := compat.Compare(withStatus(status, noSubresource), desire(withStatus(fields(""), subresource)))
	expect(t, harm(unreadable(alsoDrops).Findings()), "blocker SubresourceAdded v1 0", "blocker Unverified v1 0")
}
