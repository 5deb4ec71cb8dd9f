package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/internal/source"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// plannedForAHundred plans an upgrade over the earlier release's examples. A hundred
// plans of large schemas would take minutes, so each cluster gets the one result.
func plannedForAHundred(t *testing.T, project, from, to string) report.Plan {
	t.Helper()
	load := func(version string) crdsync.Set {
		content, err := new(source.Charts).LoadPaths(t.Context(), []string{harness.Corpus(t, project+"/"+version)}, nil)
		if err != nil {
			t.Fatal(err)
		}
		return crdsync.Set{Name: project, Bundle: content.Bundle}
	}
	earlier, next, server := load(from), load(to), harness.Shared(t, 0)
	if _, err := crdsync.Apply(t.Context(), server.Config, earlier, crdsync.Options{}); err != nil {
		t.Fatal(err)
	}
	server.LoadExamples(t, project+"/"+from)
	planned, err := crdsync.Plan(t.Context(), server.Config, next)
	if err != nil {
		t.Fatal(err)
	}
	result := report.Result{Digest: next.Bundle.Digest()}
	for i := range 100 {
		result.Clusters = append(result.Clusters, report.NewCluster(fmt.Sprintf("prod-eu-west-%02d", i), planned, nil))
	}
	return report.NewPlan(result)
}

func wantScreen(t *testing.T, plan report.Plan, lines int) string {
	t.Helper()
	got := text(plan.Outline(invoked("plan", report.Flag{Name: "filename", Value: "crds"}, report.Flag{Name: "all-contexts", Value: "true", Switch: true})).Abridged())
	t.Logf("%d lines:\n%s", strings.Count(got, "\n"), got)
	// In a plan's five minutes, stderr gets at most three tallies.
	if strings.Count(got, "\n")+3 > lines {
		t.Errorf("want at most %d lines, with those on stderr", lines)
	}
	return got
}

func TestAHarmlessUpgradeOfAHundredClustersTakesThirtyLines(t *testing.T) {
	t.Parallel()
	got := wantScreen(t, plannedForAHundred(t, "prometheus-operator", "v0.70.0", "v0.93.0"), 30)
	if !strings.Contains(got, "100 clusters has no blocker") {
		t.Error("want the verdict")
	}
}

func TestAHarmfulUpgradeOfAHundredClustersShowsEachBlockerOnceInSixtyLines(t *testing.T) {
	t.Parallel()
	plan := plannedForAHundred(t, "karpenter", "v0.37.0", "v1.0.9")
	got := wantScreen(t, plan, 60-1) // and the error
	if !strings.HasPrefix(got, "Blocked: ") {
		t.Error("want the verdict")
	}
	for _, f := range plan.Findings() {
		if n := strings.Count(got, fmt.Sprintf("blocker %s %s: ", f.Rule, f.ID)); f.Severity == v1alpha1.SeverityBlocker && n != 1 {
			t.Fatalf("%s is shown %d times", f.ID, n)
		}
	}
}
