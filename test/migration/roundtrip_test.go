package migration_test

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// wantColourSaved requires a release to be blocked for the colour's sake, with no
// object rewritten and storage where it was, and a plan and a second try to agree.
func (w *widgets) wantColourSaved(crd *definition, flags ...string) v1alpha1.Finding {
	w.t.Helper()
	before := w.server.Etcd(w.t, w.group+"/")
	var loss v1alpha1.Finding
	for _, command := range []string{"apply", "plan", "apply"} {
		loss = run(w.t, blocked, w.args(command, crd, flags...)...).blocker(w.t, v1alpha1.RuleDataLoss, ".spec.colour")
		if diff := cmp.Diff(before, w.server.Etcd(w.t, w.group+"/")); diff != "" {
			w.t.Fatalf("objects were rewritten:\n%s", diff)
		}
		w.wantStoring("v1alpha1")
	}
	return loss
}

// forgetful returns a release that stores v1, behind a webhook that forgets the
// colour on the way to one version until it is mended.
func (w *widgets) forgetful(towards string) (crd *definition, mend func()) {
	var mended atomic.Bool
	crd = w.release("v1", "v1alpha1")
	crd.Spec.Conversion = harness.NewConversionWebhook(w.t, func(object *unstructured.Unstructured) {
		if !mended.Load() && object.GroupVersionKind().Version == towards {
			unstructured.RemoveNestedField(object.Object, "spec", "colour")
		}
	}).Conversion
	return crd, func() { mended.Store(true) }
}

func TestAConversionThatForgetsAFieldBlocksUntilItIsMended(t *testing.T) {
	t.Parallel()
	for name, towards := range map[string]string{"on the way there": "v1", "on the way back": "v1alpha1"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := populated(t, harness.Shared(t, 0), 3)
			next, mend := w.forgetful(towards)
			w.wantColourSaved(next)
			w.wantServed("v1alpha1") // A label through v1 would erase the colour.

			mend()
			w.apply(fine, next)
			w.wantMigrated(next)
		})
	}
}

// disguised returns a release whose webhook also marks what it converts, so that its
// loss shows only once storage has switched.
func (w *widgets) disguised() (*definition, *harness.ConversionWebhook) {
	hook := harness.NewConversionWebhook(w.t, func(object *unstructured.Unstructured) {
		unstructured.RemoveNestedField(object.Object, "spec", "colour")
		object.SetAnnotations(map[string]string{"converted": "true"})
	})
	crd := w.release("v1", "v1alpha1")
	crd.Spec.Conversion = hook.Conversion
	return crd, hook
}

func TestALossThatOnlyARoundTripShowsCanBeRolledBackWithoutTheWebhook(t *testing.T) {
	t.Parallel()
	w := populated(t, harness.Shared(t, 0), 2)
	next, hook := w.disguised()
	w.wantColourSaved(next)
	w.wantStorage("v1alpha1", "v1alpha1", "v1")

	hook.Down.Store(true)
	w.apply(fine, w.release("v1alpha1"))
	w.wantMigrated(w.release("v1alpha1"))
}

func TestAVersionIsNotServedBehindAWebhookThatForgetsAField(t *testing.T) {
	t.Parallel()
	w := populated(t, harness.Shared(t, 0), 1)
	hooked, mend := w.forgetful("v1")
	next := w.release("v1alpha1", "v1")
	next.Spec.Conversion = hooked.Spec.Conversion
	w.wantColourSaved(next)
	w.wantServed("v1alpha1")

	mend()
	w.apply(fine, next)
	w.wantMigrated(next)
}

// Before 1.30 a server refuses the dry run of an object that breaks the old schema.
func TestAnObjectThatCannotBeTriedIsNotRewritten(t *testing.T) {
	t.Parallel()
	w := populated(t, harness.SharedVersion(t, "1.29.4"), 1)
	tighten := func(v *apiextensionsv1.CustomResourceDefinitionVersion) {
		v.Schema = v.Schema.DeepCopy()
		v.Schema.OpenAPIV3Schema.Properties["spec"].Properties["size"] = apiextensionsv1.JSONSchemaProps{Type: "integer", Minimum: new(1.0)}
	}
	w.edit("admin", func(live *definition) { tighten(&live.Spec.Versions[0]) })
	next, _ := w.disguised()
	tighten(&next.Spec.Versions[1])
	w.wantColourSaved(next)
}

// crdfleet would rewrite nothing here, but anybody's next write would.
func TestAConversionThatForgetsAFieldBlocksUnderOnRemovalToo(t *testing.T) {
	t.Parallel()
	w := populated(t, harness.Shared(t, 0), 3)
	next, mend := w.forgetful("v1")
	w.wantColourSaved(next, "--migration=OnRemoval")

	mend()
	w.apply(fine, next, "--migration=OnRemoval")
	w.wantStorage("v1", "v1alpha1", "v1")
	w.wantWhole()
}

