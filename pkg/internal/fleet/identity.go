package fleet

import (
	"context"
	"sync"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/member"
)

// identities gives each real cluster to the first name that reaches it, so that
// two workers of one process never fight over one cluster. Between processes, the
// Record decides.
type identities struct {
	mu     sync.Mutex
	byName map[string]*holding
}

type holding struct {
	name     string
	identity member.Identity
	// released is closed when the name lets go of the cluster.
	released chan struct{}
}

// Remember restores which name held a cluster before a restart. Call it before
// the first Connect, so that a duplicate cannot win by being quicker.
func (f *Fleet) Remember(cluster, id string) {
	f.identities.take(f.life, cluster, member.Identity{ID: id})
}

// Holder returns the name that holds a cluster in this process, or "".
func (f *Fleet) Holder(id string) string {
	f.identities.mu.Lock()
	defer f.identities.mu.Unlock()
	if held := f.identities.find(member.Identity{ID: id}); held != nil {
		return held.name
	}
	return ""
}

// sameCluster lets the address decide only if one side knows nothing better: a
// proxy can serve many clusters at one address.
func sameCluster(a, b member.Identity) bool {
	return a.ID == b.ID || a.ID == b.Address || a.Address == b.ID
}

// take returns the holding of a cluster, which is name's unless another name
// was first. A worker that was removed meanwhile takes nothing.
func (i *identities) take(ctx context.Context, name string, identity member.Identity) *holding {
	i.mu.Lock()
	defer i.mu.Unlock()
	own := &holding{name: name, identity: identity, released: make(chan struct{})}
	if ctx.Err() != nil {
		return own
	}
	if held := i.byName[name]; held != nil && held.identity.ID == identity.ID {
		held.identity = identity
		return held
	}
	i.drop(name)
	if held := i.find(identity); held != nil {
		return held
	}
	if i.byName == nil {
		i.byName = map[string]*holding{}
	}
	i.byName[name] = own
	return own
}

func (i *identities) find(identity member.Identity) *holding {
	for _, held := range i.byName {
		if sameCluster(held.identity, identity) {
			return held
		}
	}
	return nil
}

func (i *identities) release(name string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.drop(name)
}

func (i *identities) drop(name string) {
	if held := i.byName[name]; held != nil {
		delete(i.byName, name)
		close(held.released)
	}
}
