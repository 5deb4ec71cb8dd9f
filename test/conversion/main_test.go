// Package conversion_test converts objects with the built binary, on real API servers.
package conversion_test

import (
	"encoding/json"
	"flag"
	"log"
	"slices"
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/test/harness"
)

// private is the value of a field in a user's object.
const private = "ultramarine"

// Exit statuses.
const fine, failed, blocked = 0, 1, 2

func TestMain(m *testing.M) {
	// These tests mostly wait, so more can run at once than there are cores.
	if err := flag.Set("test.parallel", "8"); err != nil {
		log.Fatal(err)
	}
	harness.Main(m)
}

// onBothServers runs a test on the newest supported Kubernetes and on the oldest.
func onBothServers(t *testing.T, test func(*testing.T, *harness.Server)) {
	t.Parallel()
	t.Run("newest", func(t *testing.T) {
		t.Parallel()
		test(t, harness.Shared(t, 0))
	})
	t.Run("oldest", func(t *testing.T) {
		t.Parallel()
		test(t, harness.SharedVersion(t, "1.29.4"))
	})
}

// outcome is what plan or apply says about one cluster.
type outcome struct {
	State   v1alpha1.State
	Message string
	CRDs    []struct {
		Findings []v1alpha1.Finding
		Steps    []string
		Rules    []crdsync.RuleCount
	}
	printed harness.Result
}

// run runs crdfleet and requires an exit status.
func run(t *testing.T, wantExit int, args ...string) outcome {
	t.Helper()
	result := harness.Run(t, append(args, "-o", "json")...)
	if result.ExitCode != wantExit {
		t.Fatalf("crdfleet %s: want exit status %d, got %v", strings.Join(args, " "), wantExit, result)
	}
	if strings.Contains(result.String(), private) {
		t.Errorf("the output holds a field's value: %v", result)
	}
	var report struct{ Clusters []outcome }
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil || len(report.Clusters) != 1 {
		t.Fatalf("want a report on one cluster (%v), got %v", err, result)
	}
	report.Clusters[0].printed = result
	return report.Clusters[0]
}

// findings returns those of a rule.
func (o outcome) findings(rule v1alpha1.Rule) (all []v1alpha1.Finding) {
	for _, crd := range o.CRDs {
		all = append(all, crd.Findings...)
	}
	return slices.DeleteFunc(all, func(f v1alpha1.Finding) bool { return f.Rule != rule })
}

// finding returns the first of a rule, and requires its message to have these parts.
func (o outcome) finding(t *testing.T, rule v1alpha1.Rule, parts ...string) v1alpha1.Finding {
	t.Helper()
	for _, f := range o.findings(rule) {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(f.Message, part) }) {
			return f
		}
	}
	t.Fatalf("want a finding %s that says %q, got %v", rule, parts, o.printed)
	return v1alpha1.Finding{}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
