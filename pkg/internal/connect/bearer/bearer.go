// Package bearer replaces the token of clients while they are at work.
package bearer

import (
	"sync/atomic"

	"golang.org/x/oauth2"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
)

// A Token is the one that some clients send. It is safe for concurrent use.
type Token struct{ current atomic.Pointer[oauth2.Token] }

// Swappable returns a copy of cfg whose clients send the Token, which is at first
// cfg's own. If cfg has no token, they never send one.
//
// A token for another address or certificate authority needs new clients.
func Swappable(cfg *rest.Config) (*rest.Config, *Token) {
	token := &Token{}
	token.Swap(cfg.BearerToken)
	if cfg = rest.CopyConfig(cfg); cfg.BearerToken != "" {
		// Any of these would set the header first.
		cfg.BearerToken, cfg.BearerTokenFile, cfg.ExecProvider = "", "", nil
		cfg.Wrap(transport.TokenSourceWrapTransport(token))
	}
	return cfg, token
}

// Swap sets the token of every request from now on. Those under way, such as
// watches, go on: a server authenticates a request only as it begins.
func (t *Token) Swap(value string) { t.current.Store(&oauth2.Token{AccessToken: value}) }

// Token implements oauth2.TokenSource.
func (t *Token) Token() (*oauth2.Token, error) { return t.current.Load(), nil }
