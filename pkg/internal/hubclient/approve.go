package hubclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/revision"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/rollout"
)

// takeUpTimeout is how long an approval waits for the revision that a set's spec asks for.
const takeUpTimeout = 10 * time.Second

var errNoRevision = errors.New("it has no revision to approve yet")

// Approve lets a set's present revision into a wave, and returns it. reviewed has
// to name that revision, and may be empty only if no other can be meant.
func (c *Client) Approve(ctx context.Context, name, wave, reviewed string) (approved *v1alpha1.Revision, err error) {
	err = c.edit(ctx, name, func(set *v1alpha1.CRDSet) error {
		approved = set.Status.Revision
		if waves := wavesWithApproval(set); !slices.Contains(waves, wave) {
			return fmt.Errorf("it has no wave %q that needs approval; those that do: %s", wave, cmp.Or(strings.Join(waves, ", "), "none"))
		}
		if approved == nil {
			return errNoRevision
		}
		history := set.Status.History
		if err := checkReviewed(*approved, history, reviewed, len(history) > 1 && history[1].Outcome != v1alpha1.OutcomeSynced); err != nil {
			return err
		}
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, v1alpha1.AnnotationApprovePrefix+wave, approved.Digest)
		return nil
	})
	return approved, err
}

// ApproveCutover lets the conversions of a set's present revision leave Hold, and
// returns that revision. reviewed is as for [Client.Approve].
func (c *Client) ApproveCutover(ctx context.Context, name, reviewed string) (approved *v1alpha1.Revision, err error) {
	// Right after a rollback, the status still names the revision that is being taken back.
	takenUp := func(set *v1alpha1.CRDSet) bool {
		return set.Status.Revision == nil || rollout.NewSet(set).Current(set.Status.Revision)
	}
	if reviewed == "" {
		// The edit meets any error again.
		_ = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, takeUpTimeout, true, func(ctx context.Context) (bool, error) {
			set, err := c.Set(ctx, name)
			return err == nil && takenUp(set), err
		})
	}
	err = c.edit(ctx, name, func(set *v1alpha1.CRDSet) error {
		history := set.Status.History
		if approved = set.Status.Revision; approved == nil || len(history) == 0 {
			return errNoRevision
		}
		if reviewed == "" && !takenUp(set) {
			return fmt.Errorf("its spec asks for a revision that the hub has not taken up; see crdfleet status %s, or pass --revision %s to approve the one in force",
				name, excerpt.Digest(approved.Digest))
		}
		overtook := len(history) > 1 && history[1].Outcome == v1alpha1.OutcomeHeld && set.Spec.PinnedRevision == ""
		if err := checkReviewed(*approved, history, reviewed, overtook); err != nil {
			return err
		}
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, v1alpha1.AnnotationCutover, rollout.CutoverApproval(history[0]))
		return nil
	})
	return approved, err
}

// checkReviewed refuses to approve a revision that may not be the one meant. overtook
// says that the one before it may have been waiting for this very approval.
func checkReviewed(present v1alpha1.Revision, history []v1alpha1.HistoryEntry, reviewed string, overtook bool) error {
	digest := excerpt.Digest(present.Digest)
	if reviewed != "" {
		if entry, err := revision.Find(history, reviewed); err != nil || entry.Digest != present.Digest {
			return fmt.Errorf("its revision is %s, not %s", digest, reviewed)
		}
	} else if overtook {
		return fmt.Errorf("revision %s from %s has overtaken %s from %s, which you may have meant; to approve the new one, pass --revision %[1]s",
			digest, excerpt.Origin(present.Origin), excerpt.Digest(history[1].Digest), excerpt.Origin(history[1].Origin))
	}
	return nil
}

func wavesWithApproval(set *v1alpha1.CRDSet) (names []string) {
	for _, wave := range cmp.Or(set.Spec.Rollout, &v1alpha1.Rollout{}).Waves {
		if wave.Approval {
			names = append(names, wave.Name)
		}
	}
	return names
}
