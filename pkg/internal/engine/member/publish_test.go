package member

import (
	"fmt"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// publisher is a set that is Synced, and has its ConfigMap in the namespace default.
type publisher struct {
	t      *testing.T
	server *harness.Server
	group  string
	syncer *Syncer
	Request
}

func newPublisher(t *testing.T) *publisher {
	p := &publisher{t: t, server: harness.Shared(t, 0), group: harness.Group(t)}
	m, err := Connect(p.server.Config, nil)
	p.must(err)
	t.Cleanup(m.Close)
	p.syncer, p.Wake = m.NewSyncer(), func() {}
	p.Set.Set, p.Origin, p.Publication.Namespace = harness.Name(t), "first", "default"
	p.Bundle = widgets(t, p.group, harness.WithField("colour", "string"))
	p.reach(v1alpha1.StateSynced)
	return p
}

func (p *publisher) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *publisher) reach(want v1alpha1.State) {
	p.t.Helper()
	harness.Eventually(p.t, func() error {
		snapshot, err := p.syncer.member.Snapshot(p.t.Context())
		p.must(err)
		if result := p.syncer.Sync(p.t.Context(), p.Request, snapshot); result.State != want {
			return fmt.Errorf("%s: %s", result.State, result.Message)
		}
		return nil
	})
}

func (p *publisher) configMap() *corev1.ConfigMap {
	p.t.Helper()
	live := &corev1.ConfigMap{}
	p.must(p.server.Client.Get(p.t.Context(), client.ObjectKey{Namespace: "default", Name: configMapName(p.Set.Set)}, live))
	return live
}

// replaceConfigMap puts somebody else's in its place.
func (p *publisher) replaceConfigMap() {
	ours := p.configMap()
	p.must(p.server.Client.Delete(p.t.Context(), ours))
	p.must(p.server.Client.Create(p.t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ours.Namespace, Name: ours.Name}}))
}

func TestPublishingElsewhereLeavesSomebodyElsesConfigMap(t *testing.T) {
	p := newPublisher(t)
	p.replaceConfigMap()
	p.Publication.Namespace = "kube-public"
	p.reach(v1alpha1.StateSynced)
	p.configMap()
}

func TestPublishingDoesNotLetSyncedBeToldBeforeIt(t *testing.T) {
	p := newPublisher(t)
	p.replaceConfigMap()
	var synced atomic.Bool
	p.Progress = func(result Result) { synced.CompareAndSwap(false, result.State == v1alpha1.StateSynced) }
	p.Bundle = widgets(t, p.group, harness.WithField("colour", "string"), harness.WithField("shape", "string"))
	p.reach(v1alpha1.StateFailed)
	if synced.Load() {
		t.Error("the set was Synced for a moment, which lets the next wave go")
	}
}

func TestPublishingKeepsTheEstablishedOriginWhileARevisionIsBlocked(t *testing.T) {
	p := newPublisher(t)
	p.server.CreateObject(t, p.Bundle.CRDs()[0].Object(), "a", "{colour: red}")
	p.Last = &Revision{Bundle: p.Bundle, Origin: p.Origin}
	p.Bundle, p.Origin = widgets(t, p.group), "second"
	p.reach(v1alpha1.StateBlocked)

	p.must(p.server.Client.Delete(t.Context(), p.configMap()))
	p.syncer.sighted.Store(new("")) // As its watch does.
	p.reach(v1alpha1.StateBlocked)
	if data := p.configMap().Data; data["establishedOrigin"] != "first" {
		t.Errorf("the running operator cannot restart on %v", data)
	}
}
