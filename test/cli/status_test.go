package cli_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// hubServer installs the hub's API on shared server 0; 1 never has it. No hub runs:
// the tests write the statuses that they want to see shown.
func hubServer(t *testing.T) *harness.Server {
	t.Helper()
	server := harness.Shared(t, 0)
	run(t, 0, "install", "--crds-only", "--kubeconfig", server.KubeconfigFile)
	return server
}

func condition(conditionType string, status metav1.ConditionStatus, reason, message string) []metav1.Condition {
	return []metav1.Condition{{Type: conditionType, Status: status, Reason: reason, Message: message, LastTransitionTime: metav1.Now()}}
}

func createSet(t *testing.T, server *harness.Server) *v1alpha1.CRDSet {
	t.Helper()
	set := &v1alpha1.CRDSet{
		ObjectMeta: metav1.ObjectMeta{Name: harness.Name(t)},
		Spec:       v1alpha1.CRDSetSpec{Source: v1alpha1.Source{ConfigMap: &v1alpha1.LocalReference{Name: "crds"}}},
	}
	check(t, server.Client.Create(t.Context(), set))
	return set
}

func reportSet(t *testing.T, server *harness.Server, set *v1alpha1.CRDSet, origin string) {
	t.Helper()
	set.Status = v1alpha1.CRDSetStatus{
		ObservedGeneration: set.Generation,
		Conditions:         condition(v1alpha1.ConditionReady, metav1.ConditionFalse, "Blocked", "one cluster is blocked"),
		Revision:           &v1alpha1.Revision{Digest: "sha256:0123456789abcdef", Origin: origin, ChangeCause: "clear\x1b[2J\nforged"},
		CRDs:               3,
		Clusters:           &v1alpha1.ClusterCounts{Total: 2, Synced: 1, Blocked: 1},
	}
	check(t, server.Client.Status().Update(t.Context(), set))
}

func reportCluster(t *testing.T, server *harness.Server, status v1alpha1.ManagedClusterStatus) string {
	t.Helper()
	cluster := &v1alpha1.ManagedCluster{
		ObjectMeta: metav1.ObjectMeta{Name: harness.Name(t)},
		Spec:       v1alpha1.ManagedClusterSpec{SecretRef: v1alpha1.KubeconfigReference{Name: "kubeconfig"}},
	}
	check(t, server.Client.Create(t.Context(), cluster))
	cluster.Status, cluster.Status.ObservedGeneration = status, cluster.Generation
	check(t, server.Client.Status().Update(t.Context(), cluster))
	return cluster.Name
}

// squeeze makes a table's rows independent of the widths of its columns.
func squeeze(text string) string { return regexp.MustCompile(` +`).ReplaceAllString(text, " ") }

func TestInstallIsRepeatableAndAcceptsTheExampleSets(t *testing.T) {
	server := hubServer(t)
	if set := server.GetCRD(t, "crdsets.crdfleet.io").Labels[v1alpha1.LabelSet]; set != "crdfleet" {
		t.Errorf("the hub's CRDs belong to the set %q", set)
	}
	wantOutline(t, run(t, 0, "install", "--crds-only", "-o", "json", "--kubeconfig", server.KubeconfigFile), "default Synced none none none")

	files, err := filepath.Glob(example(t, "crdsets/*.yaml"))
	if err != nil || len(files) == 0 {
		t.Fatalf("found no example sets: %v", err)
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		check(t, err)
		var set v1alpha1.CRDSet
		check(t, yaml.UnmarshalStrict(data, &set))
		check(t, server.Client.Create(t.Context(), &set, client.DryRunAll))
	}
}

