package ui_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// command returns the one that the panel offers with these words in it.
func (p page) command(words string) string {
	p.t.Helper()
	p.sees(".command code", words)
	commands := p.texts(".command code")
	return commands[slices.IndexFunc(commands, func(line string) bool { return strings.Contains(line, words) })]
}

// paste runs a command in a shell that has kubectl and crdfleet.
func paste(t *testing.T, line string, env ...string) (string, error) {
	t.Helper()
	assets, err := harness.Assets("")
	must(t, err)
	bin := t.TempDir()
	must(t, os.Symlink(harness.Binary(t), filepath.Join(bin, "crdfleet")))
	cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
	cmd.Env = append([]string{"HOME=" + bin, "PATH=" + bin + ":" + assets + ":" + os.Getenv("PATH")}, env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func mustPaste(t *testing.T, line string, env ...string) string {
	t.Helper()
	out, err := paste(t, line, env...)
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, out)
	}
	return out
}

func blocked(findings ...v1alpha1.Finding) v1alpha1.SetStatus {
	return entry("toys", v1alpha1.StateBlocked, v1alpha1.CRDStatus{Name: "widgets.example.com", State: v1alpha1.StateBlocked, Findings: findings})
}

func testHostileText(t *testing.T, p page) {
	s := newStage(t)
	const markup, id = `<img src=x onerror="document.title='run'"><u>bold</u>`, `x'; echo "$(echo run)`
	set := s.set("toys", v1alpha1.CRDSetStatus{})
	s.cluster("east", nil, blocked(
		v1alpha1.Finding{ID: id, Rule: v1alpha1.RuleDataLoss, Severity: v1alpha1.SeverityBlocker, Path: markup, Message: markup, Examples: []string{markup, "--all"}},
		v1alpha1.Finding{ID: "c1", Rule: v1alpha1.RuleConflict, Severity: v1alpha1.SeverityBlocker, Message: "Helm owns it"}))
	p.open(serve(t, s.Access, 0))
	p.click(cell("east", "toys"))

	p.sees(".finding", markup, "cannot be waived")
	p.lacks("#panel :is(img, u)")
	if commands := p.texts(".command code"); len(commands) != 1 {
		t.Errorf("want one waiver and no command for the odd names, got %q", commands)
	}

	waive := p.command("crdfleet waive")
	mustPaste(t, waive)
	mustPaste(t, waive)
	must(t, s.Client.Get(t.Context(), client.ObjectKeyFromObject(set), set))
	if diff := cmp.Diff([]v1alpha1.Waiver{{ID: id}}, set.Spec.Waivers); diff != "" {
		t.Error(diff)
	}
}

func testConversion(t *testing.T, p page) {
	s := newStage(t)
	set := s.set("toys", v1alpha1.CRDSetStatus{
		Clusters: &v1alpha1.ClusterCounts{Total: 3, Held: 1, AwaitingCutover: 1, Migrating: 1, Blocked: 1},
		History:  []v1alpha1.HistoryEntry{{Number: 2, Revision: v1alpha1.Revision{Digest: newDigest}, Time: metav1.Now(), Outcome: v1alpha1.OutcomeHeld}},
	})
	s.cluster("east", nil, entry("toys", v1alpha1.StateHeld, v1alpha1.CRDStatus{
		Name: "widgets.example.com", State: v1alpha1.StateHeld, Stage: "Hold",
		Findings: []v1alpha1.Finding{{ID: "c1", Rule: v1alpha1.RuleConversion, Severity: v1alpha1.SeverityWarning, Examples: []string{"default/a"}}},
	}))
	s.cluster("north", nil, entry("toys", v1alpha1.StateMigrating, v1alpha1.CRDStatus{
		Name: "widgets.example.com", State: v1alpha1.StateMigrating, Stage: "Expand", Migration: &v1alpha1.MigrationProgress{Done: 1, Total: 4},
	}))
	s.cluster("west", nil, blocked(v1alpha1.Finding{ID: "c2", Rule: v1alpha1.RuleConversionFailed, Severity: v1alpha1.SeverityBlocker, Examples: []string{"default/a"}}))
	p.open(serve(t, s.Access, 0))
	p.sees(cell("north", "toys"), "Migrating", "Expand 25%")

	p.click(cell("", "toys"))
	p.sees(".stage", "at stage Expand on north", "1 of 4 objects done", "at stage Hold on east")
	p.sees("#needs", "AwaitingCutover")

	p.click(cell("west", "toys"))
	p.sees("#panel-title", "toys on west")
	p.sees(".finding", "cannot be waived")
	if commands := p.texts(".command code"); len(commands) != 1 || !strings.HasPrefix(commands[0], "kubectl edit") {
		t.Errorf("want an edit and no waiver, got %q", commands)
	}

	p.click(cell("east", "toys"))
	p.sees("#panel", "stage Hold", "crdfleet convert")
	p.lacks(".finding .command")
	mustPaste(t, p.command("crdfleet approve toys --cutover"))
	must(t, s.Client.Get(t.Context(), client.ObjectKeyFromObject(set), set))
	if got := set.Annotations[v1alpha1.AnnotationCutover]; got != "2/"+newDigest {
		t.Errorf("the approval is %q", got)
	}
	p.lacks(".command")
}

func testWavesAndHistory(t *testing.T, p page) {
	s := newStage(t)
	set := s.set("toys", v1alpha1.CRDSetStatus{
		Rollout: &v1alpha1.RolloutStatus{Revision: newDigest, Wave: "prod", Waves: []v1alpha1.WaveStatus{
			{Name: "canary", State: v1alpha1.WavePassed, Clusters: 2, Synced: 2},
			{Name: "prod", State: v1alpha1.WaveAwaitingApproval, Clusters: 5},
		}},
		History: []v1alpha1.HistoryEntry{
			{Number: 2, Revision: v1alpha1.Revision{Digest: newDigest, ChangeCause: "Add colour"}, Time: metav1.Now(), Outcome: v1alpha1.OutcomeProgressing},
			{Number: 1, Revision: v1alpha1.Revision{Digest: oldDigest, ChangeCause: "Begin"}, Time: metav1.Now(), Outcome: v1alpha1.OutcomeSynced},
		},
	})
	must(t, s.Client.Patch(t.Context(), set, merge(`{"spec":{"rollout":{"waves":[{"name":"prod","clusterSelector":{},"approval":true}]}}}`)))
	p.open(serve(t, s.Access, 0))
	p.sees("#rollouts", "canary", "2/2", "Passed", "prod", "0/5", "AwaitingApproval")
	p.click("#rollouts button")
	p.sees("#panel", "Add colour", "Begin")

	approve := p.command("crdfleet approve")
	p.click("#panel summary")
	rollback := p.command("crdfleet rollback")
	mustPaste(t, approve)
	mustPaste(t, rollback)
	must(t, s.Client.Get(t.Context(), client.ObjectKeyFromObject(set), set))
	if set.Annotations[v1alpha1.AnnotationApprovePrefix+"prod"] != newDigest || set.Spec.PinnedRevision != oldDigest {
		t.Errorf("want the new revision approved and the old one pinned, got %v and %q", set.Annotations, set.Spec.PinnedRevision)
	}
	p.sees("#panel", "crdfleet resume toys")
	mustPaste(t, p.command("crdfleet resume"))
	must(t, s.Client.Get(t.Context(), client.ObjectKeyFromObject(set), set))
	if set.Spec.PinnedRevision != "" {
		t.Error("the pin outlasts resume")
	}
}
