package hubclient

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
	set := &v1alpha1.CRDSet{}
	next := func(ctx context.Context) error {
		return c.API.Patch(ctx, set, client.RawPatch(types.MergePatchType, patch))
	}
	reread := func(ctx context.Context) error { return c.API.Get(ctx, client.ObjectKey{Name: name}, set) }
	pauses := wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Cap: time.Second, Steps: math.MaxInt}
	err := pauses.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		*set = v1alpha1.CRDSet{ObjectMeta: metav1.ObjectMeta{Name: name}}
		switch err := next(ctx); {
		case apierrors.IsNotFound(err):
			return false, NoSetError(name)
		case err != nil:
			return false, fmt.Errorf("syncing set %s: %w", name, err)
		case set.DeletionTimestamp != nil:
			return false, fmt.Errorf("set %s is being deleted", name)
		case set.Spec.Suspend, set.Spec.PinnedRevision != "":
			return false, fmt.Errorf("set %s is suspended or pinned, so its source is not read; run crdfleet resume first", name)
		}
		next, fresh[set.Annotations[v1alpha1.AnnotationSync]] = reread, true
		observed := set.Status.ObservedSync
		return observed != "" && fresh[observed] && set.Status.ObservedGeneration == set.Generation, nil
	})
	switch {
	case err == nil:
		return set, pollError(set)
	case ctx.Err() != nil:
		return nil, fmt.Errorf("the hub has not read the source of set %s; is it running? %w", name, context.Cause(ctx))
	}
	return nil, err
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
