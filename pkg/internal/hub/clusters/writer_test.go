package clusters

import (
	"regexp"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/rollout"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// signedBy returns one duty, as a new process of the hub in that namespace has it.
func signedBy(t *testing.T, server *harness.Server, namespace string, set rollout.Set) duty {
	duties := dutiesOf(&v1alpha1.ManagedCluster{}, []rollout.Set{set}, fleet.Report{}, load)
	(&Writer{Live: server.Client, Client: server.Client, Namespace: namespace}).sign(t.Context(), duties)
	return duties[0]
}

func TestAllProcessesOfAHubHaveOneNameAndARebuiltHubAnother(t *testing.T) {
	server, set := harness.Shared(t, 0), viewOf(t, "a", "Widget")
	names := make([]string, 8)
	var together sync.WaitGroup
	for i := range names {
		together.Go(func() { names[i] = signedBy(t, server, "default", set).Writer })
	}
	together.Wait()
	restarted := signedBy(t, server, "default", set).Writer
	if !regexp.MustCompile(`^default@[0-9a-f]{8}$`).MatchString(restarted) {
		t.Fatalf("the name is %q", restarted)
	}
	for _, name := range names {
		if name != restarted {
			t.Errorf("one hub is both %q and %q", name, restarted)
		}
	}

	if err := server.Client.Delete(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: writerConfigMap}}); err != nil {
		t.Fatal(err)
	}
	if rebuilt := signedBy(t, server, "default", set).Writer; rebuilt == restarted || rebuilt == "" {
		t.Errorf("the rebuilt hub is %q, and the first was %q", rebuilt, restarted)
	}
}

func TestAHubThatHasNoNameWritesNothingAndSaysWhy(t *testing.T) {
	d := signedBy(t, harness.Shared(t, 0), "missing", viewOf(t, "a", "Widget"))
	entry, _ := setEntry(d, nil, false, fleet.Report{Connection: up})
	if d.workable() || entry.State != v1alpha1.StateFailed || !strings.Contains(entry.Message, "missing/"+writerConfigMap) {
		t.Errorf("workable: %t, entry: %+v", d.workable(), entry)
	}
}
