package e2e

import (
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/gitserver"
	"github.com/crdfleet/crdfleet/test/harness"
)

// A set is a CRDSet and the repository that it follows.
type set struct {
	*fleet
	name string
	git  *gitserver.Server
	// head is the origin of the newest revision: for Git, a commit.
	head string
}

// newSet creates a set that selects the fleet's members.
func (f *fleet) newSet(name string, spec v1alpha1.CRDSetSpec) *set {
	f.t.Helper()
	s := &set{fleet: f, name: name}
	object := s.object()
	object.Spec = spec
	object.Spec.ClusterSelector.MatchLabels = map[string]string{"fleet": f.name}
	f.create(object)
	return s
}

// publish commits crds to a new repository, and creates a set that follows it.
func (f *fleet) publish(crds ...*apiextensionsv1.CustomResourceDefinition) *set {
	f.t.Helper()
	return f.publishFiles(v1alpha1.ModeEnforce, files(crds...))
}

func (f *fleet) publishFiles(mode v1alpha1.Mode, tree map[string][]byte) *set {
	f.t.Helper()
	git, head := newRepository(f.t, gitserver.Options{}, tree)
	s := f.newSet(harness.Name(f.t), v1alpha1.CRDSetSpec{
		Source: v1alpha1.Source{Interval: everySecond(), Git: &v1alpha1.GitSource{URL: git.URL, Ref: "main", Path: "crds"}},
		Mode:   mode,
	})
	s.git, s.head = git, head
	return s
}

// publishWith is publish for a set with more in its spec, given as JSON members.
// The set only observes until it has them.
func (f *fleet) publishWith(spec string, crds ...*apiextensionsv1.CustomResourceDefinition) *set {
	f.t.Helper()
	s := f.publishFiles(v1alpha1.ModeObserve, files(crds...))
	f.patch(s.object(), `{"spec":{"mode":"Enforce",`+spec+`}}`)
	return s
}

// newRepository serves a repository with one commit, for as long as the test lasts.
func newRepository(t *testing.T, opts gitserver.Options, tree map[string][]byte) (server *gitserver.Server, head string) {
	t.Helper()
	server, err := gitserver.New(opts)
	must(t, err)
	t.Cleanup(server.Close)
	head, err = server.Commit("Add the CRDs", tree)
	must(t, err)
	return server, head
}

func everySecond() *metav1.Duration { return &metav1.Duration{Duration: time.Second} }

func files(crds ...*apiextensionsv1.CustomResourceDefinition) map[string][]byte {
	return map[string][]byte{"crds/all.yaml": harness.YAML(crds...)}
}

func (s *set) commit(message string, tree map[string][]byte) {
	s.t.Helper()
	var err error
	s.head, err = s.git.Commit(message, tree)
	must(s.t, err)
}

// object names the CRDSet.
func (s *set) object() *v1alpha1.CRDSet {
	return &v1alpha1.CRDSet{ObjectMeta: metav1.ObjectMeta{Name: s.name}}
}