func TestWhatAConversionForgetsCanBeWaived(t *testing.T) {
	t.Parallel()
	w := populated(t, harness.Shared(t, 0), 3)
	next, _ := w.forgetful("v1")

	w.apply(fine, next, "--waive", w.wantColourSaved(next).ID)
	for _, spec := range w.specs {
		delete(spec, "colour")
	}
	for name, object := range w.stored() {
		if !strings.Contains(object.GetAnnotations()[v1alpha1.AnnotationSaved], private) {
			t.Errorf("the colour of %s is not saved", name)
		}
	}
	w.wantMigrated(next)
}

func TestAConversionMayParkAFieldInAnAnnotation(t *testing.T) {
	t.Parallel()
	const key = "example.com/colour"
	w := populated(t, harness.Shared(t, 0), 3)
	next := w.release("v1", "v1alpha1")
	delete(properties(next), "colour")
	next.Spec.Conversion = harness.NewConversionWebhook(t, func(object *unstructured.Unstructured) {
		spec, _ := object.Object["spec"].(fields)
		if colour, ok := spec["colour"].(string); ok && object.GroupVersionKind().Version == "v1" {
			object.SetAnnotations(map[string]string{key: colour})
			delete(spec, "colour")
		} else if colour, ok := object.GetAnnotations()[key]; ok && spec != nil {
			spec["colour"] = colour
			object.SetAnnotations(nil)
		}
	}).Conversion

	w.apply(fine, next)
	for name, spec := range w.specs {
		delete(spec, "colour")
		w.awaitShown(name, "colour", private)
	}
	w.wantMigrated(next)
}

// mutateUpdates puts a mutating webhook in force.
func (w *widgets) mutateUpdates(mutate func(*unstructured.Unstructured)) {
	w.t.Helper()
	var asked atomic.Bool
	w.server.MutateUpdates(w.t, w.group, func(object *unstructured.Unstructured) {
		asked.Store(true)
		mutate(object)
	})
	harness.Eventually(w.t, func() error {
		if err := w.patch(w.server, "probe", "v1alpha1", "w0", "{}", metav1.DryRunAll); err != nil || asked.Load() {
			return err
		}
		return errors.New("the webhook is not in force")
	})
}

func TestAnAdmissionWebhookThatRemovesAFieldBlocksTheRewrite(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(*widgets){
		"webhooks can be listed":    func(*widgets) {},
		"webhooks cannot be listed": func(w *widgets) { w.actAs(w.joinedRights()...) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := populated(t, harness.Shared(t, 0), 3)
			arrange(w)
			w.mutateUpdates(func(object *unstructured.Unstructured) {
				unstructured.RemoveNestedField(object.Object, "spec", "colour")
			})
			w.wantColourSaved(w.release("v1", "v1alpha1"))
		})
	}
}

func TestAnAdmissionWebhookMayAddALabel(t *testing.T) {
	t.Parallel()
	w := populated(t, harness.Shared(t, 0), 3)
	w.mutateUpdates(func(object *unstructured.Unstructured) { object.SetLabels(map[string]string{"seen": "true"}) })

	w.apply(fine, w.release("v1", "v1alpha1"))
	w.wantMigrated(w.release("v1", "v1alpha1"))
	if labels := w.stored()["w0"].GetLabels(); labels["seen"] != "true" {
		t.Errorf("the webhook left the labels %v", labels)
	}
}

// dryRunsOfAMigration returns the names of the objects that user tries in a dry run.
func (w *widgets) dryRunsOfAMigration(user *harness.User) (names []string) {
	w.t.Helper()
	w.apply(fine, w.release("v1", "v1alpha1"))
	w.wantMigrated(w.release("v1", "v1alpha1"))
	for _, request := range w.server.Requests(w.t, harness.Filter{User: user.Name, Resource: "widgets", DryRun: new(true)}) {
		names = append(names, request.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestNoObjectGetsADryRunWhereNothingCouldAlterIt(t *testing.T) {
	t.Parallel()
	w := populated(t, harness.Shared(t, 0), 3)
	user := w.actAs(append(w.joinedRights(), harness.Rule("admissionregistration.k8s.io", "*", "list"))...)
	if got := w.dryRunsOfAMigration(user); len(got) > 0 {
		t.Errorf("want no dry run, got those of %v", got)
	}
}

func TestEveryObjectGetsADryRunWhereWebhooksCannotBeListed(t *testing.T) {
	t.Parallel()
	w := populated(t, harness.Shared(t, 0), 3)
	if got := w.dryRunsOfAMigration(w.actAs(w.joinedRights()...)); !slices.Equal(got, []string{"w0", "w1", "w2"}) {
		t.Errorf("want a dry run of each object, got those of %v", got)
	}
}
