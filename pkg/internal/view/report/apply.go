package report

import (
	"fmt"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
)

// Applied reports an apply, cluster by cluster.
type Applied struct{ Result }

// Outline implements [Outliner].
func (a Applied) Outline(in Invocation) Outline {
	return a.outline(in, standingsOf(a.Clusters, keepStandings, func(c Cluster) string {
		switch {
		case c.State == v1alpha1.StateSynced:
			n := countActions(c.CRDs)
			return fmt.Sprintf("%d created, %d updated, %d unchanged", n[crdsync.ActionCreate], n[crdsync.ActionUpdate], n[crdsync.ActionNone])
		case c.State == v1alpha1.StateBlocked && !c.Failed:
			return "see the blockers below"
		default:
			return c.Progress()
		}
	}))
}
