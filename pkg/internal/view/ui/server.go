// Package ui serves a live, read-only page of a hub's sets and clusters.
//
// The page polls for a compact row for each set and cluster that has changed, and
// asks for details when they are opened. The package has no client of its own: it
// shows what it is given.
package ui

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"time"
)

//go:embed assets
var assets embed.FS

// contentPolicy lets the page load its own files and nothing else. With no
// trusted types, the browser refuses to parse any string as markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Hub says how the user reaches the hub, for the commands that the page offers.
type Hub struct {
	// Context is the kubeconfig context.
	Context string
	// Kubeconfig is the file, unless it is the default one.
	Kubeconfig string
	// Contexts are those in that file.
	Contexts []string
}

// Server serves the page.
type Server struct {
	hub      Hub
	listener net.Listener
	login    *login
	latest   atomic.Pointer[frame]
}

// New returns a server for a listener on loopback. Its page waits for the first
// call of [Server.Show].
func New(hub Hub, listener net.Listener) *Server {
	s := &Server{hub: hub, listener: listener, login: newLogin(listener.Addr())}
	s.latest.Store(firstFrame())
	return s
}

// Address lets in the first browser that opens it, and no other.
func (s *Server) Address() string {
	return fmt.Sprintf("http://%s/?token=%s", s.listener.Addr(), s.login.token)
}

// Serve answers until ctx ends, and closes the listener.
func (s *Server) Serve(ctx context.Context) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/fleet", s.login.requireKey(s.serveFleet))
	mux.HandleFunc("GET /api/details", s.login.requireKey(s.serveDetails))
	mux.HandleFunc("GET /", serveAsset)
	server := &http.Server{Handler: guard(s.login.require(mux)), ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// guard keeps out the other pages in the user's browser, which can reach
// loopback too: directly, or by pointing a name of their own at it.
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")
		switch {
		case !namesLoopback(r.Host):
			http.Error(w, "Open this page at 127.0.0.1 or localhost.", http.StatusForbidden)
		case r.URL.Path != "/" && fromElsewhere(r): // A link may lead to the page itself.
			http.Error(w, "Other sites may not read this page.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// namesLoopback accepts any port, since a tunnel may listen on another.
func namesLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return strings.EqualFold(name, "localhost") || name == "127.0.0.1" || name == "::1"
}

func fromElsewhere(r *http.Request) bool {
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	return site != "" && site != "same-origin" && site != "none" || origin != "" && origin != "http://"+r.Host
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := "assets" + r.URL.Path
	if r.URL.Path == "/" {
		name += "index.html"
	}
	content, err := fs.ReadFile(assets, name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", mime.TypeByExtension(path.Ext(name)))
	_, _ = w.Write(content) // The browser has gone.
}

func (s *Server) serveDetails(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	found := s.latest.Load().details(s.hub, query.Get("cluster"), query.Get("set"))
	if found == nil {
		http.NotFound(w, r)
		return
	}
	sendJSON(w, found)
}

func sendJSON[T any](w http.ResponseWriter, answer T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // The browser has gone.
}
