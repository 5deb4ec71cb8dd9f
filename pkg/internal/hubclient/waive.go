package hubclient

import (
	"cmp"
	"context"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// Waive adds to a set's waivers. One that it has already keeps its reason, unless another is given.
func (c *Client) Waive(ctx context.Context, name string, ids []string, reason string) error {
	return c.edit(ctx, name, func(set *v1alpha1.CRDSet) error {
		for _, id := range ids {
			if i := slices.IndexFunc(set.Spec.Waivers, func(w v1alpha1.Waiver) bool { return w.ID == id }); i >= 0 {
				set.Spec.Waivers[i].Reason = cmp.Or(reason, set.Spec.Waivers[i].Reason)
			} else {
				set.Spec.Waivers = append(set.Spec.Waivers, v1alpha1.Waiver{ID: id, Reason: reason})
			}
		}
		return nil
	})
}
