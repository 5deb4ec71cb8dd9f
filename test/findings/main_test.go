// Package findings_test holds each verdict of the binary against what a real API
// server does once the release is let through.
package findings_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	str        = "{type: string}"
	integer    = "{type: integer}"
	withStatus = "subresources: {status: {}}"
)

// fields is the schema of an object with the given properties.
func fields(properties string, keywords ...string) string {
	return "{" + strings.Join(append([]string{"type: object", "properties: {" + properties + "}"}, keywords...), ", ") + "}"
}

// version is a served version whose objects have the given properties.
func version(name, properties string, settings ...string) string {
	schema := "schema: {openAPIV3Schema: " + fields(properties) + "}"
	return "{" + strings.Join(append([]string{"name: " + name, "served: true", schema}, settings...), ", ") + "}"
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newest and oldest lie on either side of validation ratcheting.
func newest(t *testing.T) *harness.Server { return harness.Shared(t, 0) }
func oldest(t *testing.T) *harness.Server { return harness.SharedVersion(t, "1.29.4") }

// widgets is a test's own CRD, and its one object.
type widgets struct {
	t                 *testing.T
	server            *harness.Server
	client            dynamic.Interface
	group, kubeconfig string
}

// install applies a first release, which stores the first of its versions.
func install(t *testing.T, server *harness.Server, versions ...string) *widgets {
	t.Helper()
	config := rest.CopyConfig(server.Config)
	config.WarningHandlerWithContext = rest.NoWarnings{}
	client, err := dynamic.NewForConfig(config)
	check(t, err)
	w := &widgets{t: t, server: server, client: client, group: harness.Group(t), kubeconfig: server.KubeconfigFile}
	w.release(0, versions)
	return w
}

func (w *widgets) crd(versions []string) *apiextensionsv1.CustomResourceDefinition {
	w.t.Helper()
	crd := harness.CRD(w.group, "Widget")
	crd.Spec.Versions = nil
	check(w.t, yaml.Unmarshal([]byte("["+strings.Join(versions, ", ")+"]"), &crd.Spec.Versions))
	crd.Spec.Versions[0].Storage = true
	return crd
}

// release runs apply, requires an exit status, and returns all findings but the schema changes.
func (w *widgets) release(wantExit int, versions []string, flags ...string) []v1alpha1.Finding {
	w.t.Helper()
	file := harness.TempFile(w.t, "crds.yaml", harness.YAML(w.crd(versions)))
	result := harness.Run(w.t, append([]string{"apply", "--kubeconfig", w.kubeconfig, "--set", "widgets", "-f", file, "-o", "json", "--migration-settle=1s"}, flags...)...)
	if result.ExitCode != wantExit {
		w.t.Fatalf("want exit status %d, got %v", wantExit, result)
	}
	var report struct {
		Clusters []struct {
			CRDs []struct{ Findings []v1alpha1.Finding }
		}
	}
	check(w.t, json.Unmarshal([]byte(result.Stdout), &report))
	return slices.DeleteFunc(report.Clusters[0].CRDs[0].Findings, func(f v1alpha1.Finding) bool { return f.Rule == v1alpha1.RuleSchemaChange })
}

// passes requires that a release goes through, with findings as in expect.
func (w *widgets) passes(versions []string, want ...string) {
	w.t.Helper()
	expect(w.t, w.release(0, versions), want)
}

// blocks requires that a release is blocked with nothing written. It then waives the
// findings, so that the test can go on to show the harm.
func (w *widgets) blocks(versions []string, want ...string) []v1alpha1.Finding {
	w.t.Helper()
	before := w.server.EtcdGroup(w.t, w.group)
	findings := w.release(2, versions)
	expect(w.t, findings, want)
	if diff := cmp.Diff(before, w.server.EtcdGroup(w.t, w.group)); diff != "" {
		w.t.Errorf("etcd changed:\n%s", diff)
	}
	var waivers []string
	for _, f := range findings {
		waivers = append(waivers, "--waive", f.ID)
	}
	w.release(0, versions, waivers...)
	return findings
}

// expect compares findings with lines of "severity rule version path objects".
func expect(t *testing.T, findings []v1alpha1.Finding, want []string) {
	t.Helper()
	var got []string
	for _, f := range findings {
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(f.Severity, f.Rule, f.Version, f.Path, f.Objects)), " "))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("want the findings %q, got %+v", want, findings)
	}
}

