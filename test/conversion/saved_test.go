package conversion_test

import (
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

var (
	colourless = release{spec: `{type: object, properties: {size: {type: integer}, note: {type: string}}}`}
	// repainted has the colour again, in a schema that is not the first.
	repainted = release{spec: `{type: object, properties: {size: {type: integer}, colour: {type: string}, note: {type: string}, gloss: {type: boolean}}}`}
)

// waiver returns the flag that lets a release drop the colour.
func (w *widgets) waiver(r release) string {
	w.t.Helper()
	return "--waive=" + w.apply(blocked, r).finding(w.t, v1alpha1.RuleDataLoss, ".spec.colour").ID
}

func (w *widgets) restore(says string, flags ...string) {
	w.t.Helper()
	harness.Eventually(w.t, func() error { return w.declare("probe", `{}`) })
	if result := harness.Run(w.t, append([]string{"restore", w.name(), "--kubeconfig", w.kubeconfig}, flags...)...); result.ExitCode != fine ||
		!strings.Contains(result.Stdout, says) || strings.Contains(result.String(), private) {
		w.t.Fatalf("want %q, got %v", says, result)
	}
}

func TestAWaivedValueIsSavedAndRestored(t *testing.T) {
	onBothServers(t, func(t *testing.T, server *harness.Server) {
		w := install(t, server, plain)
		w.create("w", `{size: 1, colour: `+private+`}`)
		w.create("repainted", `{colour: red}`)
		w.apply(fine, colourless, w.waiver(colourless))
		w.wantLive(colourless)
		must(t, w.patch("w", `{spec: {size: 2}}`))
		w.restore("restored 0 values in 0 objects; 2 values left saved")

		w.apply(fine, repainted)
		w.create("repainted", `{colour: blue, gloss: true}`)
		w.restore("would restore 1 value in 1 object", "--dry-run")
		w.want("w", `{size: 2}`)
		w.restore("restored 1 value in 1 object; 1 value left saved")
		w.want("w", `{size: 2, colour: `+private+`}`)
		w.want("repainted", `{colour: blue, gloss: true}`)
		must(t, w.declare("w", `{colour: green}`))

		w.restore("discarded the saved values of 1 object", "--discard")
		if saved := w.saved("w") + w.saved("repainted"); saved != "" {
			t.Errorf("still saved: %s", saved)
		}
	})
}

func TestGoingBackRestoresAWaivedValueButNotInACopy(t *testing.T) {
	t.Parallel()
	w := install(t, harness.Shared(t, 0), plain)
	w.create("w", `{size: 1, colour: red}`)
	next := colourless.with(func(r *release) { r.version = "v1beta1" })
	plan := w.apply(blocked, next)
	w.apply(fine, next, "--waive", plan.finding(t, v1alpha1.RuleDataLoss).ID, "--waive", plan.finding(t, v1alpha1.RuleDowngrade).ID)
	w.version = "v1beta1"
	w.create("child", `{size: 1}`)
	must(t, w.patch("child", `{metadata: {annotations: {crdfleet.io/saved: '`+w.saved("w")+`'}}}`))

	w.apply(fine, plain)
	w.version = "v1"
	w.want("w", `{size: 1, colour: red}`)
	w.want("child", `{size: 1}`)
}

func TestAValueThatCannotBeSavedBlocksUntilSavingIsOff(t *testing.T) {
	t.Parallel()
	for says, prepare := range map[string]func(*widgets){
		"no room": func(w *widgets) { w.create("w", `{colour: `+strings.Repeat("x", 300<<10)+`}`) },
		"permission to patch": func(w *widgets) {
			w.create("w", `{colour: red}`)
			w.actAs("list")
		},
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			w := install(t, harness.Shared(t, 0), plain)
			prepare(w)
			waiver := w.waiver(colourless)
			w.apply(blocked, colourless, waiver).finding(t, v1alpha1.RuleConversionFailed, says, "default/w", "--save=false")
			w.wantLive(plain)
			w.apply(fine, colourless, waiver, "--save=false")
			w.wantLive(colourless)
		})
	}
}

func TestWithSavingOffNoAnnotationIsLeft(t *testing.T) {
	t.Parallel()
	w := installVaried(t, harness.Shared(t, 0))
	w.apply(fine, variedNext, "--save=false")
	w.wantVariedConverted()
	if saved := w.saved("full"); saved != "" {
		t.Errorf("saved: %s", saved)
	}
	w.wantOwnerFree()
}

func TestAnObjectEditedSinceBlocksTheWayBackUntilThereAreRulesForIt(t *testing.T) {
	t.Parallel()
	w := install(t, harness.Shared(t, 0), plain)
	w.create("edited", `{size: 1, colour: red}`)
	w.create("untouched", `{size: 2}`)
	w.apply(fine, moved)
	must(t, w.declare("edited", `{scale: {replicas: 5}, paint: red}`))
	must(t, w.declare("new", `{scale: {replicas: 6}}`))

	if f := w.apply(blocked, plain).finding(t, v1alpha1.RuleDataLoss, ".spec.scale"); strings.Join(f.Examples, " ") != "default/edited default/new" {
		t.Errorf("it names %v", f.Examples)
	}
	w.apply(fine, plain.with(func(r *release) { r.rules = `[{from: .spec.scale.replicas, to: .spec.size}]` }))
	w.want("edited", `{size: 5, colour: red}`)
	w.want("untouched", `{size: 2}`)
	w.want("new", `{size: 6}`)

	w.apply(fine, moved)
	w.want("edited", `{scale: {replicas: 5}, paint: red}`)
	w.want("untouched", `{scale: {replicas: 2}}`)
	w.want("new", `{scale: {replicas: 6}}`)
}
