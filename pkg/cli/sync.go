package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/receiver"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

func newSyncCommand() *cobra.Command {
	var (
		cluster contextFlags
		timeout timeoutFlag
	)
	cmd := &cobra.Command{
		Use:   "sync SET",
		Short: "Have the hub read a set's source now",
		Long: `Have the hub read a set's source now, and print the revision that it found.

It does not wait for the clusters to follow; status --watch shows that.`,
		Example:           "  git push && crdfleet sync gateway-api",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := validateSetName(args[0]); err != nil {
				return err
			}
			ctx, cancel, err := timeout.start(cmd.Context())
			if err != nil {
				return err
			}
			defer cancel()
			client, err := newHubClient(&cluster)
			if err != nil {
				return err
			}
			set, err := client.pollNow(ctx, args[0])
			if err != nil {
				return err
			}
			line, err := describePoll(set)
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), terminal.Escape(line))
			}
			return err
		},
	}
	cluster.addOneTo(cmd)
	timeout.addTo(cmd, shortTimeout)
	return cmd
}

// pollNow asks for a poll of a set's source, and returns the set once it is done.
func (c *hubClient) pollNow(ctx context.Context, name string) (*v1alpha1.CRDSet, error) {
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
			return nil, noSetError(name)
		case err != nil:
			return nil, fmt.Errorf("syncing set %s: %w", name, err)
		case set.DeletionTimestamp != nil:
			return nil, fmt.Errorf("set %s is being deleted", name)
		case set.Spec.Suspend, set.Spec.PinnedRevision != "":
			return nil, fmt.Errorf("set %s is suspended or pinned, so its source is not read; run crdfleet resume first", name)
		}
		fresh[set.Annotations[v1alpha1.AnnotationSync]] = true
		if observed := set.Status.ObservedSync; observed != "" && fresh[observed] && set.Status.ObservedGeneration == set.Generation {
			return set, nil
		}
		next = c.rest.Get()
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return nil, fmt.Errorf("the hub has not read the source of set %s; is it running? %w", name, context.Cause(ctx))
}

// describePoll says what the latest poll found, or returns why it failed.
func describePoll(set *v1alpha1.CRDSet) (string, error) {
	// A faulty selector is reported in place of whatever the source did.
	failures := []string{v1alpha1.ReasonSourceInvalid, v1alpha1.ReasonSourceUnavailable, v1alpha1.ReasonInvalidSelector}
	ready, revision := meta.FindStatusCondition(set.Status.Conditions, v1alpha1.ConditionReady), set.Status.Revision
	switch {
	case ready != nil && (revision == nil || slices.Contains(failures, ready.Reason)):
		return "", fmt.Errorf("set %s: %s", set.Name, ready.Message)
	case revision == nil:
		return "", fmt.Errorf("set %s has no revision", set.Name)
	}
	return fmt.Sprintf("%s is at revision %s: %s from %s", set.Name, revision.Digest, excerpt.Count(set.Status.CRDs, "CRD"), revision.Origin), nil
}
