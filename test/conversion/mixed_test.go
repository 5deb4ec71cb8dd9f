package conversion_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crdfleet/crdfleet/pkg/manifest"
	"github.com/crdfleet/crdfleet/test/harness"
)

// These tests edit objects while nobody follows, which leaves the least to go by.

var (
	reporting     = plain.with(func(r *release) { r.status = `{type: object, properties: {id: {type: string}, phase: {type: string}}}` })
	reportingNext = moved.with(func(r *release) {
		r.status = `{type: object, properties: {providerID: {type: string}, phase: {type: string}}}`
		r.rules = `[{from: .status.id, to: .status.providerID}, ` + r.rules[1:]
	})
	defaulting = release{spec: `{type: object, properties: {size: {type: integer, default: 1}, colour: {type: string}, note: {type: string}}}`}
)

func (w *widgets) expand(r release) {
	w.t.Helper()
	w.apply(fine, r, "--wait=established")
}

func TestANewOperatorMayDropTheOldFieldsOfSpecOrStatus(t *testing.T) {
	t.Parallel()
	w := install(t, harness.Shared(t, 0), reporting)
	for _, name := range []string{"put", "report"} {
		w.create(name, `{size: 3, colour: red}`)
		must(t, w.patch(name, `{status: {id: i-1}}`, "status"))
	}
	w.expand(reportingNext)
	must(t, w.replace("put", "size", "colour"))
	report := w.get("report")
	report.Object["status"] = fields{"providerID": "i-1", "phase": "Ready"}
	must(t, w.replaceStatus(report))
	w.apply(fine, reportingNext)
	w.want("put", `{scale: {replicas: 3}, paint: red}`)
	w.wantPart("report", "status", `{providerID: i-1, phase: Ready}`)
}

func TestACopyInTheStatusFollowsAFieldThatIsClearedAndSetAgain(t *testing.T) {
	t.Parallel()
	w := install(t, harness.Shared(t, 0), reporting)
	w.create("w", `{size: 3}`)
	must(t, w.patch("w", `{status: {id: i-1, phase: Ready}}`, "status"))
	w.hold(reportingNext)
	must(t, w.patch("w", `{status: {id: i-2}}`, "status"))
	w.wantPart("w", "status", `{id: i-2, providerID: i-2, phase: Ready}`)
	must(t, w.patch("w", `{status: {id: null}}`, "status"))
	w.wantPart("w", "status", `{phase: Ready}`)
	must(t, w.patch("w", `{status: {id: i-3}}`, "status"))
	w.wantPart("w", "status", `{id: i-3, providerID: i-3, phase: Ready}`)
}

func TestAnOldDefaultIsNoEdit(t *testing.T) {
	t.Parallel()
	w := install(t, harness.Shared(t, 0), defaulting)
	for _, name := range []string{"put", "applied", "edited"} {
		w.create(name, `{size: 3}`)
	}
	w.expand(moved)
	must(t, errors.Join(w.replace("put", "size"), w.declare("applied", `{scale: {replicas: 3}}`), w.patch("edited", `{spec: {size: 1}}`)))
	w.apply(fine, moved)
	w.want("put", `{scale: {replicas: 3}}`)
	w.want("applied", `{scale: {replicas: 3}}`)
	w.want("edited", `{scale: {replicas: 1}}`)
}

func TestAnOldDefaultMakesWayForItsSuccessor(t *testing.T) {
	t.Parallel()
	w := install(t, harness.Shared(t, 0), release{spec: `{type: object, properties: {size: {type: integer, default: 1}, replicas: {type: integer}}}`})
	w.create("w", `{replicas: 5}`)
	w.apply(fine, release{spec: `{type: object, properties: {replicas: {type: integer}}}`, rules: `[{from: .spec.size, to: .spec.replicas}]`})
	w.want("w", `{replicas: 5}`)
}

func TestAnApplyRemovesOnlyWhatItsOwnManifestHad(t *testing.T) {
	t.Parallel()
	w := install(t, harness.Shared(t, 0), plain)
	// kubectl sends this patch for a client-side apply.
	kubectl := func(name, spec, patch string) {
		last, _ := json.Marshal(fields{"spec": w.parse(spec)})
		must(t, w.patch(name, fmt.Sprintf(`{metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '%s'}}, spec: %s}`, last, patch)))
	}
	for _, name := range []string{"old", "new", "dropped"} {
		w.create(name, `{note: a}`)
	}
	kubectl("old", `{colour: red}`, `{colour: red}`)
	stop := w.hold(moved)
	kubectl("new", `{paint: blue}`, `{paint: blue}`)
	must(t, w.patch("dropped", `{spec: {paint: green}}`))
	w.awaitNoted("new", "blue")
	w.awaitNoted("dropped", "green")
	stop()

	kubectl("old", `{}`, `{colour: null}`)
	kubectl("new", `{}`, `{paint: null}`)
	must(t, w.patch("dropped", `{spec: {paint: null}}`))
	harness.Eventually(t, func() error {
		// An entry of managedFields has its time in seconds.
		if first := w.get("dropped").GetCreationTimestamp(); time.Since(first.Time) < 2*time.Second {
			return errors.New("too soon")
		}
		return w.declare("dropped", `{note: b}`)
	})
	w.apply(fine, moved)
	w.want("old", `{note: a}`)
	w.want("new", `{note: a}`)
	w.want("dropped", `{note: b, paint: green}`)
}

