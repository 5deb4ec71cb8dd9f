// Package gitserver serves one read-only Git repository on loopback, over HTTP,
// HTTPS or SSH. A Server lives in memory and needs no git binary; a Clone is git's own.
package gitserver

import (
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/storage/memory"
)

// Options choose the protocol and what it demands. The zero value is anonymous
// plain HTTP.
type Options struct {
	// TLS serves HTTPS with a certificate that only Server.CA vouches for.
	TLS bool
	// Password, if set, is required through basic authentication.
	Password string
	// Username, if set, has to accompany Password. Otherwise any name will do,
	// as with a hosting service's access token.
	Username string
	// BearerToken, if set, is required in the Authorization header.
	BearerToken string
	// SSH serves SSH instead of HTTP, to the holder of Server.Identity.
	SSH bool
	// AllowCommitFetch lets clients ask for a commit that no ref points at.
	// The big hosting services do; a plain Git server does not.
	AllowCommitFetch bool
	// RequireMultiACK refuses a fetch that asks for neither kind of multi_ack, as
	// Azure DevOps and CodeCommit do.
	RequireMultiACK bool
}

// Server is a running repository. Its methods are safe for concurrent use.
type Server struct {
	// URL is the address to clone.
	URL string
	// CA is the PEM certificate to trust, with Options.TLS.
	CA []byte
	// Identity is the PEM private key that is let in, with Options.SSH.
	Identity []byte
	// KnownHosts is the server's known_hosts line, with Options.SSH.
	KnownHosts []byte

	opts      Options
	stop      func()
	down      atomic.Bool
	listings  atomic.Int64
	downloads atomic.Int64

	mu    sync.Mutex
	store *memory.Storage
	// advertised outlasts a ref's move, which may fall between a client's
	// listing and its fetch.
	advertised map[plumbing.Hash]bool
}

// New starts serving an empty repository whose default branch is main.
func New(opts Options) (*Server, error) {
	if opts.SSH && (opts.TLS || opts.Username != "" || opts.Password != "" || opts.BearerToken != "") {
		return nil, errors.New("gitserver: SSH cannot be combined with the HTTP options")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("gitserver: %w", err)
	}
	s := &Server{opts: opts, store: memory.NewStorage(), advertised: map[plumbing.Hash]bool{}}
	if !opts.SSH {
		s.startHTTP(listener)
	} else if err := s.startSSH(listener); err != nil {
		return nil, errors.Join(fmt.Errorf("gitserver: %w", err), listener.Close())
	}
	return s, nil
}

// Close stops the server and ends its connections.
func (s *Server) Close() { s.stop() }

// SetDown begins or ends an outage. The port stays reserved meanwhile: HTTP
// answers 503 and SSH hangs up.
func (s *Server) SetDown(down bool) { s.down.Store(down) }

// Listings counts the times that the refs were listed.
func (s *Server) Listings() int { return int(s.listings.Load()) }

// Downloads counts the packs that were sent.
func (s *Server) Downloads() int { return int(s.downloads.Load()) }
