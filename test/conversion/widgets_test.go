package conversion_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/manifest"
	"github.com/crdfleet/crdfleet/test/harness"
)

// fields are the content of a spec.
type fields = map[string]any

// release is one of a CRD: the schemas of its spec and status, and its rules, in YAML.
type release struct {
	// version defaults to v1. beside, if set, is an earlier release that stays served.
	version, spec, status, rules string
	beside                       *release
}

// The release that most tests start from, and one that moves its fields.
var (
	plain = release{spec: `{type: object, properties: {size: {type: integer}, colour: {type: string}, note: {type: string}}}`}
	moved = release{
		spec:  `{type: object, properties: {scale: {type: object, properties: {replicas: {type: integer}}}, paint: {type: string}, note: {type: string}}}`,
		rules: `[{from: .spec.size, to: .spec.scale.replicas}, {from: .spec.colour, to: .spec.paint}]`,
	}
)

func (r release) with(change func(*release)) release {
	change(&r)
	return r
}

func (r release) versionYAML(storage bool) string {
	version, status, subresources := "v1", "", ""
	if r.version != "" {
		version = r.version
	}
	if r.status != "" {
		status, subresources = ", status: "+r.status, "subresources: {status: {}}, "
	}
	return fmt.Sprintf("{name: %s, served: true, storage: %t, %sschema: {openAPIV3Schema: {type: object, properties: {spec: %s%s}}}}", version, storage, subresources, r.spec, status)
}

// widgets is one test's CRD on a server, which crdfleet reaches through a proxy.
type widgets struct {
	t                      *testing.T
	server                 *harness.Server
	proxy                  *harness.Proxy
	set, group, kubeconfig string
	// version is the one that the test's own requests go through.
	version string
}

func install(t *testing.T, server *harness.Server, r release) *widgets {
	t.Helper()
	w := &widgets{t: t, server: server, set: harness.Name(t), group: harness.Group(t), version: "v1"}
	if r.version != "" {
		w.version = r.version
	}
	w.connect(server.Access)
	w.apply(fine, r)
	return w
}

func (w *widgets) connect(access harness.Access) {
	w.proxy = harness.NewProxy(w.t, access)
	w.kubeconfig = harness.TempFile(w.t, "kubeconfig", w.proxy.Kubeconfig())
}

// actAs has crdfleet connect with the right to write CRDs, and these on the objects.
func (w *widgets) actAs(verbs ...string) {
	w.connect(w.server.NewUser(w.t, []rbacv1.PolicyRule{
		harness.Rule("apiextensions.k8s.io", "customresourcedefinitions", "get", "list", "watch", "create", "update", "patch"),
		harness.Rule("apiextensions.k8s.io", "customresourcedefinitions/status", "update"),
		harness.Rule(w.group, "*", verbs...),
	}...).Access)
}

func (w *widgets) name() string { return "widgets." + w.group }

