package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/test/harness"
)

func (f *fleet) widgetNamed(name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": f.group + "/v1", "kind": "Widget",
		"metadata": map[string]any{"namespace": metav1.NamespaceDefault, "name": name},
		"spec":     map[string]any{"colour": private},
	}}
}

// takesWidgets holds while the member would let one be created.
func (m *member) takesWidgets() check {
	return func() error { return m.server.Client.Create(m.t.Context(), m.widgetNamed("probe"), client.DryRunAll) }
}

// openCreate starts to create a widget and withholds its body, so that the server goes
// on handling it by the CRD of now. finish sends the body.
func (m *member) openCreate(object *unstructured.Unstructured) (finish func()) {
	m.t.Helper()
	sender, err := rest.HTTPClientFor(m.server.Config)
	must(m.t, err)
	url, _, err := rest.DefaultServerUrlFor(m.server.Config)
	must(m.t, err)
	encoded, err := object.MarshalJSON()
	must(m.t, err)
	body, feed := io.Pipe()
	asked, answered := make(chan struct{}), make(chan error, 1)
	ctx := httptrace.WithClientTrace(m.t.Context(), &httptrace.ClientTrace{Got100Continue: func() { close(asked) }})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url.JoinPath("apis", m.group, "v1/namespaces/default/widgets").String(), body)
	must(m.t, err)
	request.Header.Set("Content-Type", "application/json")
	// The server asks for the body only once it has chosen the handler.
	request.Header.Set("Expect", "100-continue")
	m.t.Cleanup(func() { _ = feed.Close() })
	go func() {
		response, err := sender.Do(request)
		if err == nil {
			_ = response.Body.Close()
			if response.StatusCode != http.StatusCreated {
				err = fmt.Errorf("the slow create was answered with %s", response.Status)
			}
		}
		answered <- err
	}()
	m.eventually(closed(asked))
	return func() {
		m.t.Helper()
		_, _ = feed.Write(encoded) // A failure shows in the answer.
		_ = feed.Close()
		must(m.t, <-answered)
	}
}

// withEmptyWidgets returns a member that has no widget, of a set that would delete their CRD.
func (f *fleet) withEmptyWidgets() (*member, *set) {
	f.t.Helper()
	m := f.joinReader(home)
	s := f.publishWith(ifEmpty, f.widget(withColour))
	f.eventually(s.ready(), m.has(f.widget(withColour)), m.takesWidgets())
	return m, s
}

// keepsWidgets waits until the hub has given up deleting the CRD, and wants all as it was.
func (m *member) keepsWidgets(late *unstructured.Unstructured) {
	m.t.Helper()
	intact := all([]check{m.has(m.widget(withColour)), m.shows(late, "colour"), m.takesWidgets()})
	m.eventuallyWhile(m.undeleted(), m.toldOf(m.widget().Name, "1 object"), intact)
	m.consistently(m.undeleted(), intact)
}

func TestIfEmptyKeepsACRDThatGetsAnObjectJustAfterTheCount(t *testing.T) {
	t.Parallel()
	for name, remove := range removals {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, s := newFleet(t, sharedHub(t)).withEmptyWidgets()
			late, created := m.widgetNamed("late"), make(chan struct{})
			var createErr error
			create := sync.OnceFunc(func() {
				defer close(created)
				createErr = m.server.Client.Create(t.Context(), late.DeepCopy())
			})
			count := func(r *http.Request) bool {
				return harness.On(http.MethodGet, m.group+"/v1/widgets")(r) && !r.URL.Query().Has("watch")
			}
			m.proxy.Intercept(harness.Rewrite(count, func(empty []byte) []byte {
				create()
				return empty
			}))

			remove(s)
			m.eventually(closed(created))
			must(t, createErr)
			m.keepsWidgets(late)
		})
	}
}

func TestIfEmptyRefusesCreatesAndWaitsForOneThatIsUnderWay(t *testing.T) {
	t.Parallel()
	for name, remove := range removals {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := spareCluster(t)
			m, s := newFleet(t, startHub(t, cluster, cluster.Access, "--migration-settle=12s", "--release-timeout=2m")).withEmptyWidgets()
			late := m.widgetNamed("late")
			finish := m.openCreate(late)

			remove(s)
			refuses := func() error {
				if err := m.takesWidgets()(); !apierrors.IsInvalid(err) {
					return fmt.Errorf("want a create to be refused with 422, have the error %v", err) //nolint:errorlint // It may be nil.
				}
				return nil
			}
			m.eventuallyWhile(m.undeleted(), refuses)
			m.consistently(refuses)
			finish()
			m.keepsWidgets(late)
		})
	}
}
