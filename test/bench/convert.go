package main

import (
	"context"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/test/harness"
)

// convert compares crdfleet's conversion by one rule with a serial loop of patches
// that make the same move.
func (b *bench) convert(ctx context.Context) error {
	withReplicas := harness.WithField("replicas", "integer")
	byLoop := change{
		scenario: "convert", crd: withReplicas, version: "v1", field: "replicas",
		patch: func(object *unstructured.Unstructured) []byte {
			size, _, _ := unstructured.NestedInt64(object.Object, "spec", "size") // A wrong value fails the check of what is stored.
			return fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"spec":{"size":null,"replicas":%d}}`, object.GetResourceVersion(), size)
		},
	}
	byRule := byLoop
	byRule.rules = "[{from: .spec.size, to: .spec.replicas}]"
	byRule.crd = func(crd *apiextensionsv1.CustomResourceDefinition) {
		withReplicas(crd)
		delete(crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties, "size")
	}
	var (
		serial = &rewrite{change: byLoop, name: "serial", objects: b.objects, serial: true}
		move   = &rewrite{change: byRule, name: "move", objects: b.objects, waits: 2}
		fewer  = &rewrite{change: byRule, name: "move", objects: b.objects / 10, waits: 2}
	)
	if err := b.rewriteInTurns(ctx, serial, move, fewer); err != nil {
		return err
	}
	b.compareRate(move, serial, atLeast(0.8))
	b.ratio(move.title()+": writes ÷ objects", median(move.writes), float64(move.objects), "", atMost(2, "×"))
	b.value(move.title()+": dry runs on objects", median(move.dryRuns), "", target{})
	b.compareMemory(move, fewer)
	b.note("convert: one rule moves a field within v1. crdfleet's time is that of the whole command, with its checks and all its sweeps. "+
		"It ran with --migration-settle=%s, and its two waits, after Expand and after Fence, are subtracted. "+
		"The serial loop's time is its lists and patches alone; it saves no old value and hands over no field. "+
		"Writes are counted by the API server, refused ones included. Flat memory is taken to mean within a quarter.", settle)
	return nil
}
