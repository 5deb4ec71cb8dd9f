package chaos

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/gitserver"
	"github.com/crdfleet/crdfleet/test/harness"
)

const (
	namespace = "crdfleet-system"
	settle    = 2 * time.Second
	// firstObjects is how many objects each member has before the first fault.
	firstObjects = 20
)

// A fleet is a hub with one set and two members, the first of which is also the
// hub's own cluster, and the second of which has an agent. All requests of the hub and
// of the agent go through proxies.
type fleet struct {
	t           *testing.T
	name, group string
	home        *harness.Server
	homeProxy   *harness.Proxy
	hub         *harness.Hub
	members     []*member
	agent       *harness.Agent
	// uplink is the agent's way to the hub.
	uplink *harness.Proxy
	cutOff atomic.Bool

	git     *gitserver.Server
	head    string
	release release
	heading atomic.Pointer[heading]
	// holding says that conversions are to wait in Hold.
	holding bool
}

type member struct {
	field, group string
	server       *harness.Server
	user         *harness.User
	proxy        *harness.Proxy
	// secret is nil for the member with the agent.
	secret  *corev1.Secret
	writer  *writer
	heading *atomic.Pointer[heading]
	// values are what its first objects have in field. Later ones are no different.
	values []string
}

// newFleet returns a fleet that is in sync at the first release, and has objects.
func newFleet(t *testing.T, seed uint64) *fleet {
	f := &fleet{t: t, name: harness.Name(t), group: harness.Group(t), home: harness.Shared(t, 0)}
	f.heading.Store(&heading{shape: firstRelease.shape})
	f.install()
	for i, field := range memberFields {
		m := &member{field: field, group: f.group, server: harness.Shared(t, i), heading: &f.heading}
		// Nothing on the second member is written in the new shape, so it needs no rule to go back.
		m.writer = newWriter(t, m, seed, uint64(i), [][]shape{{colour, tint}, {colour}}[i])
		// In Hold one worker watches its member's objects, and the other has to poll.
		f.join(m, [][]string{{"list", "patch", "watch"}, {"list", "patch"}}[(seed+uint64(i))%2])
	}
	f.publish()
	f.homeProxy = harness.NewProxy(t, f.home.Access)
	f.startHub()
	f.startAgent()
	harness.Eventually(t, f.verdicts)
	for _, m := range f.members {
		for range firstObjects {
			harness.Eventually(t, func() error { return m.writer.write(t.Context()) })
		}
		m.values = slices.Clone(m.writer.names)
	}
	return f
}

func (f *fleet) install() {
	if result := harness.Run(f.t, "install", "--crds-only", "--kubeconfig", f.home.KubeconfigFile); result.ExitCode != 0 {
		f.t.Fatalf("install: %v", result)
	}
	must(f.t, client.IgnoreAlreadyExists(f.home.Client.Create(f.t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})))
	harness.Eventually(f.t, func() error { return f.home.Client.List(f.t.Context(), &v1alpha1.CRDSetList{}) })
	harness.Eventually(f.t, func() error { return f.home.Client.List(f.t.Context(), &v1alpha1.ManagedClusterList{}) })
	f.t.Cleanup(func() { must(f.t, f.home.Client.DeleteAllOf(context.Background(), &v1alpha1.ManagedCluster{})) })
}

func (f *fleet) join(m *member, verbs []string) {
	m.user = m.server.NewUser(f.t, harness.ManageCRDs, harness.Rule(f.group, "*", verbs...))
	m.proxy = harness.NewProxy(f.t, m.user.Access)
	f.members = append(f.members, m)
	if len(f.members)-1 == withAgent {
		f.joinAgent(m)
		return
	}
	m.secret = &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: m.field, Labels: map[string]string{v1alpha1.LabelCluster: "true", "fleet": f.name}},
		Data:       map[string][]byte{"kubeconfig": m.proxy.Kubeconfig()},
	}
	f.create(m.secret)
}

func (f *fleet) publish() {
	var err error
	f.git, err = gitserver.New(gitserver.Options{})
	must(f.t, err)
	f.t.Cleanup(f.git.Close)
	f.commit(firstRelease)
	f.create(&v1alpha1.CRDSet{
		ObjectMeta: metav1.ObjectMeta{Name: f.name},
		Spec: v1alpha1.CRDSetSpec{
			Source: v1alpha1.Source{
				Interval: &metav1.Duration{Duration: time.Second},
				Git:      &v1alpha1.GitSource{URL: f.git.URL, Ref: "main", Path: "crds"},
			},
			ClusterSelector: metav1.LabelSelector{MatchLabels: map[string]string{"fleet": f.name}},
			Mode:            v1alpha1.ModeEnforce,
		},
	})
}

// create makes an object in the hub's cluster, for as long as the test lasts.
func (f *fleet) create(object client.Object) {
	must(f.t, f.home.Client.Create(f.t.Context(), object))
	f.t.Cleanup(func() {
		// The hub has ended by now, and cannot remove its finalizer.
		ctx := context.Background()
		must(f.t, f.home.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))
		must(f.t, f.home.Client.Delete(ctx, object))
	})
}

func (f *fleet) commit(r release) {
	if last := f.heading.Load(); last.shape != r.shape {
		f.heading.Store(&heading{r.shape, last.turns + 1})
	}
	head, err := f.git.Commit(fmt.Sprintf("Release %+v", r), r.files(f.group))
	must(f.t, err)
	f.head, f.release = head, r
}

func (f *fleet) startHub() {
	f.hub = harness.NewHub(f.t, f.homeProxy.Access, "--probe-interval=1s", "--migration-settle="+settle.String())
}

func (f *fleet) startWriters() (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	var writers sync.WaitGroup
	for _, m := range f.members {
		writers.Go(func() { m.writer.run(ctx) })
	}
	stop = func() {
		cancel()
		writers.Wait()
	}
	f.t.Cleanup(stop)
	return stop
}

// goroutineSlack allows for one idle HTTP connection more, with its reader and its writer.
const goroutineSlack = 2

func (f *fleet) goroutines() int {
	samples := f.hub.Metrics(f.t).Named("go_goroutines")
	if len(samples) == 0 {
		f.t.Fatal("the hub does not export go_goroutines")
	}
	return int(samples.Sum())
}

// fewestGoroutines samples for long enough to see the hub between its polls and probes.
func (f *fleet) fewestGoroutines() int {
	fewest := f.goroutines()
	for range 5 {
		time.Sleep(100 * time.Millisecond)
		fewest = min(fewest, f.goroutines())
	}
	return fewest
}
