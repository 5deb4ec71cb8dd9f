package report

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// Ready returns a set's Ready condition, or Unknown if that describes an earlier spec.
func Ready(set *v1alpha1.CRDSet) metav1.Condition {
	return current(set.Status.Conditions, v1alpha1.ConditionReady, set.Status.ObservedGeneration >= set.Generation)
}

// Connected returns a cluster's Connected condition, or Unknown if that
// describes an earlier spec.
func Connected(cluster *v1alpha1.ManagedCluster) metav1.Condition {
	return current(cluster.Status.Conditions, v1alpha1.ConditionConnected, cluster.Status.ObservedGeneration >= cluster.Generation)
}

func current(conditions []metav1.Condition, conditionType string, upToDate bool) metav1.Condition {
	if condition := meta.FindStatusCondition(conditions, conditionType); condition != nil && upToDate {
		return *condition
	}
	return metav1.Condition{
		Status:  metav1.ConditionUnknown,
		Reason:  string(v1alpha1.StateUnknown),
		Message: "the hub has not reported on it as it is now; if that lasts, check that crdfleet hub is running",
	}
}

// Waves returns the waves of a rollout, which may be nil. The last one takes the
// clusters that no other selects, and is left out if there are none.
func Waves(rollout *v1alpha1.RolloutStatus) []v1alpha1.WaveStatus {
	if rollout == nil {
		return nil
	}
	if last := len(rollout.Waves) - 1; last >= 0 && rollout.Waves[last].Clusters == 0 {
		return rollout.Waves[:last]
	}
	return rollout.Waves
}
