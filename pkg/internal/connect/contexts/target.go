package contexts

import (
	"sync"

	"k8s.io/client-go/rest"
)

// Target is a cluster that a command works on.
type Target struct {
	Name string
	// Labels are those of a hub's member. A context has none.
	Labels map[string]string
	// Config is called by whoever works on the cluster, so that one broken
	// context fails alone.
	Config func() (*rest.Config, error)
}

// Each does work on all targets at once, and returns the results in the targets'
// order. There is no pool of workers, since dead clusters could fill it.
func Each[T any](targets []Target, work func(Target) T) []T {
	results := make([]T, len(targets))
	var running sync.WaitGroup
	for i, target := range targets {
		running.Go(func() { results[i] = work(target) })
	}
	running.Wait()
	return results
}
