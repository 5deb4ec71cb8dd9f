package member

import (
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// comparisonLife is long enough for a wave, after which the memory goes back.
const comparisonLife = time.Minute

// comparisons maps what a comparison depends on to a func() *compat.Comparison.
var comparisons sync.Map

// compare is compat.Compare, done once for all the members that have the same
// CRD. They then also share its validators, whose CEL is slow to compile.
func compare(live *apiextensionsv1.CustomResourceDefinition, desired *manifest.CRD) *compat.Comparison {
	// Its labels and annotations differ by member, and the planner looks at them itself.
	old := &apiextensionsv1.CustomResourceDefinition{Spec: live.Spec}
	old.Name, old.Status.StoredVersions = live.Name, live.Status.StoredVersions
	if c := old.Spec.Conversion; c != nil && c.Webhook != nil && c.Webhook.ClientConfig != nil {
		old.Spec.Conversion = old.Spec.Conversion.DeepCopy()
		old.Spec.Conversion.Webhook.ClientConfig.CABundle = nil // Each member has its own.
	}
	encoded, err := old.Marshal()
	if err != nil {
		return compat.Compare(old, desired)
	}
	key := fmt.Sprintf("%x %s", sha256.Sum256(encoded), desired.Digest())
	shared, known := comparisons.LoadOrStore(key, sync.OnceValue(func() *compat.Comparison { return compat.Compare(old, desired) }))
	if !known {
		time.AfterFunc(comparisonLife, func() { comparisons.Delete(key) })
	}
	return shared.(func() *compat.Comparison)()
}
