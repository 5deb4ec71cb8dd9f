package ui_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

const noticeWithin = 30 * time.Second

// turnsStale requires the page to say, soon enough, that its state dates from shortly before a fault.
func (p page) turnsStale(fault time.Time, cause string) {
	p.t.Helper()
	p.sees("#banner", cause, "This is the state of")
	if took := time.Since(fault); took > noticeWithin {
		p.t.Errorf("that took %v", took)
	}
	asOf, err := time.Parse(time.RFC3339, evaluate[string](p, `document.querySelector(%q).dateTime`, "#age time"))
	must(p.t, err)
	if off := asOf.Sub(fault); off > 3*time.Second || off < -10*time.Second {
		p.t.Errorf("the state is dated %v, but the fault began at %v", asOf, fault)
	}
	p.sees(".lost "+cell("east", "toys"), "Synced")
	if link := p.texts("#link")[0]; link == "Live" {
		p.t.Errorf("the page calls itself %s", link)
	}
}

func (p page) isLiveAndSynced() {
	p.t.Helper()
	p.sees("#link", "Live")
	p.sees(cell("east", "toys"), "Synced")
}

func (f *fleet) testFrozenServer(_ *testing.T, p page) {
	p.isLiveAndSynced()
	hold, _, release := harness.Hold(harness.Any)
	defer release()
	fault := time.Now()
	f.userLink.Intercept(hold)
	p.turnsStale(fault, "does not answer")
	p.reload()
	p.turnsStale(fault, "does not answer")
}

func (f *fleet) testFrozenUI(t *testing.T, p page) {
	p.isLiveAndSynced()
	fault := time.Now()
	must(t, f.ui.cmd.Process.Signal(syscall.SIGSTOP))
	defer func() { must(t, f.ui.cmd.Process.Signal(syscall.SIGCONT)) }()
	p.turnsStale(fault, "Cannot reach crdfleet ui")
}

func (f *fleet) testOutage(t *testing.T, p page) {
	p.isLiveAndSynced()
	fault := time.Now()
	// Each proxy is now a balancer with no server behind it.
	for _, link := range []*harness.Proxy{f.hubLink, f.userLink, f.toEast} {
		link.Intercept(harness.Drop(harness.Any))
		link.Cut()
	}
	defer f.toEast.Intercept(nil)
	p.turnsStale(fault, "Cannot reach the hub's API server")
	harness.Eventually(t, func() error {
		if !strings.Contains(f.hub.Log(), "Cannot renew the Lease") {
			return errors.New("the hub has not noticed the outage")
		}
		return nil
	})

	f.userLink.Intercept(nil)
	f.hubLink.Intercept(nil)
	p.sees("#link", "Live")
	if shown := p.texts(cell("east", "toys"))[0]; !strings.Contains(shown, "Unknown") {
		t.Errorf("the page is live, and shows the dead member as %q", shown)
	}
}

func (f *fleet) testDeadHub(t *testing.T, p page) {
	p.isLiveAndSynced()
	type hubStatus struct {
		State      string
		AsOf       time.Time
		AgeSeconds int
	}
	status := func(kubeconfig string) (string, hubStatus) {
		var report struct{ Hub hubStatus }
		must(t, json.Unmarshal([]byte(harness.Run(t, "status", "-o", "json", "--kubeconfig", kubeconfig).Stdout), &report))
		return harness.Run(t, "status", "--kubeconfig", kubeconfig).Stdout, report.Hub
	}
	if text, hub := status(f.kubeconfig); hub != (hubStatus{State: "Running"}) || strings.Contains(text, "hub is running") {
		t.Errorf("with a hub, got %+v and:\n%s", hub, text)
	}
	watch := startWatch(t, f.kubeconfig)

	f.hub.Kill()
	fault := time.Now()
	p.turnsStale(fault, "No hub is running")
	p.reload()
	p.turnsStale(fault, "No hub is running")
	text, hub := status(f.kubeconfig)
	if !strings.HasPrefix(text, "No hub is running") || !strings.Contains(text, "s old, from") || hub.State != "Stopped" || hub.AgeSeconds < 12 || hub.AsOf.Sub(fault).Abs() > 10*time.Second {
		t.Errorf("after a kill at %v, got %+v and:\n%s", fault, hub, text)
	}
	harness.Eventually(t, func() error {
		if frames := watch(); strings.Count(frames, "No hub is running") != 1 {
			return fmt.Errorf("want --watch to say it once, got:\n%s", frames)
		}
		return nil
	})

	blind := f.home.NewUser(t, harness.Rule(v1alpha1.GroupVersion.Group, "*", "list", "watch"))
	if text, hub := status(harness.TempFile(t, "blind", blind.Kubeconfig())); hub.State != "Unknown" || !strings.Contains(text, "may not list Leases") {
		t.Errorf("with no right to Leases, got %+v and:\n%s", hub, text)
	}
	other := p.tab(serve(t, blind.Access, 0).entry)
	other.sees("#banner", "Whether a hub is running is unknown")
	other.sees(".lost "+cell("east", "toys"), "Synced")
}

func (f *fleet) testRevoked(t *testing.T, p page) {
	p.toFront()
	account := f.user.Name[strings.LastIndex(f.user.Name, ":")+1:]
	must(t, f.home.Client.Delete(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: account}}))
	p.sees("#banner", "refused your credentials")
}

// startWatch runs status --watch, and returns a function that reads all it has printed.
func startWatch(t *testing.T, kubeconfig string) func() string {
	t.Helper()
	out, err := os.Create(filepath.Join(t.TempDir(), "frames"))
	must(t, err)
	cmd := exec.CommandContext(t.Context(), harness.Binary(t), "status", "--watch", "--kubeconfig", kubeconfig)
	cmd.Stdout = out
	must(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Wait(), out.Close() })
	return func() string {
		frames, err := os.ReadFile(out.Name())
		must(t, err)
		return string(frames)
	}
}