func (w *widgets) through(version string) dynamic.ResourceInterface {
	return w.client.Resource(schema.GroupVersionResource{Group: w.group, Version: version, Resource: "widgets"}).Namespace("default")
}

// object is the object in v1, with the fields of a YAML mapping.
func (w *widgets) object(content string) *unstructured.Unstructured {
	w.t.Helper()
	obj := &unstructured.Unstructured{}
	check(w.t, yaml.Unmarshal([]byte("{"+content+"}"), &obj.Object))
	obj.SetGroupVersionKind(schema.GroupVersionKind{Group: w.group, Version: "v1", Kind: "Widget"})
	obj.SetName("w")
	return obj
}

// apply is a forced server-side apply, as GitOps tools make them.
func (w *widgets) apply(manager, content string, subresource ...string) {
	w.t.Helper()
	harness.Eventually(w.t, func() error {
		_, err := w.through("v1").Apply(w.t.Context(), "w", w.object(content), metav1.ApplyOptions{FieldManager: manager, Force: true}, subresource...)
		return err
	})
}

// try sends a patch as a dry run, so that a test can repeat it until the server goes
// by the new CRD.
func (w *widgets) try(version string, kind types.PatchType, content string) (*unstructured.Unstructured, error) {
	w.t.Helper()
	obj := w.object(content)
	obj.SetAPIVersion(w.group + "/" + version)
	patch, err := obj.MarshalJSON()
	check(w.t, err)
	options := metav1.PatchOptions{FieldManager: "owner", DryRun: []string{metav1.DryRunAll}}
	if kind == types.ApplyPatchType {
		options.Force = new(true)
	}
	return w.through(version).Patch(w.t.Context(), "w", kind, patch, options)
}

const label = "metadata: {labels: {a: b}}"

// eventuallyFails waits until a patch is answered with an error that holds words.
func (w *widgets) eventuallyFails(version string, kind types.PatchType, content, words string) {
	w.t.Helper()
	harness.Eventually(w.t, func() error {
		_, err := w.try(version, kind, content)
		if _, answered := errors.AsType[*apierrors.StatusError](err); !answered || !strings.Contains(err.Error(), words) {
			return fmt.Errorf("want a refusal with %q, got %w", words, err)
		}
		return nil
	})
}

func (w *widgets) refusesALabel(words string) {
	w.t.Helper()
	w.eventuallyFails("v1", types.MergePatchType, label, words)
}

func (w *widgets) cannotBeApplied() {
	w.t.Helper()
	w.eventuallyFails("v1", types.ApplyPatchType, label, "failed to create typed live object")
}

// eventuallyLeaves waits until a patch leaves a top-level field with a value, in JSON.
func (w *widgets) eventuallyLeaves(version string, kind types.PatchType, content, field, want string) {
	w.t.Helper()
	harness.Eventually(w.t, func() error {
		obj, err := w.try(version, kind, content)
		if err != nil {
			return err
		}
		if got, err := json.Marshal(obj.Object[field]); err != nil || string(got) != want {
			return errors.Join(err, fmt.Errorf("%s is %s, want %s", field, got, want))
		}
		return nil
	})
}

// stillTakesWrites requires that the object can be labelled and applied, once the
// server goes by the new CRD. That shows in a new field, which the release has to add.
func (w *widgets) stillTakesWrites() {
	w.t.Helper()
	w.eventuallyLeaves("v1", types.MergePatchType, "fresh: x", "fresh", `"x"`)
	_, err := w.try("v1", types.ApplyPatchType, label)
	check(w.t, err)
}

const fresh = ", fresh: " + str
