package conversion

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
)

// done reports whether an object is plainly as the cut-over left it, as most are by the
// last sweep. It may say no of one that is, and costs a fraction of finding out for sure.
func (c *Converter) done(obj Object) bool {
	record, _, err := peekSaved(obj)
	open := record.entry(c.ID)
	if err != nil || !c.Save || len(c.Undo)+len(c.Waived)+len(record.Owed)+len(open.Wins) > 0 || open.Rules != c.rules || !ownsOnlyMetadata(obj) {
		return false
	}
	for _, change := range slices.Concat(open.Edits...) {
		if at, _ := change.Path.resolve(obj); at == nil || change.Pending || !change.wrote(at.get(obj)) {
			return false
		}
	}
	left := budget(objectBudget)
	for _, rule := range c.Rules {
		for _, firing := range rule.candidates(obj) {
			if _, fires, err := rule.evaluate(obj, firing, &left); fires || err != nil {
				return false
			}
		}
	}
	return true
}

// ownsOnlyMetadata reports whether crdfleet owns no more of an object than one annotation.
func ownsOnlyMetadata(obj Object) bool {
	return !slices.ContainsFunc(managersAt.items(obj), func(item any) bool {
		entry, _ := item.(Object)
		if entry["manager"] != stamp.FieldManager {
			return false
		}
		fields, _ := entry["fieldsV1"].(Object)
		meta, _ := fields["f:metadata"].(Object)
		annotations, _, _ := unstructured.NestedMap(meta, "f:annotations")
		delete(annotations, ".")
		return len(fields) != 1 || len(meta) != 1 || len(annotations) != 1
	})
}
