package migration_test

import (
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// onEachServer has test drop the colour, which no object sets, from the one
// version that there is. crdfleet may not watch objects.
func onEachServer(t *testing.T, test func(w *widgets, next *definition)) {
	for name, server := range map[string]func(*testing.T) *harness.Server{
		"current": func(t *testing.T) *harness.Server { return harness.Shared(t, 0) },
		"1.29":    func(t *testing.T) *harness.Server { return harness.SharedVersion(t, "1.29.4") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := populated(t, server(t), 0)
			w.create(w.object("v1alpha1", "early"), fields{"size": int64(1)})
			w.actAs(w.joinedRights()...)
			next := w.release("v1alpha1")
			delete(properties(next), "colour")
			test(w, next)
		})
	}
}

// wantLateColourKept requires that an ordinary write does not prune the colour of "late".
func (w *widgets) wantLateColourKept() {
	w.t.Helper()
	if _, ok := properties(w.live())["colour"]; !ok {
		w.t.Fatal("the colour has left the schema")
	}
	w.awaitShown("late", "colour", private)
	must(w.t, w.patch(w.server, "labeller", "v1alpha1", "late", `{"metadata":{"labels":{"edited":"true"}}}`))
	w.specs["late"] = fields{"colour": private}
	w.wantWhole()
}

func TestAFieldSetJustBeforeItsRemovalStays(t *testing.T) {
	t.Parallel()
	onEachServer(t, func(w *widgets, next *definition) {
		w.before(isCRDWrite, func() error {
			return serverSideApply(w.t, w.server, "gitops", w.object("v1alpha1", "late"), fields{"colour": private})
		})
		w.apply(blocked, next).blocker(w.t, v1alpha1.RuleDataLoss, ".spec.colour")
		w.wantLateColourKept()
	})
}

func TestAFieldSetByAWriteHeldOpenAcrossItsRemovalStays(t *testing.T) {
	t.Parallel()
	onEachServer(t, func(w *widgets, next *definition) {
		slow := w.afterTheSwitch(w.openWrite(w.server, types.ApplyPatchType, "late",
			fmt.Sprintf(`{"apiVersion":"%s/v1alpha1","kind":"Widget","metadata":{"name":"late"},"spec":{"colour":%q}}`, w.group, private)))
		w.apply(blocked, next, settle).blocker(w.t, v1alpha1.RuleDataLoss, ".spec.colour")
		must(w.t, slow())
		w.wantLateColourKept()
	})
}

func TestAFieldThatNobodySetsIsRemoved(t *testing.T) {
	t.Parallel()
	onEachServer(t, func(w *widgets, next *definition) {
		w.apply(fine, next)
		w.wantMigrated(next)
	})
}

// wantPaintKeptOrRefused judges the answer to a write of the colour of "late", and
// returns the exit status that the retirement then has to end with.
func (w *widgets) wantPaintKeptOrRefused(answer error) (exit int) {
	w.t.Helper()
	defer w.wantWhole()
	if apierrors.IsInvalid(answer) || apierrors.IsNotFound(answer) {
		return fine
	}
	must(w.t, answer)
	w.specs["late"]["colour"] = private
	return blocked
}

func TestAnOldFieldSetDuringARetirementIsKeptOrRefused(t *testing.T) {
	t.Parallel()
	w, next := aboutToDropColour(t)
	answers := make(chan error, 1)
	w.before(w.isRewrite, func() error {
		answers <- w.patch(w.server, "painter", "v1alpha1", "late", paint)
		return nil
	})

	result := harness.Run(t, w.args("apply", next)...)
	if len(answers) == 0 {
		t.Fatalf("no object was rewritten: %v", result)
	}
	if want := w.wantPaintKeptOrRefused(<-answers); result.ExitCode != want {
		t.Errorf("want exit status %d, got %v", want, result)
	}
}

func TestAnOldFieldSetOnceTheCRDIsEstablishedIsKeptOrRefused(t *testing.T) {
	t.Parallel()
	w, next := aboutToDropColour(t)
	w.apply(fine, next, "--wait=established")
	w.awaitStorage("early")

	w.apply(w.wantPaintKeptOrRefused(w.patch(w.server, "painter", "v1alpha1", "late", paint)), next)
	w.wantWhole()
}

func TestANewFieldOutlivesASwitchBack(t *testing.T) {
	t.Parallel()
	w := populated(t, harness.Shared(t, 0), 0)
	for _, name := range []string{"probe", "shaped", "late"} {
		w.create(w.object("v1alpha1", name), fields{"size": int64(1)})
	}
	next := harness.CRD(w.group, "Widget", harness.WithField("shape", "string"))
	finish := w.openWrite(w.server, types.MergePatchType, "late", paint)
	w.apply(fine, next, "--wait=established")
	must(t, finish())
	w.awaitStorage("probe")
	harness.Eventually(t, func() error { return w.patch(w.server, "shaper", "v1", "shaped", `{"spec":{"shape":"round"}}`) })
	w.specs["late"]["colour"], w.specs["shaped"]["shape"] = private, "round"
	w.wantWhole()

	w.apply(blocked, next).blocker(t, v1alpha1.RuleDataLoss, ".spec.colour")
	w.wantStoring("v1alpha1")
	w.awaitStorage("probe")
	must(t, w.patch(w.server, "operator", "v1alpha1", "shaped", `{"spec":{"size":2}}`))
	w.specs["shaped"]["size"] = int64(2)
	w.wantWhole()
}

func TestAFieldWithNoTypeIsFencedToo(t *testing.T) {
	t.Parallel()
	w := newWidgets(t, harness.Shared(t, 0))
	old := w.release("v1alpha1")
	properties(old)["values"] = apiextensionsv1.JSONSchemaProps{XPreserveUnknownFields: new(true)}
	w.apply(fine, old)
	w.populate("v1alpha1", 1)
	var writes atomic.Int32
	w.before(func(r *http.Request) bool { return isCRDWrite(r) && writes.Add(1) == 2 }, func() error {
		if err := serverSideApply(t, w.server, "gitops", w.object("v1alpha1", "late"), fields{"values": fields{"a": "b"}}); !apierrors.IsInvalid(err) {
			return errors.Join(errors.New("a value that comes after the last check is not refused"), err)
		}
		return nil
	})
	w.apply(fine, w.release("v1alpha1"))
	w.wantMigrated(w.release("v1alpha1"))
}

func TestAReleaseThatIsValidOnlyAsABridgeIsNotBegun(t *testing.T) {
	t.Parallel()
	w := populated(t, harness.Shared(t, 0), 0)
	next := w.release("v1alpha1")
	delete(properties(next), "colour")
	root := next.Spec.Versions[0].Schema.OpenAPIV3Schema
	spec := root.Properties["spec"]
	spec.XValidations = apiextensionsv1.ValidationRules{{Rule: "!has(self.colour) || self.colour != 'x'"}}
	root.Properties["spec"] = spec
	unchanged(t, w.server, w.group, func() { w.apply(blocked, next).blocker(t, v1alpha1.RuleRejected, "") })
}
