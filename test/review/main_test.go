// Package review_test holds what the command line makes of a CRDSet to what a real hub makes of it.
package review_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type output struct {
	Digest     string
	SetChanges []string
	CRDs       []struct {
		Action   string
		Findings []v1alpha1.Finding
	}
	Clusters    []output
	Name, State string
}

func (o output) finding(t *testing.T, rule v1alpha1.Rule, path string) v1alpha1.Finding {
	t.Helper()
	for _, part := range append(o.Clusters, o) {
		for _, crd := range part.CRDs {
			if i := slices.IndexFunc(crd.Findings, func(f v1alpha1.Finding) bool { return f.Rule == rule && f.Path == path }); i >= 0 {
				return crd.Findings[i]
			}
		}
	}
	t.Fatalf("no %s at %q in %+v", rule, path, o)
	return v1alpha1.Finding{}
}

func run(t *testing.T, wantExit int, args ...string) harness.Result {
	t.Helper()
	result := harness.Run(t, args...)
	if result.ExitCode != wantExit {
		t.Fatalf("crdfleet %s: want exit status %d, got %v", strings.Join(args, " "), wantExit, result)
	}
	return result
}

func runJSON(t *testing.T, wantExit int, args ...string) (o output) {
	t.Helper()
	must(t, json.Unmarshal([]byte(run(t, wantExit, append(args, "-o", "json")...).Stdout), &o))
	return o
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func file(t *testing.T, text string) string {
	t.Helper()
	return harness.TempFile(t, "set.yaml", []byte(text))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
