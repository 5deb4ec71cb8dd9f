package sets

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/member"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/revision"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/rollout"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/sources"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/status"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

const (
	maxProblems = 20
	maxCRDNames = 300
	// webhookPatience lets an operator that follows its CRDs bring its webhook up.
	webhookPatience = 2 * time.Minute
)

// summary is a set's next status, and what it is made from.
type summary struct {
	set rollout.Set
	// poll is nil until the source that the set now names has been polled.
	poll    *sources.Poll
	status  *v1alpha1.CRDSetStatus
	rollout rollout.Decision
	// pinErr says why the pinned revision cannot be had.
	pinErr error
	// failing is a cluster whose conversion webhook has failed for too long, and
	// patience is the time until the next will have.
	failing  *v1alpha1.Problem
	patience time.Duration
}

// summarize picks a set's revision, moves its rollout on, and sums up its clusters.
func summarize(set rollout.Set, poll *sources.Poll, clusters []v1alpha1.ManagedCluster, load revision.LoadFunc, now time.Time) *summary {
	s := &summary{set: set, status: set.Status.DeepCopy()}
	if poll != nil && poll.Hash == set.SourceHash {
		s.poll, s.status.ObservedSync = poll, excerpt.Text(poll.Sync, 256)
	}
	s.status.ObservedGeneration = set.Generation
	s.chooseRevision(load, metav1.NewTime(now).Rfc3339Copy())

	members := s.tally(clusters, now)
	if rev := s.status.Revision; rev != nil && rollout.Waved(set.CRDSet) {
		s.rollout = rollout.Decide(rollout.Input{
			Spec: *set.Spec.Rollout, Revision: rev.Digest, Annotations: set.Annotations,
			Edited: set.Status.ObservedGeneration != set.Generation, Paused: set.Spec.Suspend || !set.Current(rev),
			Clusters: members, Last: set.Status.Rollout, Now: now,
		})
	}
	s.status.Rollout = s.rollout.Status
	s.recordOutcome()
	v := s.verdict()
	s.status.Conditions = setConditions(set.CRDSet, v, s.established(v))
	return s
}

func (s *summary) chooseRevision(load revision.LoadFunc, now metav1.Time) {
	var next v1alpha1.Revision
	var bundle *manifest.Bundle
	var restoredFrom int64
	switch pin := s.set.Spec.PinnedRevision; {
	case pin != "" && s.status.Revision != nil && s.status.Revision.Digest == pin:
		return
	case pin != "":
		var entry v1alpha1.HistoryEntry
		if entry, s.pinErr = revision.Find(s.status.History, pin); s.pinErr == nil {
			bundle, s.pinErr = load(s.set.CRDSet, pin)
		}
		if s.pinErr != nil {
			return
		}
		// It is the source's revision again only once a poll has said so.
		next, next.SourceHash = entry.Revision, ""
		restoredFrom = cmp.Or(entry.RestoredFrom, entry.Number)
	case s.poll == nil, s.poll.Bundle == nil, s.set.Spec.Suspend && s.status.Revision != nil:
		return
	default:
		next, bundle = s.poll.Revision, s.poll.Bundle
	}

	crds := bundle.CRDs()
	s.status.Revision, s.status.CRDs, s.status.CRDNames = &next, int32(len(crds)), nil
	for _, crd := range crds[:min(len(crds), maxCRDNames)] {
		s.status.CRDNames = append(s.status.CRDNames, crd.Name())
	}
	s.status.History = revision.Record(s.status.History, next, now)
	if restoredFrom != 0 {
		s.status.History[0].RestoredFrom = restoredFrom
	}
}

