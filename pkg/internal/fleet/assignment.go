package fleet

import (
	"reflect"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/member"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Assignment is one set's work on one member.
type Assignment struct {
	member.Request
	// Generation is that of the CRDSet. It stands for all that the Request takes
	// from the spec, and is echoed in the report.
	Generation int64
}

// Revision is the digest that the assignment is heading for, or "" if the set is
// letting go of the member.
func (a Assignment) Revision() string {
	if a.Bundle == nil {
		return ""
	}
	return a.Bundle.Digest()
}

// applied is what the member has once the assignment has begun to write.
func (a Assignment) applied() Applied {
	if a.Bundle == nil {
		return Applied{}
	}
	return Applied{Revision: a.Bundle.Digest(), Variant: a.Bundle.Variant()}
}

// sameWork ignores the revision's origin, which changes no CRD by itself. An approval
// of the cut-over is an annotation, and so changes no generation.
func (a Assignment) sameWork(b Assignment) bool {
	return a.Generation == b.Generation && a.applied() == b.applied() && a.ReadOnly == b.ReadOnly &&
		reflect.DeepEqual(a.Policy, b.Policy) && a.Cutover.Immediate == b.Cutover.Immediate && a.Rollback == b.Rollback &&
		slices.Equal(a.Rivals, b.Rivals)
}

func (a Assignment) wants(crd string) bool {
	return a.Bundle != nil && a.Bundle.Get(crd) != nil
}

// hasNeighbour reports whether the set has a CRD in the same API group, where
// names can collide.
func (a Assignment) hasNeighbour(crd string) bool {
	_, group, _ := strings.Cut(crd, ".")
	return a.Bundle != nil && slices.ContainsFunc(a.Bundle.CRDs(), func(own *manifest.CRD) bool {
		return own.Object().Spec.Group == group
	})
}
