// Package migration_test retires API versions with the built binary, and judges
// the outcome by what etcd holds.
package migration_test

import (
	"encoding/json"
	"flag"
	"log"
	"slices"
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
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

// outcome is what plan or apply says about one cluster.
type outcome struct {
	State v1alpha1.State
	CRDs  []struct {
		Findings []v1alpha1.Finding
		Steps    []string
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

func (o outcome) findings() (all []v1alpha1.Finding) {
	for _, crd := range o.CRDs {
		all = append(all, crd.Findings...)
	}
	return all
}

func (o outcome) blockers() []v1alpha1.Finding {
	return slices.DeleteFunc(o.findings(), func(f v1alpha1.Finding) bool { return f.Severity != v1alpha1.SeverityBlocker })
}

// blocker returns the blocker of a rule, at path unless that is "".
func (o outcome) blocker(t *testing.T, rule v1alpha1.Rule, path string) v1alpha1.Finding {
	t.Helper()
	all := o.blockers()
	i := slices.IndexFunc(all, func(f v1alpha1.Finding) bool { return f.Rule == rule && (path == "" || f.Path == path) })
	if i < 0 {
		t.Fatalf("want the blocker %s %s, got %v", rule, path, o.printed)
	}
	return all[i]
}

func (o outcome) mentions(t *testing.T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(o.printed.Stdout, part) {
			t.Errorf("%q is missing from %v", part, o.printed)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
