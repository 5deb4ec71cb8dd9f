package report

import (
	"fmt"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
)

// Applied reports an apply, cluster by cluster.
type Applied struct{ Result }

// Outline implements [Outliner].
func (a Applied) Outline() Outline {
	var o Outline
	for _, cluster := range a.Clusters {
		s := group{cluster}.section()
		switch {
		case cluster.State == v1alpha1.StateSynced:
			n := countActions(cluster.CRDs)
			s.summary = fmt.Sprintf("%d created, %d updated, %d unchanged", n[crdsync.ActionCreate], n[crdsync.ActionUpdate], n[crdsync.ActionNone])
		case cluster.State == v1alpha1.StateBlocked && !cluster.Failed:
			s.summary = "see the findings below"
		default:
			s.summary = cluster.Progress()
		}
		o.sections = append(o.sections, s)
	}
	return o
}
