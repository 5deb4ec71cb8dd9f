package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestBadSourceKeepsTheLastGoodRevision(t *testing.T) {
	t.Parallel()
	commit := func(tree map[string][]byte) func(*set) {
		return func(s *set) { s.commit("Break the source", tree) }
	}
	for name, test := range map[string]struct {
		damage            func(*set)
		reason, inMessage string
	}{
		"empty folder": {commit(map[string][]byte{"crds/README.md": []byte("None here.")}), v1alpha1.ReasonSourceInvalid, ""},
		"broken file":  {commit(map[string][]byte{"crds/bad.yaml": []byte("kind: [")}), v1alpha1.ReasonSourceInvalid, "bad.yaml"},
		"folder moved": {
			func(s *set) {
				s.commit("Move the folder", map[string][]byte{"moved/all.yaml": harness.YAML(s.widget())})
			},
			v1alpha1.ReasonSourceInvalid, "crds",
		},
		"server down": {func(s *set) { s.git.SetDown(true) }, v1alpha1.ReasonSourceUnavailable, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, sharedHub(t))
			m := f.join(east)
			s := f.publish(f.widget())
			f.eventually(s.ready())
			good := s.head

			test.damage(s)
			f.eventually(s.notReady(test.reason), s.status(func(status v1alpha1.CRDSetStatus) error {
				if c := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); !strings.Contains(c.Message, test.inMessage) {
					return fmt.Errorf("%q does not mention %q", c.Message, test.inMessage)
				}
				return nil
			}))
			f.now(s.at(good), m.has(f.widget()), m.controlledBy(s, f.widget()))
			m.drift(f.widget())
			f.eventually(m.has(f.widget()))

			widget := f.widget(withShape)
			s.commit("Mend the source", files(widget))
			s.git.SetDown(false)
			f.eventually(s.ready(), m.has(widget))
			f.now(m.undeleted())
		})
	}
}

func TestCRDThatLeavesTheSourceStaysOnTheMember(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(west)
	gadget := harness.CRD(f.group, "Gadget")
	s := f.publish(f.widget(), gadget)
	f.eventually(s.ready())

	s.commit("Move one, drop the other", map[string][]byte{"crds/deeper/widget.yml": harness.YAML(f.widget())})
	f.eventually(s.ready())
	f.consistently(m.has(f.widget()), m.has(gadget), m.undeleted())
}

func TestChangedSelectorDeletesNoCRD(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(west)
	s := f.publish(f.widget())
	f.eventually(s.ready())

	f.patch(s.object(), `{"spec":{"clusterSelector":{"matchLabels":{"env":"elsewhere"}}}}`)
	f.eventually(s.counts(v1alpha1.ClusterCounts{}), m.forgot(s), m.released(f.widget()))
	f.now(m.has(f.widget()))

	f.patch(m.secret, `{"metadata":{"labels":{"env":"elsewhere"}}}`)
	f.eventually(m.controlledBy(s, f.widget()), s.ready())
	f.now(m.undeleted())
}

func TestFailingSecretListingRemovesNothing(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	self := cluster.NewUser(t, harness.Everything)
	proxy := harness.NewProxy(t, self.Access)
	f := newFleet(t, startHub(t, cluster, proxy.Access))
	m := f.join(home)
	s := f.publish(f.widget())
	f.eventually(s.ready())
	intact := all([]check{
		m.has(f.widget()), m.controlledBy(s, f.widget()), m.undeleted(),
		f.none(cluster, harness.Filter{User: self.Name, Verbs: []string{"delete", "deletecollection"}}),
	})

	proxy.Intercept(harness.Fail(harness.On(http.MethodGet, "/secrets"), http.StatusInternalServerError))
	proxy.Cut()
	f.consistently(intact)

	// A hub that starts now has never seen the Secret.
	f.Kill()
	f.hub = startHub(t, cluster, proxy.Access)
	f.consistently(intact)

	proxy.Intercept(nil)
	m.drift(f.widget())
	f.eventually(intact, s.ready())
}
