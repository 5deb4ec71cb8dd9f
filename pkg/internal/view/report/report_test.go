package report_test

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func text(o report.Outline) string {
	page := terminal.NewPage(io.Discard)
	o.Describe(page)
	return page.String()
}

// invoked gives every command every flag, but for check, which reaches no cluster.
func invoked(command string, flags ...report.Flag) report.Invocation {
	return report.Invocation{Program: "crdfleet", Command: command, Flags: flags, Takes: func(command, flag string) bool { return command != "check" || flag != "all-contexts" }}
}

func wantGolden(t *testing.T, name string, o report.Outline) {
	t.Helper()
	for extension, got := range map[string]string{".txt": text(o), ".md": o.Markdown(), ".github": o.Annotations(nowhere)} {
		path := filepath.Join("testdata", name+extension)
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", path, diff)
		}
	}
}

// upgrade is the plan for a cluster on which so many objects would lose a field.
func upgrade(cluster string, harmed int64) report.Cluster {
	crd := crdsync.CRDResult{Name: "charts.example.com", Action: crdsync.ActionUpdate, State: v1alpha1.StateOutOfSync, Steps: []string{"update the CRD"}}
	for i := range 10 {
		path := fmt.Sprintf(".spec.field%d", i)
		crd.Changes = append(crd.Changes, compat.Change{Version: "v1", Path: path, Kind: "removed"})
		crd.Findings = append(crd.Findings, v1alpha1.Finding{
			ID: fmt.Sprintf("a%d", i), Rule: v1alpha1.RuleSchemaChange, Severity: v1alpha1.SeverityWarning, Version: "v1", Path: path, Message: "v1 drops " + path,
		})
	}
	if harmed > 0 {
		crd.State, crd.Steps = v1alpha1.StateBlocked, nil
		crd.Findings = append(crd.Findings, v1alpha1.Finding{
			ID: "b0", Rule: v1alpha1.RuleDataLoss, Severity: v1alpha1.SeverityBlocker, Path: ".spec.field0", Objects: harmed, Examples: []string{"default/web"},
			Message: fmt.Sprintf("%d objects set .spec.field0", harmed),
		})
	}
	same := crdsync.CRDResult{Name: "repositories.example.com", Action: crdsync.ActionNone, State: v1alpha1.StateSynced}
	return report.NewCluster(cluster, crdsync.Result{State: crd.State, CRDs: []crdsync.CRDResult{crd, same}}, nil)
}

func largeFleet() report.Plan {
	result := report.Result{Digest: "sha256:0123456789abcdef"}
	for i := range 189 {
		result.Clusters = append(result.Clusters, upgrade(fmt.Sprintf("edge-%d", i), 0))
	}
	for i := range 2 {
		result.Clusters = append(result.Clusters,
			report.NewCluster(fmt.Sprintf("lab-%d", i), crdsync.Result{State: v1alpha1.StateUnknown}, fmt.Errorf("no answer from 192.0.2.%d", i)))
	}
	for i := range int64(9) {
		result.Clusters = append(result.Clusters, upgrade(fmt.Sprintf("prod-%d", i), 40+i))
	}
	return report.NewPlan(result)
}

func TestTwoHundredClustersFitOnAScreen(t *testing.T) {
	wantGolden(t, "grouped", largeFleet().Outline(invoked("plan", report.Flag{Name: "filename", Value: "my crds"}, report.Flag{Name: "all-contexts", Value: "true", Switch: true})).Abridged())
}

func TestAnUnabridgedOutlineLeavesNothingOut(t *testing.T) {
	outline := largeFleet().Outline(report.Invocation{})
	outline.Abridged() // It must not change the original.
	got := text(outline)
	if strings.Contains(got, "--full") || !strings.Contains(got, "edge-188") || strings.Count(got, ".spec.field9") != 2 || !strings.Contains(got, "on prod-0: 40 objects") {
		t.Errorf("got:\n%s", got)
	}
}

