package ui_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/crdfleet/crdfleet/test/harness"
)

func findChromium(t *testing.T) string {
	t.Helper()
	if path := os.Getenv("CRDFLEET_CHROMIUM"); path != "" {
		return path
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	const reason = "Chromium is not on PATH; install it, or set CRDFLEET_CHROMIUM"
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
	return ""
}

// A page is a browser's one tab.
type page struct {
	t   *testing.T
	ctx context.Context
}

// TestPage runs the tests that need a browser in turn, since starting one costs
// more than most of them do.
func TestPage(t *testing.T) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(findChromium(t)), chromedp.DisableGPU, chromedp.WindowSize(1400, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		// Chromium refuses to start as root with its sandbox.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopBrowser := chromedp.NewExecAllocator(t.Context(), options...)
	defer stopBrowser()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()

	run := func(name string, test func(*testing.T, page)) {
		t.Run(name, func(t *testing.T) { test(t, page{t: t, ctx: ctx}) })
	}
	run("a running hub", testRunningHub)
	run("text from clusters stays text in the page and in the shell", testHostileText)
	run("a conversion shows its stage, and the command that cuts over", testConversion)
	run("a set shows its waves and history with commands that work", testWavesAndHistory)
	run("a report on another revision or spec is not shown as current", testStaleReports)
	run("an empty hub and lost connections are shown and outlived", testLostConnections)
	run("each set is shown as what it is, and findings once", testModesAndGroups)
	run("label selectors and the menu of labels work, in seven tabs", testSelectors)
	run("a large fleet is searched and walked by keyboard", testLargeFleet)
}

func (p page) do(action chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	must(p.t, chromedp.Do(p.ctx, action))
}

func (p page) open(ui *process) {
	p.t.Helper()
	p.do(chromedp.Navigate(ui.entry))
	p.sees("#link", "Live")
}

// tab opens an address in another tab, which lasts as long as the test.
func (p page) tab(address string) page {
	p.t.Helper()
	ctx, closeTab := chromedp.NewContext(p.ctx)
	p.t.Cleanup(closeTab)
	other := page{t: p.t, ctx: ctx}
	other.do(chromedp.Navigate(address))
	return other
}

func (p page) toFront() {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, cdppage.BringToFront, cdp.Empty{})
	must(p.t, err)
}

func (p page) reload() {
	p.t.Helper()
	p.do(chromedp.Reload())
}

// press sends keys to whatever has the focus.
func (p page) press(keys ...string) {
	p.t.Helper()
	for _, key := range strings.Join(keys, "") {
		// chromedp sends a key's text as an event of its own, which a page cannot
		// cancel. A keyboard sends it with the press.
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		down.Text = events[1].Text
		for _, event := range []*input.DispatchKeyEventParams{down, up} {
			_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, *event)
			must(p.t, err)
		}
	}
}

// click uses the mouse, at the place where the element is.
func (p page) click(selector string) {
	p.t.Helper()
	p.sees(selector)
	at := evaluate[[2]float64](p, `(({x, y, width, height}) => [x + width/2, y + height/2])(document.querySelector(%q).getBoundingClientRect())`, selector)
	p.do(chromedp.MouseClickXY(at[0], at[1]))
}

func evaluate[T any](p page, format string, selector string) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, selector)))
	must(p.t, err)
	return value
}

// texts returns the text of each visible element that matches.
func (p page) texts(selector string) []string {
	p.t.Helper()
	return evaluate[[]string](p, `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText)`, selector)
}

// sees waits until the selector matches something visible that has all the parts.
func (p page) sees(selector string, parts ...string) {
	p.t.Helper()
	harness.Eventually(p.t, func() error {
		texts := p.texts(selector)
		if len(texts) == 0 {
			return fmt.Errorf("%s is not visible in %q", selector, p.texts("body"))
		}
		for _, part := range parts {
			if !strings.Contains(strings.Join(texts, "\n"), part) {
				return fmt.Errorf("%s lacks %q: %q", selector, part, texts)
			}
		}
		return nil
	})
}

// lacks waits until the selector matches nothing visible.
func (p page) lacks(selector string) {
	p.t.Helper()
	harness.Eventually(p.t, func() error {
		if texts := p.texts(selector); len(texts) > 0 {
			return fmt.Errorf("%s is still visible: %q", selector, texts)
		}
		return nil
	})
}

// cell selects a cell of the matrix. With no cluster it is a set's heading, and
// with no set a cluster's name.
func cell(cluster, set string) string {
	return fmt.Sprintf(`#matrix [data-cluster=%q][data-set=%q]`, cluster, set)
}
