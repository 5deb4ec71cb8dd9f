package cli_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// wantScreen counts stdout and stderr together, as a CI's log does.
func wantScreen(t *testing.T, result harness.Result, lines int) {
	t.Helper()
	text := result.Stdout + result.Stderr
	t.Logf("%d lines:\n%s", strings.Count(text, "\n"), text)
	if strings.Count(text, "\n") > lines {
		t.Errorf("want at most %d lines", lines)
	}
}

// offered returns the one command in a report that has words.
func offered(t *testing.T, report, words string) string {
	t.Helper()
	lines := regexp.MustCompile(`(?m)^  ((?:crdfleet|kubectl) .*)$`).FindAllStringSubmatch(report, -1)
	i := slices.IndexFunc(lines, func(line []string) bool { return strings.Contains(line[1], words) })
	if i < 0 {
		t.Fatalf("no command with %q in:\n%s", words, report)
	}
	return lines[i][1]
}

// paste runs a line as a user's shell would.
func paste(t *testing.T, line string) harness.Result {
	t.Helper()
	result := harness.Shell(t, nil, line)
	if result.ExitCode != 0 {
		t.Fatalf("%s: %v", line, result)
	}
	return result
}

// reviewPrometheus runs where v0.70.0 and its examples are installed.
func reviewPrometheus(t *testing.T, server *harness.Server) {
	t.Helper()
	from, to := harness.Corpus(t, "prometheus-operator/v0.70.0"), harness.Corpus(t, "prometheus-operator/v0.93.0")
	wantScreen(t, run(t, 0, "check", "-f", to, "--against", from), 30)
	plan := []string{"plan", "-f", to, "--set", "prometheus-operator", "--kubeconfig", server.KubeconfigFile}
	result := run(t, 0, plan...)
	wantScreen(t, result, 30)
	check(t, contains(result.Stdout, "has no blocker", "proved harmless to the live objects", "SubresourceAdded"))
}

// reviewBlocked requires every blocker of a plan's JSON within two screens of its text.
func reviewBlocked(t *testing.T, server *harness.Server, project, release string, planned harness.Result) {
	t.Helper()
	result := run(t, 2, "plan", "-f", harness.Corpus(t, release), "--set", project, "--kubeconfig", server.KubeconfigFile)
	wantScreen(t, result, 60)
	for _, f := range decode[judged](t, planned.Stdout).findings() {
		if n := strings.Count(result.Stdout, fmt.Sprintf("blocker %s %s: ", f.Rule, f.ID)); f.Severity == v1alpha1.SeverityBlocker && n != 1 {
			t.Errorf("%s is shown %d times", f.ID, n)
		}
	}
}

func TestThePlanOfABlockedFleetOffersCommandsThatRun(t *testing.T) {
	t.Parallel()
	server, group := harness.Shared(t, 0), harness.Group(t)
	old := harness.CRD(group, "Widget", harness.WithField("colour", "string"))
	run(t, 0, "apply", "-f", release(t, old), "--set", "toys", "--kubeconfig", server.KubeconfigFile)
	server.CreateObject(t, old, "a", "{colour: red}")
	contexts := map[string]harness.Access{}
	for i := range 100 {
		contexts[fmt.Sprintf("edge %02d", i)] = server.Access
	}
	next := harness.TempFile(t, "it's new.yaml", harness.YAML(harness.CRD(group, "Widget", harness.WithField("color", "string"))))
	args := []string{"plan", "-f", next, "--set", "toys", "--kubeconfig", kubeconfig(t, contexts)}

	result := run(t, 2, append(args, "--all-contexts")...)
	wantScreen(t, result, 30)
	if !strings.HasPrefix(result.Stdout, "Blocked: ") || strings.Count(result.Stdout, "blocker DataLoss") != 1 {
		t.Errorf("want the verdict, then the blocker once")
	}
	check(t, contains(result.Stdout, "100 objects in 100 clusters"))

	report := run(t, 2, append(args, "--context", "edge 07", "--context", "edge 08")...).Stdout
	check(t, contains(paste(t, offered(t, report, "crdfleet affected")).Stdout, "edge 07 default/a", "edge 08 default/a"))
	check(t, contains(paste(t, offered(t, report, "--suggest")).Stdout, "from: .spec.colour", "to: .spec.color"))
	check(t, contains(paste(t, offered(t, report, "--waive")).Stdout, "waived DataLoss", "2 clusters"))
}

func TestGitHubGetsAnnotationsOnTheLinesConcerned(t *testing.T) {
	t.Parallel()
	server, group := harness.Shared(t, 0), harness.Group(t)
	old := harness.CRD(group, "Widget", harness.WithField("colour", "string"))
	run(t, 0, "apply", "-f", release(t, old), "--kubeconfig", server.KubeconfigFile)
	server.CreateObject(t, old, "a", "{colour: red}")
	next := harness.YAML(harness.CRD(group, "Widget", harness.WithField("colour", "integer")))
	line := 1 + slices.IndexFunc(strings.Split(string(next), "\n"), func(line string) bool { return strings.TrimSpace(line) == "colour:" })
	workspace := folderOf(t, map[string][]byte{
		"config/crds/a,b.yaml": next,
		"config/app.yaml":      []byte("# a widget\n---\napiVersion: " + group + "/v1\nkind: Widget\nmetadata: {name: a}\nspec: {colour: red}\n"),
	})
	annotate := func(wantExit int, stdin []byte, args ...string) string {
		result := harness.Command{Args: append(args, "-o", "github"), Stdin: stdin, Dir: filepath.Join(workspace, "config"), Env: []string{"GITHUB_WORKSPACE=" + workspace}}.Run(t)
		if result.ExitCode != wantExit || !regexp.MustCompile(`^(::(notice|warning|error) .*\n)+$`).MatchString(result.Stdout) {
			t.Fatalf("got %v", result)
		}
		return result.Stdout
	}
	place := fmt.Sprintf("file=config/crds/a%%2Cb.yaml,line=%d,", line)

	check(t, contains(annotate(0, nil, "check", "-f", "crds", "--against", release(t, old)), "::notice title=crdfleet check::Passed", "::warning "+place+"title=warning SchemaChange"))
	check(t, contains(annotate(2, nil, "plan", "-f", "crds", "--kubeconfig", server.KubeconfigFile), "::error "+place+"title=blocker InvalidObjects", "default/a"))
	check(t, contains(annotate(2, next, "plan", "-f", "-", "--kubeconfig", server.KubeconfigFile), "::error title=blocker InvalidObjects"))
	check(t, contains(annotate(2, nil, "check", "-f", "crds", "--objects", "app.yaml"), "::error file=config/app.yaml,line="))
}

func TestThePlanOfAnothersCRDOffersTheAdoptThatUnblocksIt(t *testing.T) {
	t.Parallel()
	server, crd := harness.Shared(t, 0), harness.CRD(harness.Group(t), "Widget")
	plan := []string{"plan", "-f", release(t, crd), "--kubeconfig", server.KubeconfigFile}
	crd.Labels = map[string]string{"kustomize.toolkit.fluxcd.io/name": "toys", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}
	check(t, server.Client.Create(t.Context(), crd))

	paste(t, offered(t, run(t, 2, plan...).Stdout, "crdfleet adopt"))
	run(t, 0, plan...)
}