func TestUsersTextIsEscaped(t *testing.T) {
	const odd = "a|b `c` <b>d</b> @team #1 [e](https://example.com) *f* &amp; \\ \x1b[2J\u202e\n# g"
	crd := crdsync.CRDResult{
		Name: odd, Action: crdsync.ActionUpdate, State: v1alpha1.StateBlocked, Steps: []string{"- " + odd},
		Changes: []compat.Change{{Version: "v1", Path: odd, Kind: "changed", Detail: odd}, {Version: "v1", Path: ".spec.rules[*].retry", Kind: "added"}},
		Findings: []v1alpha1.Finding{{
			ID: "b0", Rule: v1alpha1.RuleDataLoss, Severity: v1alpha1.SeverityBlocker, Objects: 1, Examples: []string{odd}, Message: odd,
		}},
	}
	wantGolden(t, "escaped", report.NewPlan(report.Result{Digest: "sha256:0123456789abcdef", Clusters: []report.Cluster{
		report.NewCluster(odd, crdsync.Result{State: v1alpha1.StateBlocked, CRDs: []crdsync.CRDResult{crd}}, nil),
		report.NewCluster("lab", crdsync.Result{}, errors.New("    1. "+odd)),
	}}).Outline(report.Invocation{}))
}

func TestMarkdownFitsACommentAndKeepsTheBlockers(t *testing.T) {
	var check report.Check
	for i := range 500 {
		finding := v1alpha1.Finding{Severity: v1alpha1.SeverityWarning, Message: strings.Repeat("é<", 50_000)}
		if i == 499 {
			finding.Severity = v1alpha1.SeverityBlocker
		}
		check.CRDs = append(check.CRDs, report.CRD{Name: fmt.Sprintf("crd%d", i), Findings: []v1alpha1.Finding{finding}})
	}
	got := check.Outline(report.Invocation{}).Markdown()
	if len(got) > 65_536 || !utf8.ValidString(got) || !strings.Contains(got, "**blocker**") || !strings.Contains(got, "Left out: 4") {
		t.Errorf("got %d bytes: %.300s", len(got), got)
	}
}

func TestOneClustersCauseIsNotPassedOffAsTheWholeGroups(t *testing.T) {
	outline := func(causes ...string) string {
		var result report.Result
		for i, cause := range causes {
			crd := crdsync.CRDResult{Name: "charts.example.com", Findings: []v1alpha1.Finding{
				{ID: "a0", Rule: v1alpha1.RuleUnverified, Severity: v1alpha1.SeverityBlocker, Message: cause},
			}}
			result.Clusters = append(result.Clusters,
				report.NewCluster(fmt.Sprint("lab-", i), crdsync.Result{State: v1alpha1.StateBlocked, CRDs: []crdsync.CRDResult{crd}}, nil))
		}
		return text(report.NewPlan(result).Outline(report.Invocation{}))
	}
	if got := outline("forbidden", "forbidden"); !strings.Contains(got, "a0: forbidden") {
		t.Errorf("with one cause, got:\n%s", got)
	}
	if got := outline("forbidden", "the webhook fails", "timeout"); !strings.Contains(got, "a0: on lab-0: forbidden") {
		t.Errorf("with several causes, got:\n%s", got)
	}
}

func TestAFailedCRDKeepsItsErrorBesideWarnings(t *testing.T) {
	crd := crdsync.CRDResult{
		Name: "charts.example.com", Action: crdsync.ActionUpdate, State: v1alpha1.StateFailed, Message: "the write timed out",
		Findings: []v1alpha1.Finding{{ID: "a0", Rule: v1alpha1.RuleSchemaChange, Severity: v1alpha1.SeverityWarning}},
	}
	cluster := report.NewCluster("lab", crdsync.Result{State: v1alpha1.StateFailed, CRDs: []crdsync.CRDResult{crd}}, nil)
	if got := text(report.Applied{Result: report.Result{Clusters: []report.Cluster{cluster}}}.Outline(report.Invocation{})); !strings.Contains(got, crd.Message) {
		t.Errorf("got:\n%s", got)
	}
}

func TestMarkdownRefersToNoIssue(t *testing.T) {
	got := report.Check{CRDs: []report.CRD{{Name: "a", Findings: []v1alpha1.Finding{{Message: "GH-1 gh-2 Gh-3"}}}}}.Outline(report.Invocation{}).Markdown()
	if strings.Contains(strings.ToLower(got), "gh-") {
		t.Errorf("got:\n%s", got)
	}
}

func nowhere(string, v1alpha1.Finding) []report.Place { return nil }

func TestChangesOfOneKindUnderOneFieldAreOneLine(t *testing.T) {
	crd := report.CRD{Name: "a", Action: crdsync.ActionUpdate}
	for path, detail := range map[string]string{".spec.tls.ca.name": `a default is added: ""`, ".spec.tls.key.name": `a default is added: "k"`, ".spec.tls.port": "minimum 0 is added"} {
		crd.Changes = append(crd.Changes, compat.Change{Version: "v1", Path: path, Kind: compat.ChangeChanged, Detail: detail})
	}
	slices.SortFunc(crd.Changes, func(a, b compat.Change) int { return strings.Compare(a.Path, b.Path) })
	got := text(report.Check{CRDs: []report.CRD{crd}}.Outline(report.Invocation{}).Abridged())
	if !strings.HasSuffix(got, "update a (3 changed)\n  ~ v1 .spec.tls {ca.name, key.name} a default is added\n  ~ v1 .spec.tls.port minimum 0 is added\n") {
		t.Errorf("got:\n%s", got)
	}
}

