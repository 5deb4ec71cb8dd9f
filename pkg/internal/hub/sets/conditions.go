package sets

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/rollout"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/status"
	"github.com/crdfleet/crdfleet/pkg/internal/source"
)

// outlook is where a set is heading, in kstatus's terms.
type outlook int

const (
	ready outlook = iota
	reconciling
	stalled
)

// verdict is the gist of a set's status.
type verdict struct {
	outlook         outlook
	reason, message string
}

func (s *summary) verdict() verdict {
	if s.set.SelectorErr != nil {
		return verdict{stalled, v1alpha1.ReasonInvalidSelector, "clusterSelector: " + s.set.SelectorErr.Error()}
	}
	if s.pinErr != nil {
		return verdict{stalled, v1alpha1.ReasonRevisionUnavailable, "pinnedRevision: " + s.pinErr.Error()}
	}
	clusters := s.clustersVerdict()
	if rev := s.status.Revision; rev != nil && rev.Note != "" {
		clusters.message += "; " + rev.Note
	}
	trouble, troubled := s.sourceVerdict()
	// A halt must not hide behind a source that is merely down.
	if troubled && (clusters.outlook != stalled || trouble.outlook == stalled || !s.rollout.Stalled) {
		return trouble
	}
	return clusters
}

func (s *summary) sourceVerdict() (verdict, bool) {
	rev := s.status.Revision
	switch {
	case s.set.Spec.PinnedRevision != "", s.set.Spec.Suspend && rev != nil:
		return verdict{}, false // The source is not being read.
	case s.poll != nil && s.poll.Err != nil:
		v := verdict{reconciling, v1alpha1.ReasonSourceUnavailable, excerpt.Text(s.poll.Err.Error(), status.MessageLimit-100)}
		if source.IsInvalid(s.poll.Err) {
			v.outlook, v.reason = stalled, v1alpha1.ReasonSourceInvalid
		}
		if rev != nil {
			v.message += "; the last good revision stays in force"
		}
		return v, true
	case s.poll != nil:
		return verdict{}, false
	}

	// The hub has just started, or the source has just been edited.
	last := meta.FindStatusCondition(s.set.Status.Conditions, v1alpha1.ConditionReady)
	if last != nil && last.ObservedGeneration == s.set.Generation {
		switch last.Reason {
		case v1alpha1.ReasonSourceInvalid:
			return verdict{stalled, last.Reason, last.Message}, true
		case v1alpha1.ReasonSourceUnavailable:
			return verdict{reconciling, last.Reason, last.Message}, true
		}
	}
	return verdict{reconciling, string(v1alpha1.StateProgressing), "reading the source"}, rev == nil || !s.set.Current(rev)
}

func (s *summary) clustersVerdict() verdict {
	counts, problems := s.status.Clusters, s.status.Problems
	progress := fmt.Sprintf("%d of %s synced", counts.Synced, excerpt.Count(counts.Total, "cluster"))
	if command := rollout.CutoverCommand(s.set.CRDSet, s.status); command != nil {
		progress += fmt.Sprintf("; %d in Hold (to cut over now: %s)", counts.AwaitingCutover, strings.Join(command, " "))
	}
	troubled := len(problems) > 0 && problems[0].State != v1alpha1.StateSynced
	if troubled {
		progress += fmt.Sprintf("; %s: %s", problems[0].Cluster, problems[0].Message)
	}
	switch {
	case counts.Total == 0:
		return verdict{reconciling, v1alpha1.ReasonNoClusters, "clusterSelector matches no cluster; compare it with kubectl get managedclusters --show-labels"}
	case s.rollout.Stalled:
		return verdict{stalled, s.rollout.Reason, s.rollout.Message + s.rolloutAdvice() + "; " + progress}
	case counts.Synced == counts.Total && s.set.Spec.PinnedRevision != "":
		return verdict{ready, v1alpha1.ReasonPinned, progress + " at a pinned revision; the source is not followed until crdfleet resume " + s.set.Name}
	case counts.Synced == counts.Total:
		return verdict{ready, string(v1alpha1.StateSynced), progress}
	case s.set.Spec.Suspend && counts.OutOfSync+counts.Pending > 0:
		return verdict{stalled, v1alpha1.ReasonSuspended, progress + "; suspended until crdfleet resume " + s.set.Name}
	case s.failing != nil && troubled:
		if first := problems[0]; first.Cluster != s.failing.Cluster {
			progress += fmt.Sprintf("; %s: %s", s.failing.Cluster, s.failing.Message)
		}
		return verdict{stalled, string(problems[0].State), progress}
	case s.rollout.Reason != "":
		return verdict{reconciling, s.rollout.Reason, s.rollout.Message + s.rolloutAdvice() + "; " + progress}
	case !troubled && counts.Migrating > 0:
		return verdict{reconciling, string(v1alpha1.StateMigrating), progress}
	case !troubled:
		return verdict{reconciling, string(v1alpha1.StateProgressing), progress}
	}

	// Errors are retried and clusters come back, but these last until someone acts.
	worst := problems[0].State
	rolling := s.status.Rollout != nil && s.status.Rollout.Wave != ""
	if !rolling && (worst == v1alpha1.StateBlocked || worst == v1alpha1.StateOutOfSync && counts.Progressing == 0) {
		return verdict{stalled, string(worst), progress}
	}
	return verdict{reconciling, string(worst), progress}
}

