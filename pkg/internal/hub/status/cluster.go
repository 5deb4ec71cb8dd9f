package status

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// ServesAll reports whether a cluster serves every CRD of an entry's revision.
func ServesAll(entry *v1alpha1.SetStatus) bool {
	return entry.CRDs.Total > 0 && entry.CRDs.Established == entry.CRDs.Total
}

// InHold reports whether all that is left to do for an entry is a cut-over.
func InHold(entry *v1alpha1.SetStatus) bool {
	crds := entry.CRDs
	return entry.State == v1alpha1.StateHeld && crds.AwaitingCutover > 0 && crds.Synced+crds.AwaitingCutover == crds.Total
}

// DescribeDeletion says what a cluster has lost, and what to do.
func DescribeDeletion(cluster string, d v1alpha1.Deletion) string {
	crds := excerpt.List(d.CRDs, 3)
	if int(d.Count) > len(d.CRDs) {
		crds += fmt.Sprintf(" (%d deletions)", d.Count)
	}
	return fmt.Sprintf("somebody deleted %s, and every object went too; restore the objects from Git or a backup, and then run crdfleet acknowledge %s", crds, cluster)
}

// Duplicate reports whether a ManagedCluster was last found to be a second name of a cluster.
func Duplicate(cluster *v1alpha1.ManagedCluster) bool {
	connected := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionConnected)
	return connected != nil && connected.Reason == v1alpha1.ReasonDuplicate
}