func TestObjectsThatWereNotReadVouchForNoChange(t *testing.T) {
	cluster := upgrade("eu", 0)
	cluster.CRDs[0].Findings = append(cluster.CRDs[0].Findings, v1alpha1.Finding{ID: "c0", Rule: v1alpha1.RuleUnverified, Severity: v1alpha1.SeverityBlocker})
	if got := text(report.NewPlan(report.Result{Clusters: []report.Cluster{cluster}}).Outline(report.Invocation{}).Abridged()); strings.Contains(got, "harmless") {
		t.Errorf("got:\n%s", got)
	}
}

func TestAClusterThatWasNotJudgedVouchesForNoChange(t *testing.T) {
	lost := report.NewCluster("us", crdsync.Result{State: v1alpha1.StateUnknown}, errors.New("no answer"))
	got := text(report.NewPlan(report.Result{Clusters: []report.Cluster{upgrade("eu", 0), lost}}).Outline(report.Invocation{}).Abridged())
	if !strings.Contains(got, "harmless to the live objects that could be read;") {
		t.Errorf("got:\n%s", got)
	}
}

func TestAPassSaysThatManifestsWentUnjudged(t *testing.T) {
	// These crowd out the note that names the chart.
	check := report.Check{Removed: strings.Fields("a b c d e f g h i j"), Manifests: &report.Manifests{Judged: 1, Notes: []string{"shop: not judged, as the chart does not render"}}}
	if verdict, _, _ := strings.Cut(text(check.Outline(report.Invocation{}).Abridged()), "\n"); !strings.Contains(verdict, "not judged") {
		t.Errorf("got %q", verdict)
	}
}

func TestOfferedCommandsHoldNoCredentials(t *testing.T) {
	for given, want := range map[string]string{
		"https://me:hunter2@example.com/a.git//crds?ref=v1&token=hunter2": "'https://example.com/a.git//crds?ref=v1'",
		"https://example.com/crds.yaml?signature=hunter2":                 "https://example.com/crds.yaml",
		"git::https://me:hunter2@example.com/a//crds":                     "git::https://example.com/a//crds",
		"git::ssh://git@example.com/a":                                    "git::ssh://git@example.com/a",
		"helm+https://hunter2@example.com/chart@1.0":                      "helm+https://example.com/chart@1.0",
		"ssh://git@example.com/a.git?ref=release/1":                       "ssh://git@example.com/a.git?ref=release/1",
	} {
		got := text(largeFleet().Outline(invoked("plan", report.Flag{Name: "filename", Value: given})))
		if strings.Contains(got, "hunter2") || !strings.Contains(got, want) {
			t.Errorf("%s: got:\n%.2000s", given, got)
		}
	}
}

func TestAnnotationsKeepToGitHubsLimitsAndNameTheRest(t *testing.T) {
	crd := report.CRD{Name: "a"}
	for i := range 25 {
		crd.Findings = append(crd.Findings, v1alpha1.Finding{ID: fmt.Sprint("b", i), Severity: v1alpha1.SeverityBlocker, Message: "100%\n::error::" + strings.Repeat("x", 200*i)})
	}
	got := report.Check{CRDs: []report.CRD{crd}}.Outline(report.Invocation{}).Annotations(func(string, v1alpha1.Finding) []report.Place {
		return []report.Place{{File: "a,b:c%.yaml", Line: 7}, {File: "d.yaml", Line: 1}}
	})
	lines := strings.Split(strings.TrimSuffix(got, "\n"), "\n")
	if len(lines) != 11 || lines[1] != `::error file=a%2Cb%3Ac%25.yaml,line=7,title=blocker  b0 in a::100%25\n::error::` || !strings.HasPrefix(lines[10], "::error title=16 more errors::") {
		t.Fatalf("got:\n%.1000s", got)
	}
	if _, message, _ := strings.Cut(lines[10][2:], "::"); len(strings.NewReplacer("%25", "%", "%0A", "\n").Replace(message)) > 4096 {
		t.Errorf("got %d bytes", len(message))
	}
}