// tally counts the selected clusters, and returns them as the rollout sees them.
func (s *summary) tally(clusters []v1alpha1.ManagedCluster, now time.Time) []rollout.Cluster {
	counts := &v1alpha1.ClusterCounts{}
	var problems []v1alpha1.Problem
	var members []rollout.Cluster
	for i := range clusters {
		cluster := &clusters[i]
		if !s.set.Selects(cluster) || status.Duplicate(cluster) {
			continue
		}
		entry := cmp.Or(cluster.Status.Set(s.set.Name), &v1alpha1.SetStatus{})
		state, current := rollout.Standing(s.set.CRDSet, s.status.Revision, entry)
		counts.Total++
		*counter(counts, state)++
		if current && status.ServesAll(entry) {
			counts.Established++
		}
		if current && entry.CRDs.AwaitingCutover > 0 {
			counts.AwaitingCutover++
		}
		if current && state == v1alpha1.StateHeld && entry.CRDs.WebhookFails > 0 && entry.LastProgressTime != nil {
			s.awaitWebhook(cluster.Name, entry, now)
		}
		if state == entry.State && entry.Message != "" && worthListing(state) {
			problems = append(problems, v1alpha1.Problem{Cluster: cluster.Name, State: state, Message: excerpt.Text(entry.Message, status.MessageLimit)})
		}

		m := rollout.Cluster{
			Name: cluster.Name, Labels: cluster.Labels, Applied: entry.AppliedRevision,
			Absent: state == v1alpha1.StateUnknown || cluster.Spec.Suspend, State: v1alpha1.StatePending,
		}
		if current && entry.LastProgressTime != nil {
			m.State, m.LastProgress, m.InHold = state, entry.LastProgressTime.Time, status.InHold(entry)
		}
		members = append(members, m)
	}
	slices.SortFunc(problems, func(a, b v1alpha1.Problem) int {
		return cmp.Or(cmp.Compare(member.Urgency(b.State), member.Urgency(a.State)), cmp.Compare(a.Cluster, b.Cluster))
	})
	s.status.Clusters, s.status.Problems = counts, problems[:min(len(problems), maxProblems)]
	return members
}

// awaitWebhook notes a cluster whose conversion webhook fails.
func (s *summary) awaitWebhook(cluster string, entry *v1alpha1.SetStatus, now time.Time) {
	patience := webhookPatience
	if r := s.set.Spec.Rollout; r != nil && r.ProgressDeadline != nil {
		patience = min(patience, r.ProgressDeadline.Duration)
	}
	if left := entry.LastProgressTime.Add(patience).Sub(now); left > 0 {
		s.patience = sooner(s.patience, left)
	} else if s.failing == nil || cluster < s.failing.Cluster {
		s.failing = &v1alpha1.Problem{Cluster: cluster, Message: entry.Message}
	}
}

// sooner returns the shorter wait, where zero is none.
func sooner(a, b time.Duration) time.Duration { return cmp.Or(min(a, b), a, b) }

// worthListing leaves out the states that pass by themselves.
func worthListing(state v1alpha1.State) bool {
	return state != v1alpha1.StatePending && state != v1alpha1.StateProgressing && state != v1alpha1.StateMigrating
}

func counter(counts *v1alpha1.ClusterCounts, state v1alpha1.State) *int32 {
	return cmp.Or(map[v1alpha1.State]*int32{
		v1alpha1.StatePending: &counts.Pending, v1alpha1.StateProgressing: &counts.Progressing,
		v1alpha1.StateHeld: &counts.Held, v1alpha1.StateMigrating: &counts.Migrating,
		v1alpha1.StateSynced: &counts.Synced, v1alpha1.StateOutOfSync: &counts.OutOfSync,
		v1alpha1.StateBlocked: &counts.Blocked, v1alpha1.StateFailed: &counts.Failed,
	}[state], &counts.Unknown)
}

// recordOutcome notes how the newest revision fares. One that has reached every
// cluster has succeeded, whatever happens to a cluster later.
func (s *summary) recordOutcome() {
	if len(s.status.History) == 0 || s.status.History[0].Outcome == v1alpha1.OutcomeSynced {
		return
	}
	head, counts := &s.status.History[0], s.status.Clusters
	switch {
	case counts.Synced > 0 && counts.Synced+counts.Unknown == counts.Total:
		head.Outcome = v1alpha1.OutcomeSynced
	case s.rollout.Stalled || counts.Blocked > 0:
		head.Outcome = v1alpha1.OutcomeStalled
	case counts.AwaitingCutover > 0:
		head.Outcome = v1alpha1.OutcomeHeld
	default:
		head.Outcome = v1alpha1.OutcomeProgressing
	}
}
