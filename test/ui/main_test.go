// Package ui_test runs "crdfleet ui" against real API servers, and looks at it
// in headless Chromium.
//
// The first server has a running hub. The second is that hub's member, and also
// stands for a hub's cluster in which one test at a time writes the statuses.
package ui_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func merge(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }

var installed sync.Map

// hubCluster returns a shared server that has the hub's CRDs.
func hubCluster(t *testing.T, index int) *harness.Server {
	t.Helper()
	server := harness.Shared(t, index)
	if _, done := installed.LoadOrStore(index, true); !done {
		if result := harness.Run(t, "install", "--crds-only", "--kubeconfig", server.KubeconfigFile); result.ExitCode != 0 {
			t.Fatalf("install: %v", result)
		}
		harness.Eventually(t, func() error { return server.Client.List(t.Context(), &v1alpha1.CRDSetList{}) })
		harness.Eventually(t, func() error { return server.Client.List(t.Context(), &v1alpha1.ManagedClusterList{}) })
	}
	return server
}

// process is a running "crdfleet ui".
type process struct {
	cmd *exec.Cmd
	// entry is the address that it printed, and url the root of that.
	entry, url string
	port       int
	// key is set by enter.
	key string
}

func serve(t *testing.T, access harness.Access, port int) *process {
	t.Helper()
	return serveFile(t, harness.TempFile(t, "kubeconfig", access.Kubeconfig()), port)
}

func serveFile(t *testing.T, kubeconfig string, port int) *process {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), harness.Binary(t), "ui", "--kubeconfig", kubeconfig, "--port", strconv.Itoa(port))
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })

	line, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	address := regexp.MustCompile(`(http://127\.0\.0\.1:(\d+))\S*`).FindStringSubmatch(line)
	if address == nil {
		t.Fatalf("want an address on loopback, got %q", line)
	}
	port, err = strconv.Atoi(address[2])
	must(t, err)
	return &process{cmd: cmd, entry: address[0], url: address[1], port: port}
}

// get asks as a browser with these cookies would, and follows no redirect.
func get(t *testing.T, url string, cookies ...*http.Cookie) (status int, set []*http.Cookie) {
	t.Helper()
	response, err := http.DefaultTransport.RoundTrip(newRequest(t, http.MethodGet, url, cookies...))
	must(t, err)
	must(t, response.Body.Close())
	return response.StatusCode, response.Cookies()
}

func newRequest(t *testing.T, method, url string, cookies ...*http.Cookie) *http.Request {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, http.NoBody)
	must(t, err)
	for _, cookie := range cookies {
		request.AddCookie(cookie)
	}
	return request
}

// enter opens the printed address, and returns the cookie that it gives.
func (p *process) enter(t *testing.T) *http.Cookie {
	t.Helper()
	response, err := http.DefaultTransport.RoundTrip(newRequest(t, http.MethodGet, p.entry))
	must(t, err)
	must(t, response.Body.Close())
	cookies := response.Cookies()
	if response.StatusCode != http.StatusSeeOther || len(cookies) != 1 {
		t.Fatalf("want a redirect and a cookie, got %s and %v", response.Status, cookies)
	}
	p.key = strings.TrimPrefix(response.Header.Get("Location"), "/#key=")
	return cookies[0]
}

// ask requests a path as the page does.
func (p *process) ask(t *testing.T, path string, cookie *http.Cookie) (status int, body string) {
	t.Helper()
	request := newRequest(t, http.MethodGet, p.url+path, cookie)
	request.Header.Set("Crdfleet-Key", p.key)
	response, err := http.DefaultTransport.RoundTrip(request)
	must(t, err)
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(content)
}

// interrupt requires a clean exit.
func (p *process) interrupt(t *testing.T) {
	t.Helper()
	must(t, p.cmd.Process.Signal(os.Interrupt))
	must(t, p.cmd.Wait())
}

// A stage is a hub's cluster with a hub's Lease but no hub, so statuses stay as a test writes them.
type stage struct {
	*harness.Server
	t *testing.T
}

const (
	oldDigest = "sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
	newDigest = "sha256:bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
)

func newStage(t *testing.T) stage {
	t.Helper()
	server := hubCluster(t, 1)
	must(t, client.IgnoreAlreadyExists(server.Client.Create(t.Context(), &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "crdfleet"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("stage"), LeaseDurationSeconds: new(int32(3600))},
	})))
	t.Cleanup(func() {
		must(t, server.Client.DeleteAllOf(context.Background(), &v1alpha1.CRDSet{}))
		must(t, server.Client.DeleteAllOf(context.Background(), &v1alpha1.ManagedCluster{}))
	})
	return stage{Server: server, t: t}
}

func newSet(name string) *v1alpha1.CRDSet {
	return &v1alpha1.CRDSet{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.CRDSetSpec{Source: v1alpha1.Source{ConfigMap: &v1alpha1.LocalReference{Name: name}}},
	}
}

// set creates a set at newDigest that selects every cluster.
func (s stage) set(name string, status v1alpha1.CRDSetStatus) *v1alpha1.CRDSet {
	s.t.Helper()
	set := newSet(name)
	must(s.t, s.Client.Create(s.t.Context(), set))
	status.ObservedGeneration, status.Revision = 1, &v1alpha1.Revision{Digest: newDigest}
	set.Status = status
	must(s.t, s.Client.Status().Update(s.t.Context(), set))
	return set
}

func newCluster(name string, labels map[string]string) *v1alpha1.ManagedCluster {
	return &v1alpha1.ManagedCluster{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Spec:       v1alpha1.ManagedClusterSpec{SecretRef: v1alpha1.KubeconfigReference{Name: name}},
	}
}

// cluster creates a connected cluster.
func (s stage) cluster(name string, labels map[string]string, entries ...v1alpha1.SetStatus) *v1alpha1.ManagedCluster {
	s.t.Helper()
	cluster := newCluster(name, labels)
	must(s.t, s.Client.Create(s.t.Context(), cluster))
	cluster.Status = v1alpha1.ManagedClusterStatus{ObservedGeneration: 1, Sets: entries, Conditions: []metav1.Condition{{
		Type: v1alpha1.ConditionConnected, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonConnected, LastTransitionTime: metav1.Now(),
	}}}
	must(s.t, s.Client.Status().Update(s.t.Context(), cluster))
	return cluster
}

// entry is current for a set that stage.set made.
func entry(set string, state v1alpha1.State, attention ...v1alpha1.CRDStatus) v1alpha1.SetStatus {
	return v1alpha1.SetStatus{Name: set, ObservedGeneration: 1, Revision: newDigest, State: state, Attention: attention}
}