func TestFieldsThatDriftHidesDuringHoldWereRemovedByNobody(t *testing.T) {
	inHold(t, func(t *testing.T, w *widgets) {
		w.create("lone", `{colour: blue}`)
		stop := w.hold(moved)
		bundle, err := manifest.Parse(manifest.File{Name: "crd.yaml", Data: w.source(moved)})
		must(t, err)
		// crdfleet does not hear of the drift, and goes on following.
		w.proxy.Intercept(harness.Fail(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/customresourcedefinitions") }, http.StatusConflict))
		live := w.live()
		live.Spec = bundle.CRDs()[0].Object().Spec
		must(t, w.server.Client.Update(t.Context(), live))
		w.want("lone", `{paint: blue}`)
		must(t, w.patch("lone", `{metadata: {labels: null}, spec: {colour: null}}`))
		harness.Consistently(t, 3*time.Second, func() error {
			if w.get("lone").Object["spec"].(fields)["paint"] != "blue" {
				return errors.New("the copy has gone")
			}
			return nil
		})
		stop()
		w.proxy.Intercept(nil)
		w.apply(fine, moved)
		w.want("lone", `{paint: blue}`)
		w.want("w", `{scale: {replicas: 3}, paint: red}`)
	})
}

func TestAnEditToTheNewDefaultDuringTheFenceStands(t *testing.T) {
	t.Parallel()
	w := install(t, harness.Shared(t, 0), plain)
	w.create("w", `{size: 3}`)
	next := release{spec: `{type: object, properties: {replicas: {type: integer, default: 1}}}`, rules: `[{from: .spec.size, to: .spec.replicas}]`}
	var edit sync.Once
	w.proxy.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if harness.On(http.MethodGet, "/v1/widgets")(r) && strings.Contains(w.live().Annotations["crdfleet.io/converting"], "Fence") {
			edit.Do(func() {
				if err := w.patch("w", `{spec: {replicas: 1}}`); err != nil {
					t.Error(err)
				}
			})
		}
		next.ServeHTTP(rw, r)
	})
	w.apply(fine, next)
	w.want("w", `{replicas: 1}`)
}

func TestAReleaseMayOvertakeOneThatIsInHold(t *testing.T) {
	t.Parallel()
	w := install(t, harness.Shared(t, 0), plain)
	third := release{
		spec:  `{type: object, properties: {scale: {type: object, properties: {replicas: {type: integer}}}, tint: {type: string}, note: {type: string}}}`,
		rules: strings.TrimSuffix(moved.rules, "]") + `, {from: .spec.paint, to: .spec.tint}]`,
	}
	w.create("w", `{colour: red}`)
	w.create("edited", `{colour: red}`)
	w.expand(moved)
	must(t, w.patch("edited", `{spec: {paint: green}}`))
	w.expand(third)
	w.want("w", `{colour: red, paint: red, tint: red}`)
	w.apply(fine, third)
	w.wantLive(third)
	w.want("w", `{tint: red}`)
	w.want("edited", `{tint: green}`)
}

func TestADroppedEditOutlastsAConflictInTheLastSweep(t *testing.T) {
	t.Parallel()
	w := install(t, harness.Shared(t, 0), plain)
	w.create("w", `{colour: red}`)
	stop := w.hold(moved)
	must(t, w.patch("w", `{spec: {paint: green}}`))
	w.awaitNoted("w", "green")
	stop()
	var dropped, overtaken atomic.Bool
	w.proxy.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		var err error
		switch {
		case harness.IsWrite(r) && strings.Contains(string(harness.Body(r)), `"stage":"Fence"`) && !dropped.Swap(true):
			err = w.replace("w", "paint")
		case w.isObjectWrite(r) && dropped.Load() && !overtaken.Swap(true):
			err = w.patch("w", `{spec: {note: x}}`)
		}
		if err != nil {
			t.Error(err)
		}
		next.ServeHTTP(rw, r)
	})
	w.apply(fine, moved)
	w.want("w", `{paint: green, note: x}`)
}

func TestADroppedEditOutlastsAConflictOnTheWayBack(t *testing.T) {
	t.Parallel()
	w := install(t, harness.Shared(t, 0), plain)
	w.create("w", `{note: a}`)
	stop := w.hold(moved)
	must(t, w.patch("w", `{spec: {paint: green}}`))
	w.awaitNoted("w", "green")
	stop()
	must(t, w.replace("w", "paint"))
	var overtaken atomic.Bool
	w.proxy.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if w.isObjectWrite(r) && !overtaken.Swap(true) {
			if err := w.declare("w", `{note: b}`); err != nil {
				t.Error(err)
			}
		}
		next.ServeHTTP(rw, r)
	})
	w.apply(fine, plain.with(func(r *release) { r.rules = `[{from: .spec.paint, to: .spec.colour}]` }))
	w.want("w", `{colour: green, note: b}`)
}
