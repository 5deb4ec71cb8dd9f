package ui_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func (p page) showsClusters(why string, want ...string) {
	p.t.Helper()
	harness.Eventually(p.t, func() error {
		if got := p.texts("#rows .name > :first-child"); !slices.Equal(got, want) {
			return fmt.Errorf("%s: want %q, got %q", why, want, got)
		}
		return nil
	})
}

func testSelectors(t *testing.T, p page) {
	s := newStage(t)
	s.set("toys", v1alpha1.CRDSetStatus{})
	must(t, s.Client.Patch(t.Context(), s.set("games", v1alpha1.CRDSetStatus{}), merge(`{"spec":{"clusterSelector":{"matchLabels":{"env":"b"}}}}`)))
	names := []string{"east", "north", "west"}
	fleet := map[string]labels.Set{"east": {"env": "a", "pci": "", "tier": "1"}, "north": {"env": "b", "tier": "3"}, "west": {"env": "c"}}
	for name, has := range fleet {
		s.cluster(name, has, entry("toys", v1alpha1.StateSynced))
	}
	ui := serve(t, s.Access, 0)
	p.open(ui)
	p.showsClusters("no search", names...)

	p.press("/")
	for _, query := range []string{"pci", "!pci", "env in (a,b)", "env notin ( a, b )", "env in (a,b),!pci", "env = b", "env==c", "tier!=1", "tier>2", "tier<2", "pci=,env=a"} {
		selector, err := labels.Parse(query)
		must(t, err)
		p.press(query)
		p.showsClusters(query, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !selector.Matches(fleet[name]) })...)
		p.press(kb.Escape)
	}
	p.press("games")
	p.showsClusters("a set's name", "north")
	p.sees(cell("", "toys"), "3 of 3 synced")

	p.press(kb.Escape, kb.Tab, kb.ArrowDown, kb.ArrowDown, kb.ArrowDown, kb.Enter)
	p.showsClusters("the third label", "west")
	p.press(kb.Enter, kb.ArrowDown, kb.Enter)
	p.showsClusters("the second label", "north")

	for range 6 {
		tab := p.tab(ui.url)
		tab.click(cell("west", "toys"))
		tab.sees("#panel", "toys on west", "Synced")
	}
}

func testModesAndGroups(t *testing.T, p page) {
	s := newStage(t)
	synced := v1alpha1.CRDSetStatus{Conditions: []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: "Synced", LastTransitionTime: metav1.Now()}}}
	past := func(number, restoredFrom int64, digest, origin string) v1alpha1.HistoryEntry {
		return v1alpha1.HistoryEntry{Number: number, RestoredFrom: restoredFrom, Revision: v1alpha1.Revision{Digest: digest, Origin: origin}, Time: metav1.Now(), Outcome: v1alpha1.OutcomeSynced}
	}
	must(t, s.Client.Patch(t.Context(), s.set("asleep", synced), merge(`{"spec":{"suspend":true}}`)))
	must(t, s.Client.Patch(t.Context(), s.set("looking", synced), merge(`{"spec":{"mode":"Observe"}}`)))
	must(t, s.Client.Patch(t.Context(), s.set("back", v1alpha1.CRDSetStatus{
		Rollout: &v1alpha1.RolloutStatus{Revision: newDigest, Wave: "prod", Waves: []v1alpha1.WaveStatus{{Name: "prod", State: v1alpha1.WaveAwaitingApproval, Clusters: 2}}},
		History: []v1alpha1.HistoryEntry{past(3, 1, newDigest, "v1.0"), past(2, 0, oldDigest, "v2.0")},
	}), merge(`{"spec":{"pinnedRevision":"`+newDigest+`"}}`)))
	s.set("toys", v1alpha1.CRDSetStatus{})
	loss := v1alpha1.Finding{ID: "a1", Rule: v1alpha1.RuleDataLoss, Severity: v1alpha1.SeverityBlocker, Objects: 2, Message: "a field goes"}
	s.cluster("east", nil, blocked(loss))
	s.cluster("west", nil, blocked(loss))
	const long = "production-eu-central-1-payments-blue"
	far := s.cluster(long, nil)
	far.Status.Conditions[0].Status, far.Status.Conditions[0].Reason = metav1.ConditionFalse, v1alpha1.ReasonCertificateRejected
	must(t, s.Client.Status().Update(t.Context(), far))
	p.open(serve(t, s.Access, 0))

	p.sees(cell("", "asleep"), "Suspended")
	p.sees(cell("", "looking"), "Observing")
	p.sees(cell("east", "asleep") + ".unenforced")
	p.sees(cell("", "back"), "Rollback", "v1.0")
	p.sees("#needs", "approval of the rollback to v1.0", "CertificateRejected", "toys on east, west")
	p.sees("#attention b", "4")
	if evaluate[bool](p, `(e => e.scrollWidth > e.clientWidth)(document.querySelector(%q))`, cell(long, "")+" > :first-child") {
		t.Error("the long name is cut")
	}

	p.click(`#needs [data-set="back"]`)
	p.sees("#panel", "Let the rollback into wave prod")
	if commands := p.texts(".command code"); len(commands) != 2 || !strings.HasPrefix(commands[0], "crdfleet approve") {
		t.Errorf("want approve and then resume, got %q", commands)
	}
	p.click(`#needs [data-set="toys"]`)
	p.sees(".finding", "2 clusters, 4 objects: east, west", "crdfleet waive toys a1")
	if findings := p.texts(".finding"); len(findings) != 1 {
		t.Errorf("want the finding once, got %q", findings)
	}
}
