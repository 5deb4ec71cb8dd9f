package migration_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

type clientConfig = apiextensionsv1.WebhookClientConfig

func clientOf(crd *definition) *clientConfig { return crd.Spec.Conversion.Webhook.ClientConfig }

// converted returns a release of two versions, and the webhook between them.
func (w *widgets) converted() (*definition, *harness.ConversionWebhook) {
	crd, hook := w.release("v1alpha1", "v1"), harness.NewConversionWebhook(w.t, func(*unstructured.Unstructured) {})
	crd.Spec.Conversion = hook.Conversion
	return crd, hook
}

func (w *widgets) wantClient(want *clientConfig) {
	w.t.Helper()
	if diff := cmp.Diff(want, clientOf(w.live())); diff != "" {
		w.t.Fatalf("clientConfig (-want +got):\n%s", diff)
	}
}

// wantInjectionKept requires a release that only adds a field to leave the live clientConfig alone.
func (w *widgets) wantInjectionKept(source *definition) {
	w.t.Helper()
	injected := clientOf(w.live())
	harness.WithField("shape", "string")(source)
	w.apply(fine, source)
	if _, ok := properties(w.live())["shape"]; !ok {
		w.t.Error("the new field is missing")
	}
	w.wantClient(injected)
}

func TestAnInjectedCAOrURLStaysUntilTheSourceChangesIt(t *testing.T) {
	t.Parallel()
	dummy, _ := harness.Certificate(t, time.Now().Add(time.Hour))
	for name, c := range map[string]struct{ shipped, changed func(working *clientConfig) }{
		"caBundle": {
			func(c *clientConfig) { c.CABundle = dummy },
			func(c *clientConfig) { c.CABundle = slices.Concat(c.CABundle, dummy) },
		},
		"url": {
			func(c *clientConfig) { c.URL = new(*c.URL + "/placeholder") },
			func(c *clientConfig) { c.URL = new(*c.URL + "/convert") },
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWidgets(t, harness.Shared(t, 0))
			source, _ := w.converted()
			working := clientOf(source).DeepCopy()
			c.shipped(clientOf(source))
			w.apply(fine, source)
			w.edit("injector", func(live *definition) { *clientOf(live) = *working })
			w.populate("v1alpha1", 2)

			w.wantInjectionKept(source)
			w.wantListed("v1alpha1", "v1")

			*clientOf(source) = *working
			c.changed(clientOf(source))
			w.apply(fine, source)
			w.wantClient(clientOf(source))
			w.wantListed("v1alpha1", "v1")
		})
	}
}

// With one version and no objects there is nothing to convert, so the Service is never dialled.
func TestAnInjectedServicePathStaysUntilTheSourceNamesOne(t *testing.T) {
	t.Parallel()
	w := newWidgets(t, harness.Shared(t, 0))
	source := w.release("v1")
	service := &apiextensionsv1.ServiceReference{Namespace: "default", Name: w.set, Port: new(int32(443))}
	source.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
		Strategy: apiextensionsv1.WebhookConverter,
		Webhook:  &apiextensionsv1.WebhookConversion{ClientConfig: &clientConfig{Service: service}, ConversionReviewVersions: []string{"v1"}},
	}
	w.apply(fine, source)
	w.edit("operator", func(live *definition) { clientOf(live).Service.Path = new("/convert") })
	w.wantInjectionKept(source)

	service.Path = new("/convert-widgets")
	w.apply(fine, source)
	w.wantClient(clientOf(source))
}

func TestAWorkingWebhookIsNotGivenUpForOneThatFails(t *testing.T) {
	t.Parallel()
	w := newWidgets(t, harness.Shared(t, 0))
	old, _ := w.converted()
	w.apply(fine, old)
	w.populate("v1alpha1", 2)
	moved, hook := w.converted()
	hook.Down.Store(true)

	if got := w.apply(fine, moved, "--wait=established"); got.State != v1alpha1.StateHeld {
		t.Errorf("want Held, got %v", got.printed)
	}
	w.wantClient(clientOf(old))
	w.wantListed("v1alpha1", "v1")

	hook.Down.Store(false)
	w.apply(fine, moved)
	w.wantMigrated(moved)
	w.wantListed("v1alpha1", "v1")
}
