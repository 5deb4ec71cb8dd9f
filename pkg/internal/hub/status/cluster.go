package status

import (
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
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

// Duplicate reports whether a ManagedCluster was last found to be a second name of a cluster.
func Duplicate(cluster *v1alpha1.ManagedCluster) bool {
	connected := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionConnected)
	return connected != nil && connected.Reason == v1alpha1.ReasonDuplicate
}
