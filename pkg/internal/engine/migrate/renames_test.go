package migrate

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/managed"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
)

func TestAnOwnerInheritsWhatAWebhookMakesOfItsFields(t *testing.T) {
	var schema shape.Schema
	parse := func(content string, into any) {
		if err := yaml.Unmarshal([]byte(content), into); err != nil {
			t.Fatal(err)
		}
	}
	parse(`{properties: {ports: {x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {}}}}`, &schema)
	leaves := func(content string) []managed.Leaf {
		var obj unstructured.Unstructured
		parse(content, &obj.Object)
		return managed.Leaves(obj.Object, schema)
	}
	for name, tc := range map[string]struct{ old, new, owned, want string }{
		"a rename":        {"{a: 1, b: 2}", "{x: 1, b: 2}", `{"f:a":{},"f:b":{}}`, `{"f:b":{},"f:x":{}}`},
		"another's field": {"{a: 1, b: 2}", "{x: 1, z: 2}", `{"f:a":{}}`, `{"f:x":{}}`},
		"a new unit":      {"{seconds: 5}", "{timeout: 5s}", `{"f:seconds":{}}`, `{"f:timeout":{}}`},
		"a move":          {"{a: 1, b: 1}", "{in: {a: 1}, out: {b: 1}}", `{"f:a":{}}`, `{"f:in":{"f:a":{}}}`},
		"either of two":   {"{a: 1, b: 1}", "{x: 1, z: 1}", `{"f:a":{}}`, `{}`},
		"both its own":    {"{a: 1, b: 1}", "{x: 1, z: 1}", `{"f:a":{},"f:b":{}}`, `{"f:x":{},"f:z":{}}`},
		"in a list with keys": {
			"{ports: [{name: web, a: 1}]}", "{ports: [{name: web, x: 1}]}",
			`{"f:ports":{"k:{\"name\":\"web\"}":{".":{},"f:a":{}}}}`, `{"f:ports":{"k:{\"name\":\"web\"}":{".":{},"f:x":{}}}}`,
		},
	} {
		var owned fieldpath.Set
		if err := owned.FromJSON(strings.NewReader(tc.owned)); err != nil {
			t.Fatal(err)
		}
		before, after := leaves(tc.old), leaves(tc.new)
		if got, err := managed.Inherit(&owned, lacking(before, after), lacking(after, before)).ToJSON(); err != nil || string(got) != tc.want {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, tc.want)
		}
	}
}
