package metrics

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
)

// defined returns each metric's labels, whether or not it has any series yet.
func defined() map[string]string {
	registry := prometheus.NewRegistry()
	New(registry, "")
	descs := make(chan *prometheus.Desc)
	go func() {
		defer close(descs)
		registry.Describe(descs)
	}()
	parts := regexp.MustCompile(`fqName: "(\w+)".*variableLabels: \{(.*?)\}`)
	metrics := map[string]string{}
	for desc := range descs {
		match := parts.FindStringSubmatch(desc.String())
		metrics[match[1]] = match[2]
	}
	return metrics
}

func findIn(t *testing.T, path, pattern string) [][]string {
	t.Helper()
	text, err := os.ReadFile("../../../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1)
}

func TestTheManualListsExactlyTheMetricsThatExist(t *testing.T) {
	listed := map[string]string{}
	for _, row := range findIn(t, "docs/operations.md", "(?m)^\\| `(crdfleet_\\w+)` \\|(.*?)\\|") {
		listed[row[1]] = strings.NewReplacer("`", "", " ", "").Replace(row[2])
	}
	if diff := cmp.Diff(defined(), listed); diff != "" {
		t.Errorf("metrics and their labels (-defined +listed):\n%s", diff)
	}
}

func TestAlertsAndRunbookNameOnlyMetricsThatExist(t *testing.T) {
	metrics := defined()
	for _, path := range []string{"deploy/chart/files/alerts.yaml", "docs/runbook.md"} {
		for _, name := range findIn(t, path, `crdfleet_\w+`) {
			if _, ok := metrics[name[0]]; !ok {
				t.Errorf("%s names %s, which does not exist", path, name[0])
			}
		}
	}
}
