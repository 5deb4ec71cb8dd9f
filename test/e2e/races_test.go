package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/manifest"
	"github.com/crdfleet/crdfleet/test/harness"
)

func (f *fleet) digest(crds ...*apiextensionsv1.CustomResourceDefinition) string {
	f.t.Helper()
	bundle, err := manifest.New(crds...)
	must(f.t, err)
	return bundle.Digest()
}

// writing matches the writes to a path whose bodies have all the texts.
func writing(pathPart string, texts ...string) harness.Match {
	return func(r *http.Request) bool {
		matches := harness.IsWrite(r) && harness.On("", pathPart)(r)
		for _, text := range texts {
			matches = matches && bytes.Contains(harness.Body(r), []byte(text))
		}
		return matches
	}
}

func closed(arrived <-chan struct{}) check {
	return func() error {
		select {
		case <-arrived:
			return nil
		default:
			return errors.New("the request has not come")
		}
	}
}

func (m *member) applied(s *set, digest string) check {
	return m.entry(s, func(entry v1alpha1.SetStatus) error {
		if entry.AppliedRevision != digest {
			return fmt.Errorf("want appliedRevision %s, have %+v", digest, entry)
		}
		return nil
	})
}

func TestAHubThatDiesTakesNoClusterBackARevision(t *testing.T) {
	t.Parallel()
	for name, lostWrite := range map[string]string{"before it has recorded the revision": "", "before it has recorded the outcome": `"state":"Synced"`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := spareCluster(t)
			link := harness.NewProxy(t, cluster.Access)
			f := newFleet(t, startHub(t, cluster, link.Access))
			m := f.joinReader(home)
			s := f.publish(f.widget())
			f.eventually(s.ready(), m.has(f.widget()))
			s.inWaves(approvalWave)
			f.eventually(s.ready())

			hold, arrived, _ := harness.Hold(writing("/managedclusters/", `"appliedRevision":"`+f.digest(f.widget(withColour)), lostWrite))
			link.Intercept(hold)
			s.commit("Add a colour", files(f.widget(withColour)))
			f.eventually(s.at(s.head))
			s.run("approve", "rest")
			f.eventually(closed(arrived))
			f.Kill()
			own := f.widget()
			if m.has(own)() != nil {
				own = f.widget(withColour)
			}

			m.proxy.Intercept(harness.Drop(harness.Any))
			f.hub = startHub(t, cluster, cluster.Access)
			f.eventually(m.in(s, v1alpha1.StateUnknown))
			s.commit("Add a shape", files(f.widget(withColour, withShape)))
			f.eventually(s.at(s.head))
			m.drift(own)
			m.proxy.Intercept(nil)
			f.eventually(m.in(s, v1alpha1.StatePending), f.metric(1, "crdfleet_writes_total", "cluster", m.name))
			f.now(m.has(own), m.applied(s, f.digest(own)))
		})
	}
}

func TestARevisionThatASuspendedClusterIsFoundToHaveIsItsOwn(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(east)
	s := f.publish(f.widget())
	f.eventually(s.ready(), m.applied(s, f.digest(f.widget())))
	f.patch(m.object(), `{"spec":{"suspend":true}}`)
	s.commit("Add a colour", files(f.widget(withColour)))
	f.eventually(s.at(s.head), m.in(s, v1alpha1.StateOutOfSync))

	live := m.server.GetCRD(t, f.widget().Name)
	live.Spec.Versions = f.widget(withColour).Spec.Versions
	must(t, m.server.Client.Update(t.Context(), live))
	f.eventually(m.in(s, v1alpha1.StateSynced), m.applied(s, f.digest(f.widget(withColour))))
}

