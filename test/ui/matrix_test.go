package ui_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"golang.org/x/sync/errgroup"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func testStaleReports(t *testing.T, p page) {
	s := newStage(t)
	set := s.set("toys", v1alpha1.CRDSetStatus{})
	behind := blocked(v1alpha1.Finding{ID: "a1", Rule: v1alpha1.RuleDataLoss, Severity: v1alpha1.SeverityBlocker})
	behind.Revision = oldDigest
	s.cluster("behind", nil, behind)
	s.cluster("current", nil, entry("toys", v1alpha1.StateSynced))
	p.open(serve(t, s.Access, 0))

	p.sees(cell("current", "toys")+":not(.stale)", "Synced")
	p.sees(cell("behind", "toys")+".stale", "Progressing")
	p.click(cell("behind", "toys"))
	p.sees("#panel", "has not reported", "Blocked at aaaaaaaaaaaa")
	p.lacks(".finding")

	must(t, s.Client.Patch(t.Context(), set, merge(`{"spec":{"rollout":{}}}`)))
	p.sees(cell("current", "toys")+".stale", "Progressing")
	p.sees(cell("behind", "toys")+".stale", "Pending")
}

func testLargeFleet(t *testing.T, p page) {
	s := newStage(t)
	s.set("games", v1alpha1.CRDSetStatus{})
	s.set("toys", v1alpha1.CRDSetStatus{})
	prod := map[string]string{"env": "prod"}
	s.cluster("east", prod, entry("games", v1alpha1.StateSynced), entry("toys", v1alpha1.StateSynced))
	s.cluster("west", prod, entry("games", v1alpha1.StateSynced), entry("toys", v1alpha1.StateFailed))
	var creating errgroup.Group
	creating.SetLimit(16)
	for i := range 298 {
		creating.Go(func() error { return s.Client.Create(t.Context(), newCluster(fmt.Sprint("shop-", i), nil)) })
	}
	must(t, creating.Wait())
	p.open(serve(t, s.Access, 0))
	p.sees("#summary", "300 clusters")
	if rows := len(p.texts("#rows > *")); rows > 100 {
		t.Errorf("want only the rows in view to be drawn, got %d", rows)
	}

	p.press("/", "shop-29", kb.Enter)
	p.sees("#shown", "9 of 300")
	p.press("/", kb.Escape, kb.Enter, kb.PageDown, kb.PageDown, kb.PageDown, kb.Enter)
	p.sees("#panel", "games on shop-")
	p.lacks(cell("east", "games"))

	p.press("/", "env=prod", kb.Enter, kb.ArrowDown, kb.ArrowRight, kb.Enter)
	p.sees("#shown", "2 of 300")
	p.sees("#panel", "toys on west", "Failed")
	p.press(kb.ArrowUp)
	p.sees("#panel", "toys on east", "Synced")
	p.press(kb.Home)
	p.sees("#panel", "Connected", "env=prod")
	p.press(kb.Escape)
	p.lacks("#panel")
	p.sees("#matrix:focus")

	p.press("/", kb.Tab, kb.Tab, kb.Enter)
	p.sees("#shown", "1 of 300")
	p.sees(cell("west", "toys"))
	p.press("/", "env!=prod west")
	p.sees("#empty", "No cluster matches")
}

func testLostConnections(t *testing.T, p page) {
	s := newStage(t)
	user := s.NewUser(t, harness.Rule(v1alpha1.GroupVersion.Group, "*", "list", "watch"), harness.Rule("coordination.k8s.io", "leases", "list"))
	proxy := harness.NewProxy(t, user.Access)
	ui := serve(t, proxy.Access, 0)
	p.open(ui)
	p.sees("#empty", "No clusters yet", "No sets yet")
	east := s.cluster("east", nil)
	p.sees(cell("east", ""))

	proxy.Intercept(harness.Fail(harness.Any, http.StatusServiceUnavailable))
	proxy.Cut()
	p.sees("#banner", "Cannot reach the hub")
	p.sees(cell("east", ""))
	west := s.cluster("west", nil)
	proxy.Intercept(nil)
	p.sees(cell("west", ""))
	p.lacks("#banner")

	ui.interrupt(t)
	p.sees("#banner", "Cannot reach crdfleet ui")
	must(t, s.Client.Delete(t.Context(), east))
	// The new address may be opened in any tab, since they share their cookies and storage.
	p.tab(serve(t, proxy.Access, ui.port).entry).sees("#link", "Live")
	p.toFront()
	p.lacks("#banner")
	p.lacks(cell("east", ""))
	must(t, s.Client.Delete(t.Context(), west))
	p.sees("#empty", "No clusters yet")
}