func (w *widgets) source(r release) []byte {
	versions := r.versionYAML(true)
	if r.beside != nil {
		versions += ", " + r.beside.versionYAML(false)
	}
	text := fmt.Appendf(nil, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s},
  spec: {group: %s, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [%s]}}`, w.name(), w.group, versions)
	if r.rules != "" {
		text = fmt.Appendf(text, "\n---\n{apiVersion: crdfleet.io/v1alpha1, kind: Conversion, metadata: {name: %s}, spec: {rules: %s}}", w.name(), r.rules)
	}
	return text
}

func (w *widgets) args(command string, r release, flags ...string) []string {
	args := []string{command, "--kubeconfig", w.kubeconfig, "--set", w.set, "-f", harness.TempFile(w.t, "crd.yaml", w.source(r))}
	if command == "apply" {
		args = append(args, "--migration-settle=1s", "--timeout=90s")
	}
	return append(args, flags...)
}

func (w *widgets) apply(wantExit int, r release, flags ...string) outcome {
	w.t.Helper()
	return run(w.t, wantExit, w.args("apply", r, flags...)...)
}

// hold takes a release to Hold, and keeps it there as a hub would until stop is called.
func (w *widgets) hold(r release) (stop func()) {
	w.t.Helper()
	bundle, err := manifest.Parse(manifest.File{Name: "crd.yaml", Data: w.source(r)})
	must(w.t, err)
	ctx, cancel := context.WithCancel(w.t.Context())
	held, ended := make(chan struct{}, 1), make(chan error, 1)
	go func() {
		result, err := crdsync.Apply(ctx, w.proxy.Config, crdsync.Set{Name: w.set, Bundle: bundle, Cutover: &v1alpha1.Cutover{}, MigrationSettle: time.Second},
			crdsync.Options{Progress: func(result crdsync.Result) {
				if result.State == v1alpha1.StateHeld && len(held) == 0 {
					held <- struct{}{}
				}
			}})
		ended <- fmt.Errorf("it has ended as %s (%s): %w", result.State, result.Message, err)
		close(ended)
	}()
	stop = func() {
		cancel()
		<-ended
	}
	w.t.Cleanup(stop)
	select {
	case <-held:
	case err := <-ended:
		w.t.Fatal(err)
	case <-time.After(time.Minute):
		w.t.Fatal("the release does not reach Hold")
	}
	return stop
}

func (w *widgets) live() *apiextensionsv1.CustomResourceDefinition {
	w.t.Helper()
	return w.server.GetCRD(w.t, w.name())
}

// wantLive requires the CRD to be exactly as in a release.
func (w *widgets) wantLive(r release) {
	w.t.Helper()
	bundle, err := manifest.Parse(manifest.File{Name: "crd.yaml", Data: w.source(r)})
	must(w.t, err)
	live := w.live()
	manifest.Normalize(live)
	if diff := cmp.Diff(bundle.CRDs()[0].Object().Spec, live.Spec); diff != "" {
		w.t.Errorf("the CRD (-want +got):\n%s", diff)
	}
}

func (w *widgets) objects() dynamic.ResourceInterface {
	config := rest.CopyConfig(w.server.Config)
	config.QPS = -1
	return dynamic.NewForConfigOrDie(config).Resource(schema.GroupVersionResource{Group: w.group, Version: w.version, Resource: "widgets"}).Namespace(metav1.NamespaceDefault)
}

func (w *widgets) parse(text string) (parsed fields) {
	w.t.Helper()
	must(w.t, yaml.Unmarshal([]byte(text), &parsed))
	return parsed
}

// declare is a server-side apply of a spec by the manager "gitops", without force.
func (w *widgets) declare(name, spec string) error {
	obj := &unstructured.Unstructured{Object: fields{"apiVersion": w.group + "/" + w.version, "kind": "Widget", "metadata": fields{"name": name}, "spec": w.parse(spec)}}
	_, err := w.objects().Apply(w.t.Context(), name, obj, metav1.ApplyOptions{FieldManager: "gitops"})
	return err
}

// create is declare, for a CRD that may only just have changed.
func (w *widgets) create(name, spec string) {
	w.t.Helper()
	harness.Eventually(w.t, func() error { return w.declare(name, spec) })
}

func (w *widgets) patch(name, patch string, subresources ...string) error {
	encoded, err := yaml.ToJSON([]byte("---\n" + patch))
	must(w.t, err)
	_, err = w.objects().Patch(w.t.Context(), name, types.MergePatchType, encoded, metav1.PatchOptions{FieldManager: "person"}, subresources...)
	return err
}

// replace is the update of an operator whose types lack these fields of the spec.
func (w *widgets) replace(name string, lacks ...string) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		obj, err := w.objects().Get(w.t.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		for _, field := range lacks {
			unstructured.RemoveNestedField(obj.Object, "spec", field)
		}
		obj.SetLabels(map[string]string{"seen": obj.GetResourceVersion()})
		_, err = w.objects().Update(w.t.Context(), obj, metav1.UpdateOptions{FieldManager: "operator"})
		return err
	})
}

func (w *widgets) replaceStatus(obj *unstructured.Unstructured) error {
	_, err := w.objects().UpdateStatus(w.t.Context(), obj, metav1.UpdateOptions{FieldManager: "operator"})
	return err
}

func (w *widgets) get(name string) (obj *unstructured.Unstructured) {
	w.t.Helper()
	harness.Eventually(w.t, func() (err error) {
		obj, err = w.objects().Get(w.t.Context(), name, metav1.GetOptions{})
		return err
	})
	return obj
}

func (w *widgets) saved(name string) string {
	return w.get(name).GetAnnotations()[v1alpha1.AnnotationSaved]
}

// want waits until an object has this spec.
func (w *widgets) want(name, spec string) {
	w.t.Helper()
	w.wantPart(name, "spec", spec)
}

func (w *widgets) wantPart(name, part, content string) {
	w.t.Helper()
	harness.Within(w.t, 20*time.Second, func() error {
		if diff := cmp.Diff(any(w.parse(content)), w.get(name).Object[part]); diff != "" {
			return fmt.Errorf("the %s of %s (-want +got):\n%s", part, name, diff)
		}
		return nil
	})
}

func (w *widgets) isObjectWrite(r *http.Request) bool {
	return harness.IsWrite(r) && strings.HasPrefix(r.URL.Path, "/apis/"+w.group+"/")
}