func TestEveryRevisionInTheHistoryIsStoredThoughStoringTheNextFails(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	link := harness.NewProxy(t, cluster.Access)
	f := newFleet(t, startHub(t, cluster, link.Access))
	m := f.join(home)
	s := f.publish(f.widget())
	f.eventually(s.ready())

	// Two commits are read while one write of the set's status is under way.
	last := f.widget(withColour, withShape)
	hold, arrived, release := harness.Hold(writing("/crdsets/" + s.name + "/status"))
	refuse := harness.Fail(writing("/configmaps", f.digest(last)), http.StatusForbidden)
	link.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		hold(w, r, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { refuse(w, r, next) }))
	})
	f.patch(s.object(), fmt.Sprintf(`{"metadata":{"annotations":{%q:"now"}}}`, v1alpha1.AnnotationSync))
	f.eventually(closed(arrived))
	for _, crd := range []*apiextensionsv1.CustomResourceDefinition{f.widget(withColour), last} {
		s.commit("Change", files(crd))
		f.eventually(s.polled(2))
	}
	release()

	f.eventually(s.sourceFails(v1alpha1.ReasonSourceUnavailable, "storing revision"))
	f.now(s.status(func(status v1alpha1.CRDSetStatus) error {
		var parts corev1.ConfigMapList
		must(t, cluster.Client.List(t.Context(), &parts, client.MatchingLabels{v1alpha1.LabelSet: s.name}))
		if len(parts.Items) < len(status.History) {
			return fmt.Errorf("%d revisions are stored of the %d in the history", len(parts.Items), len(status.History))
		}
		return nil
	}))
	link.Intercept(nil)
	f.eventually(s.ready(), m.has(last))
}

func TestOfTwoShardsThatReachOneClusterAtOnceOnlyOneWorksOnIt(t *testing.T) {
	t.Parallel()
	identify := harness.Rule("", "namespaces", "get")
	for name, firstIdentifies := range map[string]bool{"by its identity": true, "one only by its address": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster, server := spareCluster(t), harness.Shared(t, home)
			link, edgeLink := harness.NewProxy(t, cluster.Access), harness.NewProxy(t, cluster.Access)
			hold, arrived, release := harness.Hold(writing("/managedclusters/", `"clusterID"`))
			edgeHold, edgeArrived, edgeRelease := harness.Hold(writing("/managedclusters/", `"clusterID"`))
			link.Intercept(hold)
			edgeLink.Intercept(edgeHold)
			f := newFleet(t, startHub(t, cluster, link.Access))
			startHub(t, cluster, edgeLink.Access, "--shard=edge")

			user := server.NewUser(t, harness.ManageCRDs)
			if firstIdentifies {
				user = server.NewUser(t, harness.ManageCRDs, identify)
			}
			first := f.joinAs(server, user)
			s := f.publish(f.widget())
			f.eventually(closed(arrived), inspect(f, cluster, first.object(), func(c *v1alpha1.ManagedCluster) error {
				if time.Since(c.CreationTimestamp.Time) < time.Second {
					return errors.New("a cluster made now would be as old")
				}
				return nil
			}))
			second := f.register(nil)
			second.server, second.user = server, server.NewUser(t, harness.ManageCRDs, identify)
			second.label(v1alpha1.LabelShard, "edge")
			second.setKubeconfig(first.proxy.WithToken(second.user.Config.BearerToken).Kubeconfig())
			f.eventually(closed(edgeArrived))

			release()
			f.eventually(first.in(s, v1alpha1.StateSynced))
			edgeRelease()
			f.eventually(second.disconnected(v1alpha1.ReasonDuplicate, first.name), s.ready())
			first.drift(f.widget())
			f.eventually(first.has(f.widget()), first.connected())
			f.now(f.none(server, harness.Filter{User: second.user.Name, Resource: "customresourcedefinitions"}))

			f.delete(first.secret)
			f.eventually(second.connected(), second.in(s, v1alpha1.StateSynced))
		})
	}
}

func TestAShardThatHoldsItsLeaseAndReportsNothingHaltsTheRollout(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	link := harness.NewProxy(t, cluster.Access)
	f := newFleet(t, startHub(t, cluster, cluster.Access))
	s, canary, rest := f.twoRings(canaryWave)
	edge := newFleet(t, startHub(t, cluster, link.Access, "--shard=edge"))
	canary.label(v1alpha1.LabelShard, "edge")
	f.patch(s.object(), `{"spec":{"rollout":{"progressDeadline":"2s"}}}`)
	f.eventually(edge.metric(1, "crdfleet_cluster_connected", "cluster", canary.name), s.ready())

	hold, _, _ := harness.Hold(writing("/managedclusters/"))
	link.Intercept(hold)
	s.commit("Add a colour", files(f.widget(withColour)))
	f.eventually(s.stalled(v1alpha1.ReasonHalted, canary.name))
	f.now(canary.has(f.widget()), rest.has(f.widget()))

	// The write that hangs is never answered.
	link.Intercept(nil)
	f.eventually(s.ready(), canary.has(f.widget(withColour)), rest.has(f.widget(withColour)))
}
