package conversion_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/crdfleet/crdfleet/test/harness"
)

// inHold runs a test on both servers, with crdfleet watching the objects and with it polling them.
func inHold(t *testing.T, test func(*testing.T, *widgets)) {
	onBothServers(t, func(t *testing.T, server *harness.Server) {
		for name, verbs := range map[string][]string{"watching": {"list", "patch", "watch"}, "polling": {"list", "patch"}} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				w := install(t, server, plain)
				w.create("w", `{size: 3, colour: red}`)
				w.actAs(verbs...)
				test(t, w)
			})
		}
	})
}

// awaitNoted waits until the annotation has a value.
func (w *widgets) awaitNoted(name, value string) {
	w.t.Helper()
	harness.Eventually(w.t, func() error {
		if saved := w.saved(name); !strings.Contains(saved, value) {
			return fmt.Errorf("%s is not in %s", value, saved)
		}
		return nil
	})
}

func TestACopyFollowsItsOriginalUntilItIsEditedItself(t *testing.T) {
	inHold(t, func(t *testing.T, w *widgets) {
		stop := w.hold(moved)
		must(t, w.declare("w", `{size: 4, colour: red}`))
		w.want("w", `{size: 4, scale: {replicas: 4}, colour: red, paint: red}`)
		must(t, w.patch("w", `{spec: {colour: null}}`))
		w.want("w", `{size: 4, scale: {replicas: 4}}`)
		must(t, w.declare("new", `{colour: blue}`))
		w.want("new", `{colour: blue, paint: blue}`)

		must(t, w.patch("w", `{spec: {scale: {replicas: 77}}}`))
		must(t, w.declare("w", `{size: 5}`))
		stop()
		w.apply(fine, moved)
		w.want("w", `{scale: {replicas: 77}}`)
	})
}

func TestWhatAnOldOperatorDropsIsPutBack(t *testing.T) {
	inHold(t, func(t *testing.T, w *widgets) {
		stop := w.hold(moved)
		must(t, w.replace("w", "scale", "paint"))
		w.want("w", `{size: 3, scale: {replicas: 3}, colour: red, paint: red}`)

		must(t, w.patch("w", `{spec: {paint: green}}`))
		must(t, w.declare("new", `{paint: blue}`))
		w.awaitNoted("w", "green")
		w.awaitNoted("new", "blue")
		must(t, errors.Join(w.replace("w", "scale", "paint"), w.replace("new", "scale", "paint")))
		w.want("w", `{size: 3, scale: {replicas: 3}, colour: red, paint: green}`)
		w.want("new", `{paint: blue}`)

		// What it drops while nobody follows comes back at the cut-over.
		stop()
		must(t, w.replace("w", "scale", "paint"))
		w.apply(fine, moved)
		w.want("w", `{scale: {replicas: 3}, paint: green}`)
		if saved := w.saved("new"); saved != "" {
			t.Errorf("an object that was never converted has saved %s", saved)
		}
	})
}

func TestAnEditIsKeptThatIsDroppedBeforeItCanBeNoted(t *testing.T) {
	t.Parallel()
	w := install(t, harness.Shared(t, 0), plain)
	w.create("w", `{colour: red}`)
	w.hold(moved)
	must(t, w.patch("w", `{spec: {colour: pink}}`))
	w.want("w", `{colour: pink, paint: pink}`)

	hold, arrived, release := harness.Hold(func(r *http.Request) bool {
		return w.isObjectWrite(r) && strings.Contains(string(harness.Body(r)), "green")
	})
	w.proxy.Intercept(hold)
	must(t, w.patch("w", `{spec: {paint: green}}`))
	<-arrived
	must(t, w.replace("w", "paint"))
	release()
	w.want("w", `{colour: pink, paint: green}`)
}

func TestWritersMayMoveToTheNewShapeDuringHold(t *testing.T) {
	inHold(t, func(t *testing.T, w *widgets) {
		w.create("changed", `{size: 1}`)
		w.create("operated", `{size: 2, colour: tan}`)
		stop := w.hold(moved)
		must(t, w.declare("w", `{scale: {replicas: 3}, paint: red}`))
		must(t, w.declare("changed", `{scale: {replicas: 8}}`))
		must(t, w.replace("operated", "size", "colour"))
		w.awaitNoted("changed", `"wins"`)
		stop()
		w.apply(fine, moved)
		w.want("w", `{scale: {replicas: 3}, paint: red}`)
		w.want("changed", `{scale: {replicas: 8}}`)
		w.want("operated", `{scale: {replicas: 2}, paint: tan}`)

		must(t, w.declare("changed", `{note: empty}`))
		w.apply(fine, plain)
		w.want("w", `{size: 3, colour: red}`)
	})
}

func TestApplyingTheOldShapeAgainCausesNoWrite(t *testing.T) {
	onBothServers(t, applyTheOldShapeAgain)
}

func applyTheOldShapeAgain(t *testing.T, server *harness.Server) {
	w := installVaried(t, server)
	stop := w.hold(variedNext)
	var writes sync.Map
	w.proxy.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if w.isObjectWrite(r) {
			writes.Store(string(harness.Body(r)), true)
		}
		next.ServeHTTP(rw, r)
	})
	harness.Consistently(t, 3*time.Second, func() (err error) {
		err = w.declare("full", variedSpec)
		writes.Range(func(body, _ any) bool {
			err = fmt.Errorf("crdfleet wrote %s", body)
			return false
		})
		return err
	})
	stop()
	w.apply(fine, variedNext)
	w.wantVariedConverted()
	w.wantOwnerFree()
}

func TestWhatSlipsInBeforeTheFenceIsConverted(t *testing.T) {
	onBothServers(t, func(t *testing.T, server *harness.Server) {
		w := installVaried(t, server)
		w.create("dropped", `{size: 6}`)
		hold, arrived, release := harness.Hold(func(r *http.Request) bool {
			return harness.IsWrite(r) && strings.Contains(string(harness.Body(r)), `"stage":"Fence"`)
		})
		w.proxy.Intercept(hold)
		slipped := make(chan error, 1)
		go func() {
			<-arrived
			defer release()
			slipped <- errors.Join(
				w.declare("full", variedSpec), w.patch("bare", `{spec: {size: 4}}`),
				w.declare("late", `{size: 5, mode: Old, port: "9"}`), w.replace("dropped", "scale", "timeout", "tier"))
		}()
		w.apply(fine, variedNext)
		must(t, <-slipped)
		w.want("full", variedNextSpec)
		w.want("bare", `{scale: {replicas: 4}, timeout: 30s, tier: standard}`)
		w.want("late", `{scale: {replicas: 5}, timeout: 1m, mode: New, port: 9, tier: standard}`)
		w.want("dropped", `{scale: {replicas: 6}, timeout: 30s, tier: standard}`)
		w.wantOwnerFree()
	})
}

func TestAnEditBetweenReadAndWriteIsNotOverwritten(t *testing.T) {
	t.Parallel()
	w := install(t, harness.Shared(t, 0), plain)
	w.create("w", `{size: 0}`)
	var mu sync.Mutex
	writes, size := 0, 0
	w.proxy.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		mu.Lock()
		defer mu.Unlock()
		if w.isObjectWrite(r) {
			if writes++; writes == 1 || writes == 3 {
				size++
				if err := w.patch("w", fmt.Sprintf(`{spec: {size: %d}}`, size)); err != nil {
					t.Error(err)
				}
			}
		}
		next.ServeHTTP(rw, r)
	})
	w.apply(fine, moved)
	w.want("w", `{scale: {replicas: 2}}`)
}
