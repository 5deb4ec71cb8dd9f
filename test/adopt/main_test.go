// Package adopt_test hands CRDs over with the built binary, and then lets their old
// owners do their worst. No admission guard is installed.
package adopt_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// scene is one CRD on a shared server. Its set, its release and their namespace have one name.
type scene struct {
	t      *testing.T
	server *harness.Server
	name   string
	// crd is what the source has.
	crd    *apiextensionsv1.CustomResourceDefinition
	object *unstructured.Unstructured
	// helmEnv is added to Helm's environment.
	helmEnv []string
}

func newScene(t *testing.T) *scene {
	t.Helper()
	return &scene{t: t, server: harness.Shared(t, 0), name: harness.Name(t), crd: harness.CRD(harness.Group(t), "Widget", harness.WithField("finish", "string"))}
}

func (s *scene) live() *apiextensionsv1.CustomResourceDefinition {
	return s.server.GetCRD(s.t, s.crd.Name)
}

// populate creates the object that has to survive.
func (s *scene) populate() {
	s.t.Helper()
	s.server.WaitEstablished(s.t, s.crd.Name)
	s.object = s.server.CreateObject(s.t, s.crd, "precious", "{size: 1}")
}

// run runs a command for the scene's set and source, as an administrator unless the flags say otherwise.
func (s *scene) run(wantExit int, command string, flags ...string) harness.Result {
	s.t.Helper()
	source := harness.TempFile(s.t, "crds.yaml", harness.YAML(s.crd))
	result := harness.Run(s.t, slices.Concat([]string{command, "-f", source, "--set", s.name, "--kubeconfig", s.server.KubeconfigFile}, flags)...)
	if result.ExitCode != wantExit || strings.Contains(result.String(), secretValue) {
		s.t.Fatalf("%s %v: want exit status %d and no value of the release, got %v", command, flags, wantExit, result)
	}
	return result
}

// as returns the flag for a kubeconfig of these contexts.
func (s *scene) as(contexts map[string]harness.Access) string {
	return "--kubeconfig=" + harness.TempFile(s.t, "kubeconfig", harness.Kubeconfig(contexts))
}

type adoptedCRD struct {
	State   string
	Changes []string
}

// adopt requires success on one cluster.
func (s *scene) adopt(flags ...string) adoptedCRD {
	s.t.Helper()
	var report struct{ Clusters []struct{ CRDs []adoptedCRD } }
	must(s.t, json.Unmarshal([]byte(s.run(0, "adopt", append(flags, "-o", "json")...).Stdout), &report))
	return report.Clusters[0].CRDs[0]
}

// apply requires that the set takes the CRD with its default policy, and without a word of other owners.
func (s *scene) apply() {
	s.t.Helper()
	if result := s.run(0, "apply"); strings.Contains(result.String(), string(v1alpha1.RuleConflict)) {
		s.t.Fatalf("want no Conflict, got %v", result)
	}
}

func (s *scene) wantIntact() {
	s.t.Helper()
	if live := s.live(); live.DeletionTimestamp != nil || live.Labels[v1alpha1.LabelSet] != s.name {
		s.t.Fatalf("want the CRD kept, and in set %s; have %+v", s.name, live.ObjectMeta)
	}
	now := s.object.DeepCopy()
	must(s.t, s.server.Client.Get(s.t.Context(), client.ObjectKeyFromObject(now), now))
	wantEqual(s.t, "the object", s.object, now)
}

func wantEqual[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s differs (-want +got):\n%s", what, diff)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
