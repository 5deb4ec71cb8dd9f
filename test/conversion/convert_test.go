package conversion_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// A release with something for every kind of rule, and its successor.
var (
	varied = release{
		spec: `{type: object, required: [size], properties: {
  size: {type: integer}, timeoutSeconds: {type: integer, default: 30}, mode: {type: string, enum: [Old, Other]},
  port: {type: string}, legacy: {type: string}, extra: {type: object, additionalProperties: {type: string}},
  ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [port], items: {type: object, required: [port], properties: {port: {type: integer}, name: {type: string}}}},
  hosts: {type: array, items: {type: object, properties: {host: {type: string}, ssl: {type: boolean}}}}}}`,
		status: `{type: object, properties: {phaze: {type: string}}}`,
	}
	variedNext = release{
		spec: `{type: object, required: [scale, tier], x-kubernetes-validations: [{rule: "self.tier != 'none'"}], properties: {
  scale: {type: object, properties: {replicas: {type: integer}}}, timeout: {type: string, default: 1m}, mode: {type: string, enum: [New, Other]},
  port: {type: integer}, tier: {type: string}, zone: {type: string}, extra: {type: object, additionalProperties: {type: string}},
  ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [port], items: {type: object, required: [port], properties: {port: {type: integer}, names: {type: array, items: {type: string}}}}},
  hosts: {type: array, items: {type: object, properties: {host: {type: string}, tls: {type: boolean}}}}}}`,
		status: `{type: object, properties: {phase: {type: string}}}`,
		rules: `[
  {from: .spec.size, to: .spec.scale.replicas},
  {from: .spec.timeoutSeconds, to: .spec.timeout, value: "string(self) + 's'"},
  {from: ".spec.ports[*].name", to: ".spec.ports[*].names", value: "[self]"},
  {from: ".spec.hosts[*].ssl", to: ".spec.hosts[*].tls"},
  {from: .spec.mode, when: "self == 'Old'", value: "'New'"},
  {from: .spec.port, when: "type(self) == string", value: "int(self)"},
  {from: '.spec.extra["example.com/zone"]', to: .spec.zone},
  {to: .spec.tier, value: "'standard'"},
  {from: .spec.legacy, drop: true},
  {from: .status.phaze, to: .status.phase}]`,
	}
)

const (
	variedSpec = `{size: 9007199254740993, timeoutSeconds: 5, mode: Old, port: "80", legacy: ` + private + `, extra: {example.com/zone: a, b: c},
  ports: [{port: 1, name: web}, {port: 2}], hosts: [{host: h, ssl: true}]}`
	variedNextSpec = `{scale: {replicas: 9007199254740993}, timeout: 5s, mode: New, port: 80, tier: standard, zone: a, extra: {b: c},
  ports: [{port: 1, names: [web]}, {port: 2}], hosts: [{host: h, tls: true}]}`
)

func installVaried(t *testing.T, server *harness.Server) *widgets {
	t.Helper()
	w := install(t, server, varied)
	w.create("full", variedSpec)
	w.create("bare", `{size: 1}`)
	must(t, w.patch("full", `{status: {phaze: Ready}}`, "status"))
	return w
}

func (w *widgets) wantVariedConverted() {
	w.t.Helper()
	w.want("full", variedNextSpec)
	w.wantPart("full", "status", `{phase: Ready}`)
	w.want("bare", `{scale: {replicas: 1}, timeout: 30s, tier: standard}`)
}

func (w *widgets) wantVariedAsAtFirst() {
	w.t.Helper()
	w.want("full", variedSpec)
	w.wantPart("full", "status", `{phaze: Ready}`)
	w.want("bare", `{size: 1, timeoutSeconds: 30}`)
	if saved := w.saved("full") + w.saved("bare"); saved != "" {
		w.t.Errorf("something is still saved: %s", saved)
	}
}

// wantOwnerFree requires the first owner to change every converted value, and to remove one.
func (w *widgets) wantOwnerFree() {
	w.t.Helper()
	const changed = `{scale: {replicas: 2}, timeout: 6s, mode: Other, port: 81, tier: gold, extra: {b: c}, ports: [{port: 1, names: [api]}], hosts: [{host: h, tls: false}]}`
	must(w.t, w.declare("full", changed))
	w.want("full", changed)
}

