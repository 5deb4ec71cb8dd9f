package ui

import (
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"sync/atomic"
)

// login keeps out the machine's other users, who can reach loopback too. The
// printed address carries a token. That ends up in the browser's history, and
// perhaps in a list of processes, so it serves only once, to fetch a cookie.
//
// A browser sends that cookie to every port of the host. So the fleet's data also
// takes a key, which the page keeps in storage that belongs to its own port.
type login struct {
	token, key string
	spent      atomic.Bool
	cookie     http.Cookie
}

func newLogin(address net.Addr) *login {
	// Browsers keep cookies by host alone, and another port may serve another hub.
	_, port, _ := net.SplitHostPort(address.String())
	return &login{token: rand.Text(), key: rand.Text(), cookie: http.Cookie{
		Name: "crdfleet-" + port, Value: rand.Text(), Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}}
}

// require serves nothing to a request that lacks the cookie.
func (l *login) require(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cookie, err := r.Cookie(l.cookie.Name)
		known := err == nil && same(cookie.Value, l.cookie.Value)
		entering := r.Method == http.MethodGet && same(r.URL.Query().Get("token"), l.token)
		switch {
		case entering && !l.spent.Swap(true):
			http.SetCookie(w, &l.cookie)
			http.Redirect(w, r, "/#key="+l.key, http.StatusSeeOther)
		case entering && known:
			http.Redirect(w, r, "/", http.StatusSeeOther)
		case known:
			next.ServeHTTP(w, r)
		default:
			refuse(w)
		}
	})
}

func (l *login) requireKey(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if same(r.Header.Get("Crdfleet-Key"), l.key) {
			next(w, r)
		} else {
			refuse(w)
		}
	}
}

func refuse(w http.ResponseWriter) {
	http.Error(w, "Open the address that crdfleet ui printed. It works once; for a new one, start crdfleet ui again.", http.StatusUnauthorized)
}

func same(given, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}
