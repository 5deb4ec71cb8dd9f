package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestMembersFollowGatewayAPIWhileAnotherNeverAnswers(t *testing.T) {
	t.Parallel()
	older, newer := release(t, "gateway-api/v1.2.1"), release(t, "gateway-api/v1.6.1")
	f := newFleet(t, sharedHub(t))
	f.register(harness.Dead(t).Kubeconfig())
	f.group = "gateway.networking.k8s.io"
	members := []*member{f.joinReader(east), f.joinReader(west)}

	serve := func(s *set, version string, tree map[string][]byte) {
		t.Helper()
		f.eventually(s.at(s.head), s.counts(v1alpha1.ClusterCounts{Total: 3, Established: 2, Synced: 2, Unknown: 1}), s.notReady())
		for _, m := range members {
			var crds apiextensionsv1.CustomResourceDefinitionList
			must(t, m.server.Client.List(t.Context(), &crds, client.MatchingLabels{v1alpha1.LabelSet: s.name}))
			if len(crds.Items) != len(tree) {
				t.Errorf("%s has %d CRDs of %s, want %d", m.name, len(crds.Items), version, len(tree))
			}
			for _, crd := range crds.Items {
				if got := crd.Annotations["gateway.networking.k8s.io/bundle-version"]; got != version {
					t.Errorf("%s has %s at %s, want %s", m.name, crd.Name, got, version)
				}
			}
		}
	}
	s := f.publishFiles(v1alpha1.ModeEnforce, older)
	serve(s, "v1.2.1", older)
	s.commit("Upgrade to v1.6.1", newer)
	serve(s, "v1.6.1", newer)
}

// release reads a folder of the corpus that has one CRD in each file.
func release(t *testing.T, folder string) map[string][]byte {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(harness.Corpus(t, folder), "*.yaml"))
	must(t, err)
	tree := map[string][]byte{}
	for _, path := range paths {
		tree["crds/"+filepath.Base(path)], err = os.ReadFile(path)
		must(t, err)
	}
	return tree
}

func TestMembersFollowCommitsWhileAnotherNeverAnswers(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	dead := f.register(harness.Dead(t).Kubeconfig())
	members := []*member{f.join(east), f.join(west)}
	gadget := harness.CRD(f.group, "Gadget")
	twoOfThree := v1alpha1.ClusterCounts{Total: 3, Established: 2, Synced: 2, Unknown: 1}

	s := f.publish(f.widget(), gadget)
	f.eventually(s.at(s.head), s.counts(twoOfThree), s.notReady())
	for _, m := range members {
		f.now(m.has(f.widget()), m.has(gadget), m.controlledBy(s, gadget))
	}

	committed := time.Now()
	widget, gizmo := f.widget(withShape), harness.CRD(f.group, "Gizmo")
	s.commit("Give widgets a shape", files(widget, gadget, gizmo))
	f.eventually(s.at(s.head), s.counts(twoOfThree))
	for _, m := range members {
		f.now(m.has(widget), m.has(gizmo))
		f.now(f.none(m.server, harness.Filter{User: m.user.Name, Verbs: harness.Writes, Name: gadget.Name, Since: committed}))
		if cause := m.server.GetCRD(t, widget.Name).Annotations[v1alpha1.AnnotationChangeCause]; cause != "Give widgets a shape" {
			t.Errorf("the change cause on %s is %q, want the commit's subject", m.name, cause)
		}
		f.eventually(m.status(func(status v1alpha1.ManagedClusterStatus) error {
			return errors.Join(
				hasCondition(status.Conditions, s.name+"/"+v1alpha1.ConditionEstablished, metav1.ConditionTrue, ""),
				hasCondition(status.Conditions, s.name+"/"+v1alpha1.ConditionSynced, metav1.ConditionTrue, ""))
		}))
	}

	f.delete(dead.secret)
	f.eventually(s.ready(), s.counts(v1alpha1.ClusterCounts{Total: 2, Established: 2, Synced: 2}))
}

func TestSetFollowsAConfigMap(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(east)
	source := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: f.name},
		Data:       map[string]string{"crds.yaml": string(harness.YAML(f.widget()))},
	}
	f.create(source)
	f.followSource(v1alpha1.Source{Interval: everySecond(), ConfigMap: &v1alpha1.LocalReference{Name: source.Name}})
	f.eventually(m.has(f.widget()))

	widget := f.widget(withShape)
	source.Data["crds.yaml"] = string(harness.YAML(widget))
	must(t, f.cluster.Client.Update(t.Context(), source))
	f.eventually(m.has(widget))
}

func TestLatePermissionsNeedNoRestart(t *testing.T) {
	t.Parallel()
	for name, rules := range map[string][]rbacv1.PolicyRule{"none at first": nil, "read-only at first": {harness.ReadCRDs}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, sharedHub(t))
			server := harness.Shared(t, east)
			m := f.joinAs(server, server.NewUser(t, rules...))
			s := f.publish(f.widget())
			f.eventually(m.in(s, v1alpha1.StateProgressing), func() error {
				requests := server.Requests(t, harness.Filter{User: m.user.Name, Resource: "customresourcedefinitions"})
				if !slices.ContainsFunc(requests, func(r harness.Request) bool { return r.Code == http.StatusForbidden }) {
					return fmt.Errorf("nothing has been refused yet: %v", requests)
				}
				return nil
			})
			f.consistently(m.in(s, v1alpha1.StateProgressing))

			m.user.Grant(t, harness.ManageCRDs)
			f.eventually(s.ready(), m.has(f.widget()))
		})
	}
}

func TestShortNameCollisionNamesTheOtherCRDAndRecovers(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(west)
	other := m.server.CreateCRD(t, harness.CRD(f.group, "Gadget", harness.WithShortNames("taken")))

	s := f.publish(f.widget(harness.WithShortNames("taken")))
	f.eventually(m.stuck(s, other.Name), s.notReady())
	s.commit("Choose another short name", files(f.widget(harness.WithShortNames("free"))))
	f.eventually(s.ready(), m.has(f.widget(harness.WithShortNames("free"))))

	// On an update the CRD stays Established, which must not pass for Synced.
	s.commit("Collide again", files(f.widget(harness.WithShortNames("taken"))))
	f.eventually(s.at(s.head), m.stuck(s, other.Name), s.notReady())
	s.commit("Revert", files(f.widget(harness.WithShortNames("free"))))
	f.eventually(s.ready(), m.has(f.widget(harness.WithShortNames("free"))))
}

func TestShortNameCollisionEndsWhenTheOtherCRDGoes(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(west)
	other := m.server.CreateCRD(t, harness.CRD(f.group, "Gadget", harness.WithShortNames("taken")))
	s := f.publish(f.widget(harness.WithShortNames("taken")))
	f.eventually(m.stuck(s, other.Name))

	must(t, m.server.Client.Delete(t.Context(), other))
	f.eventually(s.ready())
}