// rolloutAdvice says what gets a rollout going that waits for a person.
func (s *summary) rolloutAdvice() string {
	switch s.rollout.Reason {
	case v1alpha1.ReasonAwaitingApproval:
		return fmt.Sprintf(" (crdfleet approve %s %s --revision %s)", s.set.Name, s.rollout.Status.Wave, excerpt.Digest(s.rollout.Status.Revision))
	case v1alpha1.ReasonHalted:
		return fmt.Sprintf(" (mend what crdfleet status %s shows, or crdfleet rollback %[1]s)", s.set.Name)
	case v1alpha1.ReasonEmptyWave:
		return " (correct its clusterSelector, or label a cluster for it)"
	}
	return ""
}

func (s *summary) established(v verdict) metav1.Condition {
	counts, rev := s.status.Clusters, s.status.Revision
	condition := metav1.Condition{
		Type: v1alpha1.ConditionEstablished, Status: metav1.ConditionFalse, Reason: v.reason,
		Message: fmt.Sprintf("%d of %s serve the revision", counts.Established, excerpt.Count(counts.Total, "cluster")),
	}
	if counts.Total > 0 && counts.Established == counts.Total && (s.set.Current(rev) || s.set.Spec.Suspend) {
		condition.Status, condition.Reason = metav1.ConditionTrue, v1alpha1.ReasonEstablished
	}
	return condition
}

// deletingStatus is the status of a deleted set that clusters still hold.
func deletingStatus(set *v1alpha1.CRDSet, holding []string) *v1alpha1.CRDSetStatus {
	v := verdict{reconciling, v1alpha1.ReasonDeleting, "releasing the CRDs on " + excerpt.List(holding, 5)}
	return &v1alpha1.CRDSetStatus{
		ObservedGeneration: set.Generation, Revision: set.Status.Revision, CRDs: set.Status.CRDs,
		Conditions: setConditions(set, v),
	}
}

func setConditions(set *v1alpha1.CRDSet, v verdict, others ...metav1.Condition) []metav1.Condition {
	gist := metav1.Condition{
		Type: v1alpha1.ConditionReady, Status: status.Holds(v.outlook == ready),
		Reason: v.reason, Message: excerpt.Text(v.message, status.MessageLimit),
	}
	conditions := append([]metav1.Condition{gist}, others...)
	if v.outlook != ready {
		gist.Type, gist.Status = v1alpha1.ConditionReconciling, metav1.ConditionTrue
		if v.outlook == stalled {
			gist.Type = v1alpha1.ConditionStalled
		}
		conditions = append(conditions, gist)
	}
	for i := range conditions {
		conditions[i].ObservedGeneration = set.Generation
	}
	return status.ReplaceConditions(set.Status.Conditions, conditions)
}
