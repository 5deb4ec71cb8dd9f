package hubclient

import (
	"context"
	"fmt"

	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/revision"
)

// Suspend stops a set from reading its source and writing to clusters.
func (c *Client) Suspend(ctx context.Context, name string) error {
	return c.edit(ctx, name, func(set *v1alpha1.CRDSet) error {
		set.Spec.Suspend = true
		return nil
	})
}

// Resume ends a set's suspension, or else its pin, and returns the pin that is left.
// Ending both at once would roll out again what a rollback took back.
func (c *Client) Resume(ctx context.Context, name string) (pin string, err error) {
	err = c.edit(ctx, name, func(set *v1alpha1.CRDSet) error {
		if !set.Spec.Suspend {
			set.Spec.PinnedRevision = ""
		}
		set.Spec.Suspend, pin = false, set.Spec.PinnedRevision
		return nil
	})
	return pin, err
}

// Rollback pins a set to the revision that to names, or else to the last earlier
// one that synced, and returns that revision.
func (c *Client) Rollback(ctx context.Context, name, to string) (pinned v1alpha1.HistoryEntry, err error) {
	err = c.edit(ctx, name, func(set *v1alpha1.CRDSet) (err error) {
		if to != "" {
			pinned, err = revision.Find(set.Status.History, to)
		} else {
			pinned, err = revision.Before(set.Status.History, set.Spec.PinnedRevision)
		}
		set.Spec.PinnedRevision, set.Spec.Suspend = pinned.Digest, false
		return err
	})
	return pinned, err
}

// edit locks its patch, since a change may rest on the set's status, which the hub
// writes all the time.
func (c *Client) edit(ctx context.Context, name string, change func(*v1alpha1.CRDSet) error) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		before, err := c.Set(ctx, name)
		if err != nil {
			return err
		}
		after := before.DeepCopy()
		if err := change(after); err != nil {
			return fmt.Errorf("set %s: %w", name, err)
		}
		// change may have kept parts of the set, which the server's answer would overwrite.
		return c.API.Patch(ctx, after.DeepCopy(), client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
}
