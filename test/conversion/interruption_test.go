package conversion_test

import (
	"context"
	"net/http"
	"os/exec"
	"sync"
	"testing"

	"github.com/crdfleet/crdfleet/test/harness"
)

// applyUntil kills crdfleet once the server has carried out so many of its writes,
// before it hears of the last. It reports whether that happened.
func (w *widgets) applyUntil(limit int, r release) (killed bool) {
	w.t.Helper()
	ctx, kill := context.WithCancel(w.t.Context())
	defer kill()
	var mu sync.Mutex
	w.proxy.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if !harness.IsWrite(r) || harness.On("", "/selfsubjectaccessreviews")(r) {
			next.ServeHTTP(rw, r)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if limit--; limit < 0 {
			panic(http.ErrAbortHandler)
		}
		harness.Rewrite(harness.Any, func(body []byte) []byte {
			if limit == 0 {
				kill()
				panic(http.ErrAbortHandler)
			}
			return body
		})(rw, r, next)
	})
	defer w.proxy.Intercept(nil)
	if out, err := exec.CommandContext(ctx, harness.Binary(w.t), w.args("apply", r)...).CombinedOutput(); err != nil && ctx.Err() == nil {
		w.t.Fatalf("apply: %v\n%s", err, out)
	}
	return ctx.Err() != nil
}

// applyKilledAfterEachWrite returns the number of kills that it took.
func (w *widgets) applyKilledAfterEachWrite(r release) (kills int) {
	w.t.Helper()
	// A process that finds Expand writes every object once, to store its defaults.
	for limit := 1; w.applyUntil(limit, r); kills++ {
		if limit = 1; kills%4 == 3 {
			limit = 4
		}
		if kills > 60 {
			w.t.Fatal("it gets no further")
		}
	}
	return kills
}

func TestAKillAfterAnyWriteLosesNothing(t *testing.T) {
	onBothServers(t, func(t *testing.T, server *harness.Server) {
		w := installVaried(t, server)
		if kills := w.applyKilledAfterEachWrite(variedNext); kills < 6 {
			t.Errorf("only %d kills", kills)
		}
		w.wantLive(variedNext)
		w.wantVariedConverted()
		w.applyKilledAfterEachWrite(varied)
		w.wantLive(varied)
		w.wantVariedAsAtFirst()
		must(t, w.declare("full", `{size: 2, timeoutSeconds: 6, port: "81", hosts: [{host: i}]}`))
	})
}

func TestGoingBackFromAnyStageGivesTheObjectsBack(t *testing.T) {
	t.Parallel()
	for name, writes := range map[string]int{"Expand": 1, "Copy": 2, "Hold": 3, "Cut over": 5, "Fence": 6} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := install(t, harness.Shared(t, 0), plain)
			w.create("w", `{size: 3, colour: red}`)
			if !w.applyUntil(writes, moved) {
				t.Fatal("it was not killed")
			}
			w.apply(fine, plain)
			w.wantLive(plain)
			w.want("w", `{size: 3, colour: red}`)
			if saved := w.saved("w"); saved != "" {
				t.Errorf("still saved: %s", saved)
			}
			must(t, w.declare("w", `{size: 4}`))
			w.want("w", `{size: 4}`)
		})
	}
}

func TestARuleThatIsMendedDuringHoldMendsTheCopies(t *testing.T) {
	t.Parallel()
	w := install(t, harness.Shared(t, 0), plain)
	w.create("w", `{size: 3}`)
	w.apply(fine, moved.with(func(r *release) { r.rules = `[{from: .spec.size, to: .spec.scale.replicas, value: "self * 100"}]` }), "--wait=established")
	w.want("w", `{size: 3, scale: {replicas: 300}}`)
	w.apply(fine, moved)
	w.want("w", `{scale: {replicas: 3}}`)
}
