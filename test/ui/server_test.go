package ui_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestOnlyTheFirstToOpenThePrintedAddressIsServed(t *testing.T) {
	s := newStage(t)
	s.set("toys", v1alpha1.CRDSetStatus{})
	ui, other := serve(t, s.Access, 0), serve(t, s.Access, 0)
	paths := []string{"/", "/main.js", "/api/fleet", "/api/details?set=toys"}
	wantRefused := func(who string, cookies ...*http.Cookie) {
		t.Helper()
		for _, path := range append(paths, "/?token=", "/?token=guess", strings.TrimPrefix(other.entry, other.url)) {
			if status, set := get(t, ui.url+path, cookies...); status != http.StatusUnauthorized || len(set) > 0 {
				t.Errorf("%s got %d and the cookies %v for %s", who, status, set, path)
			}
		}
	}
	wantRefused("someone who came before the user")

	cookie := ui.enter(t)
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || strings.Contains(ui.entry, cookie.Value) {
		t.Errorf("want a cookie that is not the token, and that scripts and other sites cannot use, got %v", cookie)
	}
	for _, path := range paths {
		harness.Eventually(t, func() error {
			if status, _ := ui.ask(t, path, cookie); status != http.StatusOK {
				return fmt.Errorf("the user got %d for %s", status, path)
			}
			return nil
		})
	}
	for _, path := range paths[2:] {
		if status, _ := get(t, ui.url+path, cookie); status != http.StatusUnauthorized {
			t.Errorf("the cookie alone, which browsers send to other ports too, got %d for %s", status, path)
		}
	}
	if _, body := ui.ask(t, strings.TrimPrefix(ui.entry, ui.url), cookie); strings.Contains(body, ui.key) {
		t.Error("the key was given out twice")
	}
	if status, _ := get(t, ui.entry, cookie); status != http.StatusSeeOther {
		t.Errorf("the user got %d for opening the address again", status)
	}

	if status, set := get(t, ui.entry); status != http.StatusUnauthorized || len(set) > 0 {
		t.Errorf("the token served a second time: %d, %v", status, set)
	}
	wantRefused("someone who came after the user")
	foreign := other.enter(t)
	if foreign.Name == cookie.Name {
		t.Error("the pages of two hubs replace each other's cookie")
	}
	wantRefused("the user of another page", &http.Cookie{Name: cookie.Name, Value: foreign.Value})
}

func TestOnlyThePageItselfMayReadAndNobodyMayWrite(t *testing.T) {
	ui := serve(t, newStage(t).Access, 0)
	cookie := ui.enter(t)
	for _, test := range []struct {
		method, path, header, value string
		want                        int
	}{
		{"GET", "/", "Host", "localhost:9000", http.StatusOK},
		{"GET", "/", "Host", "[::1]:9000", http.StatusOK},
		{"GET", "/", "Host", "other.test", http.StatusForbidden},
		{"GET", "/api/fleet", "Host", "localhost.other.test:9000", http.StatusForbidden},
		{"GET", "/", "Sec-Fetch-Site", "cross-site", http.StatusOK},
		{"GET", "/api/fleet", "Sec-Fetch-Site", "same-origin", http.StatusOK},
		{"GET", "/api/fleet", "Sec-Fetch-Site", "same-site", http.StatusForbidden},
		{"GET", "/api/fleet", "Origin", "http://127.0.0.1:1", http.StatusForbidden},
		{"GET", "/api/details?set=none", "Origin", ui.url, http.StatusNotFound},
		{"POST", "/api/details", "Origin", ui.url, http.StatusMethodNotAllowed},
	} {
		request := newRequest(t, test.method, ui.url+test.path, cookie)
		request.Header.Set("Crdfleet-Key", ui.key)
		request.Header.Set(test.header, test.value)
		request.Host = request.Header.Get("Host")
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		must(t, response.Body.Close())
		if policy := response.Header.Get("Content-Security-Policy"); response.StatusCode != test.want || !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%+v: got %s with the policy %q", test, response.Status, policy)
		}
	}
}

func TestLaterAnswersCarryOnlyWhatChanged(t *testing.T) {
	s := newStage(t)
	s.set("toys", v1alpha1.CRDSetStatus{})
	s.cluster("east", nil)
	ui := serve(t, s.Access, 0)
	cookie := ui.enter(t)
	var update struct {
		Frame    int64
		Clusters map[string]struct{ Version string }
	}
	await := func(cluster string) {
		harness.Eventually(t, func() error {
			_, body := ui.ask(t, fmt.Sprint("/api/fleet?after=", update.Frame), cookie)
			clear(update.Clusters)
			must(t, json.Unmarshal([]byte(body), &update))
			if _, again := update.Clusters["east"]; again && cluster != "east" {
				t.Errorf("a cluster that has not changed was sent again: %s", body)
			}
			if _, sent := update.Clusters[cluster]; !sent {
				return fmt.Errorf("want %s, got %s", cluster, body)
			}
			return nil
		})
	}
	await("east")
	s.cluster("west", nil)
	await("west")
}

func TestATakenPortIsExplained(t *testing.T) {
	s := newStage(t)
	result := harness.Run(t, "ui", "--kubeconfig", s.KubeconfigFile, "--port", strconv.Itoa(serve(t, s.Access, 0).port))
	if result.ExitCode != 1 || !strings.Contains(result.Stderr, "choose another --port") {
		t.Errorf("want advice and exit status 1, got %v", result)
	}
}