func TestEveryKindOfRuleConvertsAndIsUndone(t *testing.T) {
	onBothServers(t, func(t *testing.T, server *harness.Server) {
		w := installVaried(t, server)
		w.apply(blocked, variedNext.with(func(r *release) { r.rules = "" })).finding(t, v1alpha1.RuleDataLoss, ".spec.size", "--suggest")

		if f := w.apply(fine, variedNext, "--wait=established").finding(t, v1alpha1.RuleConversion, "gitops", "generation"); f.Objects != 2 {
			t.Errorf("%d objects are said to change, want 2", f.Objects)
		}
		w.want("full", `{size: 9007199254740993, scale: {replicas: 9007199254740993}, timeoutSeconds: 5, timeout: 5s, mode: Old, port: "80", legacy: `+private+`,
  tier: standard, zone: a, extra: {example.com/zone: a, b: c}, ports: [{port: 1, name: web, names: [web]}, {port: 2}], hosts: [{host: h, ssl: true, tls: true}]}`)

		w.apply(fine, variedNext)
		w.wantLive(variedNext)
		w.wantVariedConverted()
		if saved := w.saved("full"); !strings.Contains(saved, private) {
			t.Errorf("the dropped value is not saved: %s", saved)
		}

		w.apply(fine, varied)
		w.wantLive(varied)
		w.wantVariedAsAtFirst()

		w.apply(fine, variedNext)
		w.wantVariedConverted()
		w.wantOwnerFree()
	})
}

func TestRulesGoWithANewVersion(t *testing.T) {
	onBothServers(t, func(t *testing.T, server *harness.Server) {
		w := installVaried(t, server)
		next := variedNext.with(func(r *release) { r.version = "v2" })
		w.apply(fine, next)
		w.wantLive(next)
		w.version = "v2"
		w.wantVariedConverted()

		downgrade := w.apply(blocked, varied).finding(t, v1alpha1.RuleDowngrade)
		w.apply(fine, varied, "--waive", downgrade.ID)
		w.wantLive(varied)
		w.version = "v1"
		w.wantVariedAsAtFirst()
		must(t, w.declare("full", `{size: 2, timeoutSeconds: 6, port: "81", hosts: [{host: i}]}`))
	})
}

func TestAVersionThatStaysServedKeepsTheNewFieldsAndItsFence(t *testing.T) {
	onBothServers(t, func(t *testing.T, server *harness.Server) {
		w := install(t, server, plain)
		w.create("w", `{size: 3}`)
		next := moved.with(func(r *release) { r.version, r.beside = "v2", &plain })
		w.apply(fine, next)

		must(t, w.patch("w", `{metadata: {labels: {through: v1}}}`))
		if err := w.patch("w", `{spec: {size: 4}}`); err == nil || !strings.Contains(err.Error(), "moved this field to .spec.scale.replicas") {
			t.Errorf("the old field is not refused with its new place: %v", err)
		}
		w.version = "v2"
		w.want("w", `{scale: {replicas: 3}}`)
		version := w.live().ResourceVersion
		w.apply(fine, next).finding(t, v1alpha1.RuleConversion, "v1 differs from its manifest")
		if w.live().ResourceVersion != version {
			t.Error("the CRD was written again")
		}
	})
}

func TestAPlainMoveWritesEachObjectTwice(t *testing.T) {
	t.Parallel()
	w := install(t, harness.Shared(t, 0), plain)
	const objects = 10
	for i := range objects {
		w.create(fmt.Sprint("w", i), fmt.Sprintf(`{size: %d, colour: red}`, i))
	}
	var writes atomic.Int64
	w.proxy.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if w.isObjectWrite(r) {
			writes.Add(1)
		}
		next.ServeHTTP(rw, r)
	})
	w.apply(fine, moved)
	if got := writes.Load(); got != 2*objects {
		t.Errorf("%d writes, want %d", got, 2*objects)
	}
	must(t, w.declare("w3", `{scale: {replicas: 7}}`))
	w.want("w3", `{scale: {replicas: 7}}`)
}

