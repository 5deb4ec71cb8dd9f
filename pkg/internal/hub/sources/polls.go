package sources

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/queue"
	"github.com/crdfleet/crdfleet/pkg/internal/source"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Poll is the outcome of reading a set's source once. It is never changed.
type Poll struct {
	// Hash is the revision.SourceHash of the spec that was read.
	Hash string
	// Sync is the request for a poll that this one answers.
	Sync string
	// Revision and Bundle are the last good content of this source. Bundle is
	// nil if this process has seen none.
	Revision v1alpha1.Revision
	Bundle   *manifest.Bundle
	Err      error

	uid    types.UID
	loader *source.Loader
}

// Polls holds each set's latest Poll.
type Polls struct {
	// Finished is fed the name of each set that has a new one.
	Finished queue.Trigger
	byName   sync.Map
}

// Last returns the latest poll of a set's source, whatever its spec was then, or nil.
func (p *Polls) Last(set *v1alpha1.CRDSet) *Poll {
	stored, _ := p.byName.Load(set.Name)
	if poll, ok := stored.(*Poll); ok && poll.uid == set.UID {
		return poll
	}
	return nil
}

func (p *Polls) put(set string, poll *Poll) {
	p.byName.Store(set, poll)
	p.Finished.Now(set)
}
