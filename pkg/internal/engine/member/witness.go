package member

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/objects"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
)

// witness hashes which fields some objects have, and which they would have after a
// write through each served version. It returns "" if the server does not say.
func (m *Member) witness(ctx context.Context, live *apiextensionsv1.CustomResourceDefinition, ask plan.AskWitness) string {
	ctx, cancel := context.WithTimeout(ctx, conversionTimeout)
	defer cancel()
	kind, sum := m.objectsOf(live), sha256.New()
	for _, key := range ask.Objects {
		name, err := cache.ParseObjectName(key)
		if err != nil {
			return ""
		}
		for _, version := range plan.ServedVersions(&live.Spec) {
			view, err := kind.Find(ctx, version, name)
			if err != nil {
				return ""
			}
			hashFields(sum, view, ask.Status)
			if view == nil {
				continue
			}
			answer, err := kind.DryRun(ctx, version, name, []byte("{}"))
			if err != nil && objects.CauseOf(err) != objects.Schema {
				return ""
			}
			hashFields(sum, answer, ask.Status)
		}
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}

// hashFields leaves the values out: controllers change them all the time.
func hashFields(sum hash.Hash, obj *unstructured.Unstructured, status bool) {
	var walk func(content any)
	walk = func(content any) {
		_, _ = sum.Write([]byte("("))
		switch content := content.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(content)) {
				_, _ = sum.Write([]byte(key))
				walk(content[key])
			}
		case []any:
			for _, item := range content {
				walk(item)
			}
		}
		_, _ = sum.Write([]byte(")"))
	}
	if obj == nil {
		walk(nil)
		return
	}
	content := maps.Clone(obj.Object)
	metadata, _ := content["metadata"].(map[string]any)
	content["metadata"] = []any{metadata["labels"], metadata["annotations"]}
	if !status {
		delete(content, "status")
	}
	walk(content)
}
