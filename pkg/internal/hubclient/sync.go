package hubclient

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/receiver"
)

// Sync asks for a poll of a set's source. It returns the set, which then has a
// revision, or why the poll failed.
func (c *Client) Sync(ctx context.Context, name string) (*v1alpha1.CRDSet, error) {
	if err := ValidateSetName(name); err != nil {
		return nil, err
	}
	patch, mine := receiver.SyncPatch()
	// A later request, such as a webhook's, may replace this one before the hub
	// has seen it. The answer to that is as fresh.
	fresh := map[string]bool{mine: true}
	next := c.rest.Patch(types.MergePatchType).Body(patch)
	for pause := 50 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, time.Second) {
		set := &v1alpha1.CRDSet{}
		switch err := next.Resource(resourceSets).Name(name).Timeout(requestTimeout).Do(ctx).Into(set); {
		case ctx.Err() != nil:
			continue
		case apierrors.IsNotFound(err):
			return nil, NoSetError(name)
		case err != nil:
			return nil, fmt.Errorf("syncing set %s: %w", name, err)
		case set.DeletionTimestamp != nil:
			return nil, fmt.Errorf("set %s is being deleted", name)
		case set.Spec.Suspend, set.Spec.PinnedRevision != "":
			return nil, fmt.Errorf("set %s is suspended or pinned, so its source is not read; run crdfleet resume first", name)
		}
		fresh[set.Annotations[v1alpha1.AnnotationSync]] = true
		if observed := set.Status.ObservedSync; observed != "" && fresh[observed] && set.Status.ObservedGeneration == set.Generation {
			return set, pollError(set)
		}
		next = c.rest.Get()
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return nil, fmt.Errorf("the hub has not read the source of set %s; is it running? %w", name, context.Cause(ctx))
}

func pollError(set *v1alpha1.CRDSet) error {
	// A faulty selector is reported in place of whatever the source did.
	failures := []string{v1alpha1.ReasonSourceInvalid, v1alpha1.ReasonSourceUnavailable, v1alpha1.ReasonInvalidSelector}
	ready, revision := meta.FindStatusCondition(set.Status.Conditions, v1alpha1.ConditionReady), set.Status.Revision
	switch {
	case ready != nil && (revision == nil || slices.Contains(failures, ready.Reason)):
		return fmt.Errorf("set %s: %s", set.Name, ready.Message)
	case revision == nil:
		return fmt.Errorf("set %s has no revision", set.Name)
	}
	return nil
}
