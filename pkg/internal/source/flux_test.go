package source

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
	"github.com/crdfleet/crdfleet/test/registry"
)

func TestFluxSourceIsFollowedFromBeforeFluxIsInstalled(t *testing.T) {
	hub := harness.Shared(t, 0)
	ref := v1alpha1.FluxSource{Kind: "OCIRepository", Name: "crds", Path: "crds"}
	l := newLoader(v1alpha1.Source{Flux: &ref}, hubEnv(t))
	fails(t, l, unfetched, "is Flux installed")

	var changes atomic.Int64
	var watching sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer watching.Wait()
	defer stop()
	watching.Go(func() { WatchFlux(ctx, hub.Config, ref, "default", func() { changes.Add(1) }) })
	noticed := func(change func()) {
		t.Helper()
		before := changes.Load()
		change()
		harness.Eventually(t, func() error {
			if changes.Load() == before {
				return errors.New("the change went unnoticed")
			}
			return nil
		})
	}

	noticed(func() { hub.CreateCRD(t, registry.FluxCRD("OCIRepository", "v1beta2")) })
	harness.Eventually(t, func() error {
		if _, err := l.Load(t.Context()); !strings.Contains(fmt.Sprint(err), `"crds" not found`) {
			return fmt.Errorf("want not found, got %w", err)
		}
		return nil
	})
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(fluxGroup + "/v1beta2")
	object.SetKind(ref.Kind)
	object.SetNamespace("default")
	object.SetName(ref.Name)
	noticed(func() { must(t, hub.Client.Create(t.Context(), object)) })
	fails(t, l, unfetched, "no artifact yet")

	archive := registry.TarGz(t, files{"crds/a.yaml": crd("Dog"), "crds/rules.yaml": []byte(dogRules), "b.yaml": crd("Bee")}, nil)
	s, url := newSite(t, files{"/a.tar.gz": registry.TarGz(t, files{"crds/a.yaml": crd("Cat")}, nil)})
	artifact := map[string]string{"url": url + "/a.tar.gz", "revision": "v1@sha256:1", "digest": fmt.Sprintf("sha256:%x", sha256.Sum256(archive))}
	must(t, unstructured.SetNestedStringMap(object.Object, artifact, "status", "artifact"))
	noticed(func() { must(t, hub.Client.Update(t.Context(), object)) })
	fails(t, l, unfetched, "but its status says")

	s.files.Store("/a.tar.gz", archive)
	first := loads(t, l, "Dog")
	wantRules(t, first, nil, wantDogRules)
	if loads(t, l, "Dog") != first || s.sent.Load() != 2 || first.Origin != artifact["revision"] {
		t.Errorf("got %d downloads and origin %q", s.sent.Load(), first.Origin)
	}
}
