package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

const (
	canaryWave   = `{"name":"canary","clusterSelector":{"matchLabels":{"ring":"canary"}}}`
	approvalWave = `{"name":"rest","clusterSelector":{},"maxConcurrent":"50%","approval":true}`
)

func (m *member) label(key, value string) {
	m.t.Helper()
	m.patch(m.secret, fmt.Sprintf(`{"metadata":{"labels":{%q:%q}}}`, key, value))
	m.eventually(m.labelled(key, value))
}

func (s *set) inWaves(waves ...string) {
	s.t.Helper()
	s.patch(s.object(), `{"spec":{"rollout":{"waves":[`+strings.Join(waves, ",")+`]}}}`)
}

// twoRings brings a widget to a canary and one other member, and then gives its set waves.
func (f *fleet) twoRings(waves ...string) (s *set, canary, rest *member) {
	f.t.Helper()
	canary, rest = f.join(east), f.join(west)
	canary.label("ring", "canary")
	s = f.publish(f.widget())
	f.eventually(s.ready(), canary.has(f.widget()), rest.has(f.widget()))
	s.inWaves(waves...)
	return s, canary, rest
}

// run runs a command on the set that has to succeed, and returns what it printed.
func (s *set) run(command string, args ...string) string {
	s.t.Helper()
	result := harness.Run(s.t, append([]string{command, s.name, "--kubeconfig", s.cluster.KubeconfigFile}, args...)...)
	if result.ExitCode != 0 {
		s.t.Fatal(result)
	}
	return result.Stdout
}

func (s *set) stalled(reason, mention string) check {
	return s.status(func(status v1alpha1.CRDSetStatus) error {
		if c := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled); c == nil || c.Reason != reason || !strings.Contains(c.Message, mention) {
			return fmt.Errorf("want Stalled for %s, mentioning %q; have %+v", reason, mention, status.Conditions)
		}
		return nil
	})
}

func (s *set) stored(want int) check {
	return func() error {
		var parts corev1.ConfigMapList
		if err := s.cluster.Client.List(s.t.Context(), &parts, client.MatchingLabels{v1alpha1.LabelSet: s.name}); err != nil || len(parts.Items) != want {
			return fmt.Errorf("want %d stored revisions, have %d (error %v)", want, len(parts.Items), err) //nolint:errorlint // It may be nil.
		}
		return nil
	}
}

func TestAHarmfulCommitHaltsAtTheCanary(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	canary, rest := f.joinReader(east), f.joinReader(west)
	s := f.publish(f.widget(withColour))
	f.eventually(s.ready(), canary.has(f.widget(withColour)), rest.has(f.widget(withColour)))
	s.inWaves(canaryWave)
	f.eventually(s.stalled(v1alpha1.ReasonEmptyWave, "canary"))
	canary.label("ring", "canary")
	f.eventually(s.ready())
	canary.server.CreateObject(t, f.widget(), "a", "{colour: red}")

	since := time.Now()
	s.commit("Drop the colour", files(f.widget()))
	halted := []check{s.at(s.head), s.stalled(v1alpha1.ReasonHalted, canary.name), canary.in(s, v1alpha1.StateBlocked), rest.in(s, v1alpha1.StatePending)}
	f.eventually(halted...)
	f.consistently(append(halted, canary.unwritten(since), rest.unwritten(since))...)
	if status := s.run("status"); !strings.Contains(status, "WAVE") || !strings.Contains(status, "Halted") {
		t.Errorf("status does not show the waves:\n%s", status)
	}

	mended := f.widget(withColour, withShape)
	s.commit("Keep the colour", files(mended))
	f.eventually(s.ready(), canary.has(mended), rest.has(mended))

	var history struct{ Revisions []v1alpha1.HistoryEntry }
	must(t, json.Unmarshal([]byte(s.run("history", "-o", "json")), &history))
	var got []string
	for _, e := range history.Revisions {
		got = append(got, fmt.Sprintf("%d %s %s", e.Number, e.Outcome, e.ChangeCause))
	}
	if want := "3 Synced Keep the colour, 2 Stalled Drop the colour, 1 Synced Add the CRDs"; strings.Join(got, ", ") != want {
		t.Errorf("history %q, want %q", got, want)
	}
}

func TestARollbackPassesTheSameChecksAndLastsUntilResume(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	used, unused := f.joinReader(east), f.joinReader(west)
	s := f.publish(f.widget())
	f.eventually(s.ready(), used.has(f.widget()), unused.has(f.widget()))
	s.commit("Add a colour", files(f.widget(withColour)))
	f.eventually(s.ready())
	used.server.CreateObject(t, f.widget(), "a", "{colour: red}")

	s.run("rollback")
	var finding v1alpha1.Finding
	f.eventually(used.blockedBy(s, v1alpha1.RuleDataLoss, &finding), unused.has(f.widget()))
	next := f.widget(withColour, withShape)
	s.commit("Add a shape", files(next))
	f.consistently(used.has(f.widget(withColour)), unused.has(f.widget()))
	if history := s.run("history"); !strings.Contains(history, "(pinned)") {
		t.Errorf("history does not show the pin:\n%s", history)
	}
	if result := harness.Run(t, "rollback", s.name, "--to", "99", "--kubeconfig", f.cluster.KubeconfigFile); result.ExitCode != 1 || !strings.Contains(result.Stderr, "99") {
		t.Errorf("rollback to an unknown revision: %v", result)
	}

	s.run("resume")
	f.eventually(s.ready(), used.has(next), unused.has(next))
}

func TestAWaveSoaksWaitsForApprovalAndServesNewcomersWhatItHas(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	s, canary, rest := f.twoRings(strings.TrimSuffix(canaryWave, "}")+`,"soak":"3s"}`, approvalWave)
	f.eventually(s.ready())

	s.commit("Add a colour", files(f.widget(withColour)))
	f.eventually(s.notReady(v1alpha1.ReasonSoaking), canary.has(f.widget(withColour)))
	newcomer := f.join(home)
	f.eventually(s.notReady(v1alpha1.ReasonAwaitingApproval), newcomer.has(f.widget()), rest.has(f.widget()))

	s.run("suspend")
	s.run("approve", "rest")
	f.consistently(rest.has(f.widget()), newcomer.has(f.widget()))
	s.run("resume")
	f.eventually(s.ready(), rest.has(f.widget(withColour)), newcomer.has(f.widget(withColour)))

	s.commit("Add a shape", files(f.widget(withColour, withShape)))
	f.eventually(s.at(s.head), s.notReady(v1alpha1.ReasonAwaitingApproval), rest.has(f.widget(withColour)))
}

func TestRevisionsAreKeptWhileRecentOrInUse(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(east)
	s := f.publish(f.widget())
	f.eventually(s.ready(), m.has(f.widget()))
	s.inWaves(approvalWave)
	for i := range 12 {
		s.commit("Change", files(f.widget(harness.WithField(fmt.Sprint("field", i), "string"))))
		f.patch(s.object(), fmt.Sprintf(`{"metadata":{"annotations":{%q:"%d"}}}`, v1alpha1.AnnotationSync, i))
		f.eventually(s.at(s.head))
	}
	f.eventually(s.stored(11))
	m.drift(f.widget())
	f.eventually(m.has(f.widget()))

	f.delete(s.object())
	f.eventually(f.gone(f.cluster, s.object()), s.stored(0))
}