func TestStatusExplainsWhatNeedsAttention(t *testing.T) {
	server := hubServer(t)
	set, unseen := createSet(t, server), createSet(t, server)
	reportSet(t, server, set, "main@abc")
	lost := reportCluster(t, server, v1alpha1.ManagedClusterStatus{
		Conditions: condition(v1alpha1.ConditionConnected, metav1.ConditionFalse, v1alpha1.ReasonUnreachable, "no answer"),
	})
	blocked := reportCluster(t, server, v1alpha1.ManagedClusterStatus{
		Conditions:        condition(v1alpha1.ConditionConnected, metav1.ConditionTrue, v1alpha1.ReasonConnected, ""),
		KubernetesVersion: "v1.34.3", SyncedSets: "0/1",
		Sets: []v1alpha1.SetStatus{{
			Name: set.Name, State: v1alpha1.StateBlocked, Message: "a CRD is taken", LastProgressTime: new(metav1.NewTime(time.Now().Add(-3 * time.Hour))),
			CRDs: v1alpha1.CRDCounts{Total: 3, Synced: 2},
			Attention: []v1alpha1.CRDStatus{{Name: "widgets.example.com", State: v1alpha1.StateBlocked, Findings: []v1alpha1.Finding{
				{ID: "3f9c", Rule: v1alpha1.RuleConflict, Severity: v1alpha1.SeverityBlocker, Message: "Helm owns it"},
				{ID: "71d0", Rule: v1alpha1.RuleDataLoss, Severity: v1alpha1.SeverityBlocker, Objects: 412, Examples: []string{"default/web"}, Message: "a field goes"},
			}}},
		}},
	})
	status := func(wantExit int, args ...string) harness.Result {
		return run(t, wantExit, append([]string{"status", "--kubeconfig", server.KubeconfigFile}, args...)...)
	}

	check(t, contains(squeeze(status(0).Stdout),
		set.Name+" Blocked 3 1/2 synced 0123456789ab main@abc\n",
		unseen.Name+" Unknown - - - -\n",
		blocked+" Connected v1.34.3 0/1 synced -\n",
		"blocker Conflict 3f9c: Helm owns it"))
	for _, want := range []string{
		`(?m)^cluster .*` + lost + `.*: Unreachable since \S+Z, \S+ ago \(no answer\)$`,
		`(?m)^` + set.Name + " on " + blocked + `: Blocked since \S+Z, 3h ago \(a CRD is taken\)$`,
	} {
		if got := status(0, "--full").Stdout; !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s is missing from:\n%s", want, got)
		}
	}

	one := status(0, set.Name).Stdout
	check(t, contains(squeeze(one), blocked+" Blocked 2/3 synced", "widgets.example.com", "blocker Conflict 3f9c: Helm owns it", "412 objects: default/web, …", `clear\x1b[2J\nforged`))
	if strings.Contains(one, lost) || strings.Contains(one, "\x1b") {
		t.Errorf("want the set's own clusters and no escape sequence, got %q", one)
	}

	output := decode[struct {
		Sets []struct {
			Name     string
			Clusters v1alpha1.ClusterCounts
		}
		Clusters []struct{ Name string }
	}](t, status(0, set.Name, "-o", "json").Stdout)
	if len(output.Sets) != 1 || output.Sets[0].Clusters.Blocked != 1 || len(output.Clusters) != 1 || output.Clusters[0].Name != blocked {
		t.Errorf("got %+v", output)
	}

	check(t, contains(status(1, "typo").Stderr, `no set "typo"`))
}

func TestStatusShowsHowFarAMigrationHasCome(t *testing.T) {
	t.Parallel()
	hub := hubServer(t)
	set := createSet(t, hub)
	reportCluster(t, hub, v1alpha1.ManagedClusterStatus{
		Conditions: condition(v1alpha1.ConditionConnected, metav1.ConditionTrue, v1alpha1.ReasonConnected, "connected"),
		Sets: []v1alpha1.SetStatus{{Name: set.Name, State: v1alpha1.StateMigrating, Attention: []v1alpha1.CRDStatus{
			{Name: "widgets.example.com", State: v1alpha1.StateMigrating, Migration: &v1alpha1.MigrationProgress{Done: 30, Total: 120}},
			{Name: "gadgets.example.com", State: v1alpha1.StateHeld, Message: "waiting for the conversion webhook"},
		}}},
	})

	check(t, contains(run(t, 0, "status", set.Name, "--kubeconfig", hub.KubeconfigFile).Stdout,
		"widgets.example.com Migrating", " █████░░░░░░░░░░░░░░░ 30/120 objects", "gadgets.example.com Held waiting for the conversion webhook"))
}

func TestStatusSaysWhenAClusterIsNoHub(t *testing.T) {
	t.Parallel()
	check(t, contains(run(t, 1, "status", "--watch", "--kubeconfig", harness.Shared(t, 1).KubeconfigFile).Stderr, "not a hub", "install --crds-only"))
}

func TestWatchFollowsChangesAcrossAnOutage(t *testing.T) {
	server := hubServer(t)
	t.Parallel()
	proxy := harness.NewProxy(t, server.Access)
	set := createSet(t, server)

	watch := start(t, kubeconfig(t, map[string]harness.Access{"hub": proxy.Access}), "status", set.Name, "--watch")
	watch.stdout.waitFor(t, set.Name)
	reportSet(t, server, set, "before-the-outage")
	watch.stdout.waitFor(t, "before-the-outage")

	proxy.Intercept(harness.Fail(harness.Any, http.StatusServiceUnavailable))
	proxy.Cut()
	watch.stderr.waitFor(t, "may be out of date")
	reportSet(t, server, set, "during-the-outage")
	proxy.Intercept(nil)
	watch.stdout.waitFor(t, "during-the-outage")
	watch.stderr.waitFor(t, "Reconnected")

	check(t, server.Client.Delete(t.Context(), set))
	watch.stdout.waitFor(t, "has been deleted")
	if exit := watch.stop(t, syscall.SIGTERM); exit != 0 {
		t.Errorf("exit status %d after SIGTERM: %s", exit, &watch.stderr)
	}
}
