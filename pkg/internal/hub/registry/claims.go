package registry

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/crdfleet/crdfleet/pkg/internal/connect/discovery"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/cached"
)

// claimIndex remembers which name each Secret claims, since Argo CD keeps that
// in the data, where no selector reaches. It only says where to look: the
// registrar reads each Secret again before it acts.
type claimIndex struct {
	mu    sync.Mutex
	names map[string]string // by the Secret's namespace/name
}

// set records a Secret's claim, "" for none, and returns the one before.
func (c *claimIndex) set(secret, name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.names[secret]
	if name == "" {
		delete(c.names, secret)
	} else {
		c.names[secret] = name
	}
	return before
}

func (c *claimIndex) has(secret string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.names[secret] != ""
}

// secrets returns those whose claim matches.
func (c *claimIndex) secrets(match func(name string) bool) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var secrets []string
	for secret, name := range c.names {
		if match(name) {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}

// SecretSeen is told of every Secret that is listed, changed or deleted.
func (r *Registrar) SecretSeen(ctx context.Context, secret *metav1.ObjectMeta) {
	key := secret.Namespace + "/" + secret.Name
	if discovery.MayClaim(secret, r.Discover) || r.claims.has(key) {
		r.claimQueue.Now(key)
	}
	// The index lacks the Secrets of a tool that is no longer discovered.
	for cluster := range cached.EachCluster(ctx, r.Client, cached.UsingSecret(secret)) {
		r.queue.Now(cluster.Name)
	}
}

// SecretsMissed is told that Secrets may have been deleted unseen.
func (r *Registrar) SecretsMissed(ctx context.Context, _ string) {
	for _, key := range r.claims.secrets(func(string) bool { return true }) {
		r.claimQueue.Now(key)
	}
	for cluster := range cached.EachCluster(ctx, r.Client) {
		r.queue.Now(cluster.Name)
	}
}

// indexClaim reads the Secret that req names, and has the names that it claims
// and claimed looked at.
func (r *Registrar) indexClaim(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	secret, err := r.Secrets.Read(ctx, parseKey(req.Name))
	if err != nil {
		return ctrl.Result{}, err
	}
	var claim discovery.Claim
	if secret != nil {
		claim, _ = discovery.ClaimOf(secret, r.Discover)
	}
	for _, name := range []string{r.claims.set(req.Name, claim.Name), claim.Name} {
		if name != "" {
			r.queue.Now(name)
		}
	}
	return ctrl.Result{}, nil
}
