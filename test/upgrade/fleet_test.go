package upgrade

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/gitserver"
	"github.com/crdfleet/crdfleet/test/harness"
)

const namespace = "crdfleet-system"

// A fleet is a hub's cluster, and the binary that its users have at the moment.
type fleet struct {
	t      *testing.T
	home   *harness.Server
	group  string
	binary string
}

func (f *fleet) crdfleet(args ...string) {
	f.t.Helper()
	run(f.t, f.binary, 0, append(args, "--kubeconfig", f.home.KubeconfigFile)...)
}

// startHub installs the binary's chart, and runs the hub as its pod would.
func (f *fleet) startHub() *harness.Hub {
	f.t.Helper()
	f.crdfleet("install", "--image", "crdfleet:test", "--set", "extraArgs={--migration-settle=1s,--probe-interval=1s}")
	eventually(f.t,
		func() error { return f.home.Client.List(f.t.Context(), &v1alpha1.CRDSetList{}) },
		func() error { return f.home.Client.List(f.t.Context(), &v1alpha1.ManagedClusterList{}) })
	deployment := &appsv1.Deployment{}
	must(f.t, f.home.Client.Get(f.t.Context(), client.ObjectKey{Namespace: namespace, Name: "crdfleet-hub"}, deployment))
	pod, token := deployment.Spec.Template.Spec, &authenticationv1.TokenRequest{}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pod.ServiceAccountName}}
	must(f.t, f.home.Client.SubResource("token").Create(f.t.Context(), account, token))
	return harness.NewHubOf(f.t, f.binary, f.home.WithToken(token.Status.Token), pod.Containers[0].Args[1:]...)
}

// A member is reached through a proxy, with the rights that join gave the hub.
type member struct {
	*harness.Server
	name  string
	proxy *harness.Proxy
}

func (f *fleet) join(name string, server *harness.Server) member {
	f.t.Helper()
	m := member{Server: server, name: name, proxy: harness.NewProxy(f.t, server.NewUser(f.t, harness.Everything).Access)}
	kubeconfig := harness.TempFile(f.t, "kubeconfig", harness.Kubeconfig(map[string]harness.Access{"hub": f.home.Access, name: m.proxy.Access}))
	run(f.t, f.binary, 0, "join", name, "--kubeconfig", kubeconfig, "--context", "hub", "--member-context", name, "--label", "ring="+name, "--groups", f.group)
	return m
}

// swallow keeps writes to these paths from the member, unanswered until their
// client is gone. The check holds once there has been one to each path.
func (m member) swallow(suffixes ...string) check {
	arrived := make([]atomic.Bool, len(suffixes))
	m.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		i := slices.IndexFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(r.URL.Path, suffix) })
		if i < 0 || !harness.IsWrite(r) {
			next.ServeHTTP(w, r)
			return
		}
		harness.Body(r) // Until it is read, the server does not notice that the client has gone.
		arrived[i].Store(true)
		<-r.Context().Done()
	})
	return func() error {
		for i, suffix := range suffixes {
			if !arrived[i].Load() {
				return fmt.Errorf("%s has had no write to %s", m.name, suffix)
			}
		}
		return nil
	}
}

// A set is a CRDSet for every member, and the repository that it follows.
type set struct {
	*fleet
	name string
	git  *gitserver.Server
	head string
}

// publish creates the set from text, which holds only fields that the release knows.
func (f *fleet) publish(name string, crds ...definition) *set {
	f.t.Helper()
	git, err := gitserver.New(gitserver.Options{})
	must(f.t, err)
	f.t.Cleanup(git.Close)
	s := &set{fleet: f, name: name, git: git}
	s.commit(crds...)
	object := &unstructured.Unstructured{}
	must(f.t, yaml.Unmarshal(fmt.Appendf(nil, `{apiVersion: crdfleet.io/v1alpha1, kind: CRDSet, metadata: {name: %s},
  spec: {clusterSelector: {}, source: {interval: 1s, git: {url: %q, ref: main}}}}`, name, git.URL), &object.Object))
	must(f.t, f.home.Client.Create(f.t.Context(), object))
	return s
}

func (s *set) commit(crds ...definition) {
	s.t.Helper()
	var err error
	s.head, err = s.git.Commit("Release", map[string][]byte{"crds.yaml": harness.YAML(crds...)})
	must(s.t, err)
}

// edit merges YAML into the set's spec.
func (s *set) edit(spec string) {
	s.t.Helper()
	patch, err := yaml.YAMLToJSON([]byte("spec: " + spec))
	must(s.t, err)
	must(s.t, s.home.Client.Patch(s.t.Context(), s.read(), client.RawPatch(types.MergePatchType, patch)))
}

func (s *set) read() *v1alpha1.CRDSet {
	s.t.Helper()
	object := &v1alpha1.CRDSet{}
	must(s.t, s.home.Client.Get(s.t.Context(), client.ObjectKey{Name: s.name}, object))
	return object
}

// is holds while the set is at its newest commit, and Ready has this reason.
func (s *set) is(reason string) check {
	return func() error {
		object := s.read()
		status := object.Status
		ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
		if ready == nil || ready.Reason != reason || status.ObservedGeneration != object.Generation || status.Revision == nil || status.Revision.Origin != s.head {
			return fmt.Errorf("set %s: want %s at %s, have %+v at %+v", s.name, reason, s.head, ready, status.Revision)
		}
		return nil
	}
}

func (s *set) synced() check { return s.is(string(v1alpha1.StateSynced)) }

// history lists the set's revisions by number and digest.
func (s *set) history() (revisions []string) {
	for _, entry := range s.read().Status.History {
		revisions = append(revisions, fmt.Sprint(entry.Number, " ", entry.Digest))
	}
	return revisions
}

// blocker waits for a member to be blocked, and returns the finding's ID.
func (s *set) blocker(m member) (id string) {
	s.t.Helper()
	eventually(s.t, func() error {
		cluster := &v1alpha1.ManagedCluster{}
		must(s.t, s.home.Client.Get(s.t.Context(), client.ObjectKey{Name: m.name}, cluster))
		entry := cluster.Status.Set(s.name)
		if entry == nil || entry.State != v1alpha1.StateBlocked {
			return fmt.Errorf("set %s is not blocked on %s: %+v", s.name, m.name, entry)
		}
		id = entry.Attention[0].Findings[0].ID
		return nil
	})
	return id
}
