package chaos

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	"github.com/crdfleet/crdfleet/test/harness"
)

type fault string

const (
	killHub     fault = "kill the hub"
	restart     fault = "restart the API server"
	rotate      fault = "rotate credentials"
	cut         fault = "cut connections"
	delay       fault = "delay requests"
	throttle    fault = "answer 429"
	fail        fault = "answer 500"
	loseAnswers fault = "lose the answers to writes"
)

var faults = []fault{killHub, restart, rotate, cut, delay, throttle, fail, loseAnswers}

func (f fault) ofNetwork() bool {
	return f != killHub && f != restart && f != rotate
}

// inflict returns when the round's fault is over.
func (f *fleet) inflict(r round) {
	switch r.fault {
	case killHub:
		f.hub.Kill()
		time.Sleep(r.lasts)
		f.startHub()
	case restart:
		f.members[r.target].server.Restart(f.t)
	case rotate:
		// The old kubeconfig stops working a while before the new one arrives.
		m := f.members[r.target]
		m.proxy.RenewCertificate(f.t, time.Now().Add(24*time.Hour))
		time.Sleep(r.lasts)
		m.secret.Data["kubeconfig"] = m.proxy.WithToken(m.user.NewToken(f.t)).Kubeconfig()
		m.secret.ResourceVersion = ""
		must(f.t, f.home.Client.Update(f.t.Context(), m.secret))
	default:
		proxy := f.homeProxy
		if r.target < len(f.members) {
			proxy = f.members[r.target].proxy
		} else {
			f.interceptUplink(interceptor(r))
			defer f.interceptUplink(nil)
		}
		proxy.Intercept(interceptor(r))
		if r.fault == cut {
			proxy.Cut()
		}
		time.Sleep(r.lasts)
		proxy.Intercept(nil)
	}
}

func interceptor(r round) harness.Interceptor {
	// Letting some requests through gets the hub further into its work than an outage would.
	var requests atomic.Int64
	some := func(*http.Request) bool { return requests.Add(1)%3 != 1 }
	switch r.fault {
	case throttle:
		return harness.Fail(some, http.StatusTooManyRequests)
	case fail:
		return harness.Fail(some, http.StatusInternalServerError)
	case delay:
		return func(w http.ResponseWriter, request *http.Request, next http.Handler) {
			time.Sleep(r.lasts / 2)
			next.ServeHTTP(w, request)
		}
	case loseAnswers:
		return func(w http.ResponseWriter, request *http.Request, next http.Handler) {
			if harness.IsWrite(request) {
				next.ServeHTTP(httptest.NewRecorder(), request)
				panic(http.ErrAbortHandler)
			}
			next.ServeHTTP(w, request)
		}
	default:
		return harness.Drop(harness.Any)
	}
}

// hideObjects empties every list of widgets. No real server does that.
var hideObjects = harness.Rewrite(
	func(r *http.Request) bool {
		return r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/widgets")
	},
	func(body []byte) []byte {
		var list map[string]json.RawMessage
		if json.Unmarshal(body, &list) != nil || list["items"] == nil {
			return body
		}
		list["items"], list["metadata"] = []byte("[]"), []byte("{}")
		empty, _ := json.Marshal(list) // It was JSON a moment ago.
		return empty
	})
