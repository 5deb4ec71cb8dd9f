package adopt

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/ownership"
)

// fieldManager is not the one that a set writes under, since a set removes the
// annotations of its own that its manifest lacks.
const fieldManager = "crdfleet-adopt"

// shield puts on the annotations that the old owners look for before they delete.
func (c *cluster) shield(ctx context.Context, h *handover) error {
	shields := h.shields()
	if err := c.mark(ctx, h, h.shielded); err != nil || c.DryRun || len(shields) == 0 {
		return err
	}
	if slices.Equal(h.tools(), slices.Sorted(slices.Values(ownership.Dismissed(h.live)))) && len(h.Changes) == 0 {
		return nil
	}
	// One that was there already is the old owner's alone, and would go with its next
	// server-side apply that lacks it. Applying it too keeps it. The UID rules out a create.
	patch, err := json.Marshal(metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: crdResource.GroupVersion().String(), Kind: crdKind},
		ObjectMeta: metav1.ObjectMeta{Name: h.Name, UID: h.live.UID, Annotations: shields},
	})
	if err != nil {
		return err
	}
	stored, err := c.crds.Patch(ctx, h.Name, types.ApplyPatchType, patch, metav1.PatchOptions{FieldManager: fieldManager, Force: new(true)})
	if err != nil {
		return fmt.Errorf("annotating it: %w", err)
	}
	h.live = &stored.ObjectMeta
	return nil
}

// mark gives a CRD the labels and annotations that want works out from h.live.
func (c *cluster) mark(ctx context.Context, h *handover, want func() *metav1.ObjectMeta) error {
	opts := metav1.PatchOptions{FieldManager: fieldManager, DryRun: c.dryRun()}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		after := want()
		changes := slices.Concat(difference("label", h.live.Labels, after.Labels), difference("annotation", h.live.Annotations, after.Annotations))
		if len(changes) == 0 {
			return nil
		}
		patch, err := client.MergeFromWithOptions(&metav1.PartialObjectMetadata{ObjectMeta: *h.live}, client.MergeFromWithOptimisticLock{}).
			Data(&metav1.PartialObjectMetadata{ObjectMeta: *after})
		if err != nil {
			return err
		}
		stored, err := c.crds.Patch(ctx, h.Name, types.MergePatchType, patch, opts)
		if apierrors.IsConflict(err) {
			if err := c.refresh(ctx, h); err != nil {
				return err
			}
		}
		if err != nil {
			return fmt.Errorf("changing its labels and annotations: %w", err)
		}
		if h.Changes, h.live = append(h.Changes, changes...), after; !c.DryRun {
			h.live = &stored.ObjectMeta
		}
		return nil
	})
}

// refresh reads a CRD again, and fails if another set has taken it meanwhile.
func (c *cluster) refresh(ctx context.Context, h *handover) error {
	now, err := c.crds.Get(ctx, h.Name, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("reading it again: %w", err)
	}
	if holder := now.Labels[v1alpha1.LabelSet]; holder != "" && holder != c.Set {
		return fmt.Errorf("set %s has taken it meanwhile", holder)
	}
	h.live = &now.ObjectMeta
	return nil
}

func difference(kind string, before, after map[string]string) []string {
	var changes []string
	for _, key := range slices.Sorted(maps.Keys(after)) {
		if before[key] != after[key] {
			changes = append(changes, fmt.Sprintf("set the %s %s=%s", kind, key, after[key]))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if _, stays := after[key]; !stays {
			changes = append(changes, fmt.Sprintf("remove the %s %s", kind, key))
		}
	}
	return changes
}
