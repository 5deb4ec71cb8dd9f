package conversion_test

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestWhatCannotBeConvertedIsNamedAndNothingIsWritten(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		rules string
		flags []string
		rule  v1alpha1.Rule
		says  string
	}{
		"a failing expression":  {rules: `[{from: .spec.colour, to: .spec.scale.replicas, value: "int(self)"}, {from: .spec.size, drop: true}]`, rule: v1alpha1.RuleConversionFailed, says: "(default/bad): rule 1"},
		"a field that is taken": {rules: `[{from: .spec.colour, to: .spec.note}, {from: .spec.size, drop: true}]`, rule: v1alpha1.RuleConversionFailed, says: "overwrite: true"},
		"a rule that fires again": {
			rules: `[{from: .spec.note, value: "self + 's'"}, ` + moved.rules[1:], rule: v1alpha1.RuleConversionFailed, says: "would change the converted object again",
		},
		"a field that is missed": {rules: `[{from: .spec.size, to: .spec.scale.replicas}]`, rule: v1alpha1.RuleDataLoss, says: ".spec.colour"},
		"an invalid result":      {rules: `[{from: .spec.colour, to: .spec.scale.replicas}, {from: .spec.size, drop: true}]`, rule: v1alpha1.RuleInvalidObjects, says: ".spec.scale.replicas"},
		"a policy of no writes":  {rules: moved.rules, flags: []string{"--migration=Never"}, rule: v1alpha1.RuleRejected, says: "Never"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := install(t, harness.Shared(t, 0), plain)
			w.create("bad", `{colour: `+private+`, note: other}`)
			w.create("good", `{size: 1}`)
			before := []string{w.live().ResourceVersion, w.get("good").GetResourceVersion()}
			next := moved.with(func(r *release) { r.rules = tc.rules })
			f := w.apply(blocked, next, tc.flags...).finding(t, tc.rule, tc.says)
			if tc.rule == v1alpha1.RuleConversionFailed {
				w.apply(blocked, next, "--waive", f.ID)
			}
			if !slices.Equal(before, []string{w.live().ResourceVersion, w.get("good").GetResourceVersion()}) {
				t.Error("something was written")
			}
		})
	}
}

func TestARenamedListKeyBlocks(t *testing.T) {
	t.Parallel()
	keyed := func(key string) string {
		return strings.ReplaceAll(`{type: object, properties: {ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [KEY],
  items: {type: object, required: [KEY], properties: {KEY: {type: string}}}}}}`, "KEY", key)
	}
	w := install(t, harness.Shared(t, 0), release{spec: keyed("name")})
	w.apply(blocked, release{spec: keyed("id"), rules: `[{from: ".spec.ports[*].name", to: ".spec.ports[*].id"}]`}).
		finding(t, v1alpha1.RuleRejected, ".spec.ports[*].name is a key of its list")
}

func TestAdmissionThatStandsInTheWayWithdrawsExpand(t *testing.T) {
	t.Parallel()
	for name, admit := range map[string]func(w *widgets, active *atomic.Bool){
		"does not come back": func(w *widgets, active *atomic.Bool) {
			w.server.MutateUpdates(w.t, w.group, func(obj *unstructured.Unstructured) {
				if active.Load() {
					unstructured.RemoveNestedField(obj.Object, "spec", "paint")
				}
			})
		},
		"puts an old field back": func(w *widgets, active *atomic.Bool) {
			w.server.MutateUpdates(w.t, w.group, func(obj *unstructured.Unstructured) {
				if active.Load() {
					obj.Object["spec"].(fields)["size"] = int64(3)
				}
			})
		},
		"denied the request": func(w *widgets, active *atomic.Bool) {
			w.server.AdmitUpdates(w.t, w.group, func(r *admissionv1.AdmissionRequest) error {
				if active.Load() && r.Name == "z" && !strings.Contains(string(r.Object.Raw), `"size":`) {
					return errors.New(private + " needs a size")
				}
				return nil
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := install(t, harness.Shared(t, 0), plain)
			w.create("a", `{size: 3, colour: red}`)
			w.create("z", `{size: 3, colour: red}`)
			var active atomic.Bool
			active.Store(true)
			admit(w, &active)
			before := w.get("a").GetResourceVersion()

			w.apply(blocked, moved).finding(t, v1alpha1.RuleConversionFailed, name, "default/z")
			w.wantLive(plain)
			if w.get("a").GetResourceVersion() != before {
				t.Error("an object was written")
			}
			if state := run(t, fine, w.args("plan", plain)...).State; state != v1alpha1.StateSynced {
				t.Errorf("the last release is %s", state)
			}

			active.Store(false)
			w.apply(fine, moved)
			w.want("z", `{scale: {replicas: 3}, paint: red}`)
		})
	}
}
