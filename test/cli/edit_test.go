package cli_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// editedSet is a set with the wave "prod", which needs approval.
type editedSet struct {
	*v1alpha1.CRDSet
	t   *testing.T
	hub *harness.Server
}

func digestOf(number int) string { return "sha256:" + strings.Repeat(strconv.Itoa(number), 64) }

// setWithHistory has a revision for each outcome, the oldest first.
func setWithHistory(t *testing.T, outcomes ...v1alpha1.Outcome) editedSet {
	t.Helper()
	hub := hubServer(t)
	set := createSet(t, hub)
	set.Spec.Rollout = &v1alpha1.Rollout{Waves: []v1alpha1.Wave{{Name: "prod", Approval: true}}}
	check(t, hub.Client.Update(t.Context(), set))
	for i, outcome := range outcomes {
		set.Status.Revision = &v1alpha1.Revision{Digest: digestOf(i + 1), Origin: fmt.Sprint("v", i+1)}
		entry := v1alpha1.HistoryEntry{Number: int64(i + 1), Revision: *set.Status.Revision, Time: metav1.Now(), Outcome: outcome}
		set.Status.History = append([]v1alpha1.HistoryEntry{entry}, set.Status.History...)
	}
	check(t, hub.Client.Status().Update(t.Context(), set))
	return editedSet{set, t, hub}
}

// run runs a command on the set, and reads the set again.
func (s editedSet) run(wantExit int, command string, more ...string) harness.Result {
	s.t.Helper()
	result := run(s.t, wantExit, append([]string{command, s.Name, "--kubeconfig", s.hub.KubeconfigFile}, more...)...)
	check(s.t, s.hub.Client.Get(s.t.Context(), client.ObjectKeyFromObject(s.CRDSet), s.CRDSet))
	return result
}

func (s editedSet) wantApproved(digest string) {
	s.t.Helper()
	if got := s.Annotations[v1alpha1.AnnotationApprovePrefix+"prod"]; got != digest {
		s.t.Errorf("%q is approved, want %q", got, digest)
	}
}

func TestApproveDoesNotGuessWhichRevisionWasReviewed(t *testing.T) {
	t.Parallel()
	for _, overtaken := range []v1alpha1.Outcome{v1alpha1.OutcomeSuperseded, v1alpha1.OutcomeStalled} {
		set := setWithHistory(t, v1alpha1.OutcomeSynced, overtaken, v1alpha1.OutcomeProgressing)
		check(t, contains(set.run(1, "approve", "prod").Stderr, "from v2", "from v3", "--revision 333333333333"))
		set.run(1, "approve", "prod", "--revision", "222222222222")
		set.wantApproved("")
		set.run(0, "approve", "prod", "--revision", "333333333333")
		set.wantApproved(digestOf(3))
	}
}

func TestApproveNeedsNoRevisionWhereOnlyOneCanBeMeant(t *testing.T) {
	t.Parallel()
	for _, outcomes := range [][]v1alpha1.Outcome{
		{v1alpha1.OutcomeProgressing},
		{v1alpha1.OutcomeSuperseded, v1alpha1.OutcomeSynced, v1alpha1.OutcomeProgressing},
	} {
		set := setWithHistory(t, outcomes...)
		set.run(0, "approve", "prod")
		set.wantApproved(digestOf(len(outcomes)))
	}
}

func TestEndingASuspensionKeepsARollback(t *testing.T) {
	t.Parallel()
	set := setWithHistory(t, v1alpha1.OutcomeSynced, v1alpha1.OutcomeSynced)
	set.run(0, "rollback")
	set.run(0, "suspend")
	result := set.run(0, "resume")
	if set.Spec.Suspend || set.Spec.PinnedRevision != digestOf(1) {
		t.Fatalf("want the set pinned and not suspended, have %+v", set.Spec)
	}
	check(t, contains(result.Stdout, "still pinned"))
	check(t, contains(set.run(0, "resume").Stdout, "follows its source"))
	if set.Spec.PinnedRevision != "" {
		t.Errorf("the set is still pinned to %s", set.Spec.PinnedRevision)
	}
}
