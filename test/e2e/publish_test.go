package e2e

import (
	"fmt"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func (s *set) configMap(namespace string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "crdfleet-" + s.name}}
}

func (m *member) publishes(configMap *corev1.ConfigMap, want map[string]string) check {
	return inspect(m.fleet, m.server, configMap, func(live *corev1.ConfigMap) error {
		for key, value := range want {
			if live.Data[key] != value {
				return fmt.Errorf("want %v, have %v", want, live.Data)
			}
		}
		return nil
	})
}

func TestWorkloadsOnAMemberCanWaitOnItsConfigMap(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	f := newFleet(t, startHub(t, cluster, cluster.Access))
	j := newJoiner(f)
	j.run("", "join", "--label=fleet="+f.name, "--groups", f.group)
	coloured := f.widget(withColour)
	s := f.publishWith(`"publish":{"namespace":"`+namespace+`"}`, coloured)
	f.eventually(s.ready())
	first, here := s.head, s.configMap(namespace)
	var revision string
	f.now(j.entry(s, func(entry v1alpha1.SetStatus) error { revision = entry.Revision; return nil }))
	synced := map[string]string{"revision": revision, "origin": first, "state": "Synced", "established": "true", "establishedOrigin": first}
	f.now(j.publishes(here, synced))

	t.Log("It is repaired, and a restart writes nothing.")
	must(t, j.server.Client.Delete(t.Context(), here))
	f.eventually(j.publishes(here, synced))
	must(t, j.server.Client.Patch(t.Context(), s.configMap(namespace), merge(`{"data":{"established":"no"}}`)))
	f.eventually(j.publishes(here, synced))
	f.Kill()
	since := time.Now()
	f.hub = startHub(t, cluster, cluster.Access)
	f.eventually(f.metric(1, "crdfleet_sync_duration_seconds_count", "set", s.name))
	f.now(f.none(j.server, harness.Filter{User: j.userName(), Verbs: harness.Writes, Since: since}))

	t.Log("A commit changes no CRD.")
	s.commit("Add a note", map[string][]byte{"crds/all.yaml": harness.YAML(coloured), "NOTES": []byte("hello")})
	second := s.head
	f.eventually(j.publishes(here, map[string]string{"revision": revision, "origin": second, "establishedOrigin": second}))

	t.Log("A revision is blocked.")
	j.server.CreateObject(t, coloured, "a", "{colour: red}")
	s.commit("Drop the colour", files(f.widget()))
	f.eventually(j.publishes(here, map[string]string{"origin": s.head, "state": "Blocked", "established": "false", "establishedOrigin": second}))
	s.commit("Keep the colour", files(coloured))

	t.Log("It moves to a namespace that join has yet to grant.")
	f.patch(s.object(), `{"spec":{"publish":{"namespace":"default"}}}`)
	f.eventually(j.stuck(s, "--publish-namespaces"), f.gone(j.server, here))
	j.run("", "join", "--label=fleet="+f.name, "--groups", f.group, "--publish-namespaces=default")
	f.eventually(s.ready(), j.publishes(s.configMap("default"), map[string]string{"state": "Synced", "origin": s.head}))
	f.now(j.may(false, authorizationv1.ResourceAttributes{Verb: "get", Resource: "configmaps", Namespace: namespace}))

	t.Log("The set is deleted while the hub is down.")
	f.Kill()
	f.delete(s.object())
	f.hub = startHub(t, cluster, cluster.Access)
	f.eventually(f.gone(j.server, s.configMap("default")), j.released(coloured))
	j.run("", "leave")
	f.now(f.gone(j.server, &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: j.account().Name + ":publish"}}))
}
