package registry

import (
	"context"
	"errors"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/crdfleet/crdfleet/pkg/internal/connect/discovery"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/cached"
)

// claimIndex remembers which name each object claims, since Argo CD keeps that
// in the data, where no selector reaches. It only says where to look: the
// registrar reads each object again before it acts.
type claimIndex struct {
	mu    sync.Mutex
	names map[string]string // by kubeconfig.Ref.String
}

// set records an object's claim, "" for none, and returns the one before.
func (c *claimIndex) set(key, name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.names[key]
	if name == "" {
		delete(c.names, key)
	} else {
		c.names[key] = name
	}
	return before
}

func (c *claimIndex) has(key string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.names[key] != ""
}

// keys returns those whose claim matches.
func (c *claimIndex) keys(match func(name string) bool) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var keys []string
	for key, name := range c.names {
		if match(name) {
			keys = append(keys, key)
		}
	}
	return keys
}

// SecretSeen is told of every Secret that is listed, changed or deleted.
func (r *Registrar) SecretSeen(ctx context.Context, secret *metav1.ObjectMeta) {
	r.seen(ctx, kubeconfig.KindSecret.Ref(secret), discovery.MayClaim(secret, r.Discover))
}

// ProfileSeen is told of every ClusterProfile that is listed, changed or deleted.
func (r *Registrar) ProfileSeen(ctx context.Context, profile *metav1.ObjectMeta) {
	r.seen(ctx, kubeconfig.KindProfile.Ref(profile), slices.Contains(r.Discover, discovery.ClusterProfile))
}

func (r *Registrar) seen(ctx context.Context, ref kubeconfig.Ref, mayClaim bool) {
	if key := ref.String(); mayClaim || r.claims.has(key) {
		r.claimQueue.Now(key)
	}
	// The index lacks the objects of a tool that is no longer discovered.
	for cluster := range cached.EachCluster(ctx, r.Client, cached.Using(ref)) {
		r.queue.Now(cluster.Name)
	}
}

// Missed is told that claimants may have been deleted unseen.
func (r *Registrar) Missed(ctx context.Context, _ string) {
	for _, key := range r.claims.keys(func(string) bool { return true }) {
		r.claimQueue.Now(key)
	}
	for cluster := range cached.EachCluster(ctx, r.Client) {
		r.queue.Now(cluster.Name)
	}
}

// indexClaim reads the object that req names, and has the names that it claims
// and claimed looked at.
func (r *Registrar) indexClaim(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	object, err := r.readBidder(ctx, kubeconfig.ParseRef(req.Name))
	if err != nil {
		return ctrl.Result{}, err
	}
	claim, _ := discovery.ClaimOf(object, r.Discover)
	for _, name := range []string{r.claims.set(req.Name, claim.Name), claim.Name} {
		if name != "" {
			r.queue.Now(name)
		}
	}
	return ctrl.Result{}, nil
}

// readBidder reads an object that holds no name, so that its absence deletes nothing.
// A profile whose CRD or whose rights went for good must not hold up a name's other claimants.
func (r *Registrar) readBidder(ctx context.Context, ref kubeconfig.Ref) (kubeconfig.Object, error) {
	if ref.Kind == kubeconfig.KindProfile && !slices.Contains(r.Discover, discovery.ClusterProfile) {
		return nil, nil
	}
	object, err := r.Secrets.Read(ctx, ref)
	if errors.Is(err, kubeconfig.ErrProfilesNotServed) {
		return nil, nil
	}
	return object, err
}