func TestFinishedRulesDoNotFireAgain(t *testing.T) {
	t.Parallel()
	w := install(t, harness.Shared(t, 0), plain)
	w.create("w", `{size: 1}`)
	filled := plain.with(func(r *release) { r.rules = `[{to: .spec.note, value: "'filled'"}]` })
	w.apply(fine, filled)
	w.want("w", `{size: 1, note: filled}`)

	w.create("later", `{size: 2}`)
	w.apply(fine, moved.with(func(r *release) { r.rules = `[{to: .spec.note, value: "'filled'"}, ` + moved.rules[1:] }))
	w.want("later", `{scale: {replicas: 2}}`)

	// Both conversions are taken back, although the first changed no schema.
	w.apply(fine, plain)
	w.want("w", `{size: 1}`)
	w.want("later", `{size: 2}`)
}

func TestARuleAgainstAnyChangeIsLiftedUntilContract(t *testing.T) {
	onBothServers(t, func(t *testing.T, server *harness.Server) {
		frozen := func(r *release) {
			r.spec = strings.Replace(r.spec, "{type: object, ", `{type: object, x-kubernetes-validations: [{rule: "self == oldSelf", message: frozen}], `, 1)
		}
		w := install(t, server, plain.with(frozen))
		w.create("w", `{size: 3}`)
		w.apply(fine, moved.with(frozen))
		w.want("w", `{scale: {replicas: 3}}`)
		w.wantLive(moved.with(frozen))
	})
}

func TestPlanCountsEachRuleAndShowsValuesOnlyIfAsked(t *testing.T) {
	t.Parallel()
	w := install(t, harness.Shared(t, 0), plain)
	w.create("a", `{size: 1, colour: `+private+`}`)
	w.create("b", `{size: 2}`)
	before := w.live().ResourceVersion

	crd := run(t, fine, w.args("plan", moved)...).CRDs[0]
	if got := fmt.Sprint(crd.Rules); got != "[{rule 1 (move .spec.size to .spec.scale.replicas) 2} {rule 2 (move .spec.colour to .spec.paint) 1}]" {
		t.Errorf("the counts are %s", got)
	}
	var stages []string
	for _, step := range crd.Steps {
		if stage, _, named := strings.Cut(step, ":"); named {
			stages = append(stages, stage)
		}
	}
	if got := strings.Join(slices.Compact(stages), ", "); got != "Expand, Copy, Hold, Cut over, Fence, Contract" {
		t.Errorf("the stages are %s, in %q", got, crd.Steps)
	}
	if quiet := harness.Run(t, w.args("plan", moved)...); strings.Contains(quiet.String(), private) || !strings.Contains(quiet.Stdout, ".spec.paint): 1 object") {
		t.Errorf("want counts and no value, got %v", quiet)
	}
	shown := harness.Run(t, w.args("plan", moved, "--show-objects=1")...).Stdout
	if !strings.Contains(shown, "-   colour: "+private) || !strings.Contains(shown, "+   paint: "+private) || strings.Contains(shown, "replicas: 2") {
		t.Errorf("want a diff of the first object alone, got %s", shown)
	}
	if passedOn := harness.Run(t, w.args("plan", moved, "--show-objects=1", "-o", "markdown")...); passedOn.ExitCode != failed {
		t.Errorf("values go into Markdown: %v", passedOn)
	}
	if w.live().ResourceVersion != before {
		t.Error("plan wrote the CRD")
	}
}

func TestTheRatePacesChanges(t *testing.T) {
	t.Parallel()
	w := install(t, harness.Shared(t, 0), plain)
	for i := range 5 {
		w.create(fmt.Sprint("w", i), `{size: 1}`)
	}
	var first, last atomic.Int64
	w.proxy.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if w.isObjectWrite(r) && strings.Contains(string(harness.Body(r)), `"path":"/spec/scale"`) {
			first.CompareAndSwap(0, time.Now().UnixNano())
			last.Store(time.Now().UnixNano())
		}
		next.ServeHTTP(rw, r)
	})
	w.apply(fine, moved, "--cutover-rate=1", "--wait=established")
	if took := time.Duration(last.Load() - first.Load()); took < 2*time.Second {
		t.Errorf("five objects were changed within %s", took)
	}
}
