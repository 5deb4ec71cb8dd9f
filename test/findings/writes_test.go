package findings_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/crdfleet/crdfleet/test/harness"
)

func TestATransitionRuleThatAnUnchangedObjectFailsBlocks(t *testing.T) {
	t.Parallel()
	const properties = "tier: " + str + ", size: " + integer
	old := version("v1", "spec: "+fields(properties))
	next := []string{version("v1", "spec: "+fields(properties, "x-kubernetes-validations: [{rule: self.tier == oldSelf.tier}]")+fresh)}

	w := install(t, newest(t), old)
	w.apply("owner", "spec: {size: 1}")
	w.blocks(next, "blocker InvalidObjects v1 .spec 1")
	w.refusesALabel("no such key: tier")

	w = install(t, newest(t), old)
	w.apply("owner", "spec: {tier: gold}")
	w.passes(next)
	w.stillTakesWrites()
}

func TestAnOldFaultExcusesNoNewOne(t *testing.T) {
	t.Parallel()
	const short = "name: {type: string, maxLength: 2}"
	w := install(t, newest(t), version("v1", "spec: "+fields("name: "+str+", port: "+integer)))
	w.apply("owner", "spec: {name: long, port: 80}")
	w.blocks([]string{version("v1", "spec: "+fields(short+", port: "+integer))}, "blocker InvalidObjects v1 .spec.name 1")

	w.passes([]string{version("v1", "spec: "+fields(short+", port: {type: integer, minimum: 1}")+fresh)})
	w.stillTakesWrites()

	w.blocks([]string{version("v1", "spec: "+fields(short+", port: "+str))}, "blocker InvalidObjects v1 .spec.port 1")
	w.cannotBeApplied()
}

func TestASetOfObjectsBlocks(t *testing.T) {
	t.Parallel()
	items := "items: " + fields("name: "+str, "x-kubernetes-map-type: atomic")
	w := install(t, newest(t), version("v1", "spec: "+fields("peers: {type: array, "+items+"}")))
	w.apply("owner", "spec: {peers: [{name: a}]}")
	w.blocks([]string{version("v1", "spec: "+fields("peers: {type: array, x-kubernetes-list-type: set, "+items+"}"))},
		"blocker InvalidObjects v1 .spec.peers 1")
	w.cannotBeApplied()
}

func TestTurningAtomicBlocksWhereTwoManagersOwnParts(t *testing.T) {
	t.Parallel()
	items := "items: " + fields("name: "+str, "required: [name]")
	for name, tc := range map[string]struct{ before, after, mine, theirs, left string }{
		"map list": {
			"{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], " + items + "}", "{type: array, " + items + "}",
			"[{name: a}]", "[{name: b}]", `[{"name":"a"}]`,
		},
		"set": {"{type: array, x-kubernetes-list-type: set, items: " + str + "}", "{type: array, items: " + str + "}", "[a]", "[b]", `["a"]`},
		"map": {
			"{type: object, additionalProperties: " + str + "}", "{type: object, x-kubernetes-map-type: atomic, additionalProperties: " + str + "}",
			"{a: x}", "{b: x}", `{"a":"x"}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			old, next := []string{version("v1", "spec: "+fields("f: "+tc.before))}, []string{version("v1", "spec: "+fields("f: "+tc.after))}
			w := install(t, newest(t), old...)
			w.apply("owner", "spec: {f: "+tc.mine+"}")
			w.apply("other", "spec: {f: "+tc.theirs+"}")
			w.blocks(next, "blocker InvalidObjects v1 .spec.f 1")
			w.eventuallyLeaves("v1", types.ApplyPatchType, "spec: {f: "+tc.mine+"}", "spec", `{"f":`+tc.left+"}")

			w = install(t, newest(t), old...)
			w.apply("owner", "spec: {f: "+tc.mine+"}")
			w.apply("other", label)
			w.passes(next)
		})
	}
}

func TestANumberThatOverflowsItsFormatOnlyWarnsWhereTheServerTakesIt(t *testing.T) {
	t.Parallel()
	for name, server := range map[string]func(*testing.T) *harness.Server{"1.29": oldest, "1.34": newest} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := install(t, server(t), version("v1", "spec: "+fields("a: "+integer+", b: "+integer+", c: "+integer)))
			w.apply("owner", "spec: {a: 47110000000, b: 1, c: 1}")
			w.passes([]string{version("v1", "spec: "+fields(
				"a: {type: integer, format: int32}, b: {type: integer, format: int32, maximum: 4294967295}, c: {type: integer, minimum: 0.5}")+fresh)},
				"warning InvalidObjects v1 .spec.a 1", "warning InvalidObjects v1 .spec.b 1", "warning InvalidObjects v1 .spec.c 1")
			w.stillTakesWrites()
			w.eventuallyLeaves("v1", types.MergePatchType, "spec: {a: 47110000001, b: 2, c: 2}", "spec", `{"a":47110000001,"b":2,"c":2}`)
		})
	}
}
