package migration_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/crdfleet/crdfleet/test/harness"
)

type (
	definition = apiextensionsv1.CustomResourceDefinition
	// fields are the content of a spec.
	fields = map[string]any
)

// widgets is one test's CRD on a server, which crdfleet reaches through a proxy.
type widgets struct {
	t                      *testing.T
	server                 *harness.Server
	proxy                  *harness.Proxy
	set, group, kubeconfig string
	// specs are what the objects should hold, by name.
	specs map[string]fields
}

func newWidgets(t *testing.T, server *harness.Server) *widgets {
	proxy := harness.NewProxy(t, server.Access)
	return &widgets{
		t: t, server: server, proxy: proxy, set: harness.Name(t), group: harness.Group(t),
		kubeconfig: harness.TempFile(t, "kubeconfig", proxy.Kubeconfig()), specs: map[string]fields{},
	}
}

// populated returns widgets that have only v1alpha1, and so many objects.
func populated(t *testing.T, server *harness.Server, objects int) *widgets {
	t.Helper()
	w := newWidgets(t, server)
	w.apply(fine, w.release("v1alpha1"))
	w.populate("v1alpha1", objects)
	return w
}

// release builds the CRD. Its spec has a size and a colour in every version.
func (w *widgets) release(storage string, others ...string) *definition {
	return harness.CRD(w.group, "Widget", harness.WithVersions(storage, others...), harness.WithField("colour", "string"))
}

// properties returns the fields of the storage version's spec, to be edited.
func properties(crd *definition) map[string]apiextensionsv1.JSONSchemaProps {
	return crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties
}

func (w *widgets) args(command string, crd *definition, flags ...string) []string {
	args := []string{command, "--kubeconfig", w.kubeconfig, "--set", w.set, "-f", harness.TempFile(w.t, "crd.yaml", harness.YAML(crd))}
	if command == "apply" {
		args = append(args, "--migration-settle=1s", "--timeout=60s")
	}
	return append(args, flags...)
}

func (w *widgets) apply(wantExit int, crd *definition, flags ...string) outcome {
	w.t.Helper()
	return run(w.t, wantExit, w.args("apply", crd, flags...)...)
}

// applyUntil kills crdfleet once the server has carried out so many of its
// writes, before it hears of the last. It returns how many there were.
func (w *widgets) applyUntil(limit int, crd *definition) int {
	w.t.Helper()
	ctx, kill := context.WithCancel(w.t.Context())
	defer kill()
	var mu sync.Mutex
	writes := 0
	w.proxy.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if !harness.IsWrite(r) {
			next.ServeHTTP(rw, r)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if writes == limit {
			panic(http.ErrAbortHandler)
		}
		writes++
		harness.Rewrite(harness.Any, func(body []byte) []byte {
			if writes == limit {
				kill()
				panic(http.ErrAbortHandler)
			}
			return body
		})(rw, r, next)
	})
	defer w.proxy.Intercept(nil)
	if out, err := exec.CommandContext(ctx, harness.Binary(w.t), w.args("apply", crd)...).CombinedOutput(); err != nil && ctx.Err() == nil {
		w.t.Fatalf("apply: %v\n%s", err, out)
	}
	mu.Lock()
	defer mu.Unlock()
	return writes
}

func (w *widgets) isRewrite(r *http.Request) bool {
	return harness.IsWrite(r) && strings.HasPrefix(r.URL.Path, "/apis/"+w.group+"/")
}

func (w *widgets) object(version, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(w.group + "/" + version)
	object.SetKind("Widget")
	object.SetNamespace(metav1.NamespaceDefault)
	object.SetName(name)
	return object
}

// resource needs no discovery, which lags behind a CRD's versions.
func resource(server *harness.Server, object *unstructured.Unstructured) dynamic.ResourceInterface {
	gvk := object.GroupVersionKind()
	plural := strings.ToLower(gvk.Kind) + "s"
	return dynamic.NewForConfigOrDie(server.Config).Resource(gvk.GroupVersion().WithResource(plural)).Namespace(object.GetNamespace())
}

func serverSideApply(t *testing.T, server *harness.Server, manager string, object *unstructured.Unstructured, spec fields) error {
	object.Object["spec"] = spec
	_, err := resource(server, object).Apply(t.Context(), object.GetName(), object, metav1.ApplyOptions{FieldManager: manager})
	return err
}

// create makes an object that the manager "gitops" owns.
func (w *widgets) create(object *unstructured.Unstructured, spec fields) {
	w.t.Helper()
	harness.Eventually(w.t, func() error { return serverSideApply(w.t, w.server, "gitops", object, spec) })
	w.specs[object.GetName()] = maps.Clone(spec)
}

func (w *widgets) populate(version string, objects int) {
	w.t.Helper()
	for range objects {
		n := len(w.specs)
		w.create(w.object(version, fmt.Sprint("w", n)), fields{"size": int64(n), "colour": private})
	}
}

func (w *widgets) patch(server *harness.Server, manager, version, name, patch string, dryRun ...string) error {
	_, err := resource(server, w.object(version, name)).Patch(w.t.Context(), name, types.MergePatchType, []byte(patch),
		metav1.PatchOptions{FieldManager: manager, DryRun: dryRun})
	return err
}
