package ui

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	hubstatus "github.com/crdfleet/crdfleet/pkg/internal/hub/status"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
)

const (
	reasonDeleted   = "CRDDeleted"
	reasonUnguarded = "Unguarded"
)

// alert is a matter of a cluster that no set's state shows.
type alert struct {
	Reason   string       `json:"reason"`
	Message  string       `json:"message"`
	Since    *metav1.Time `json:"since,omitempty"`
	Commands []string     `json:"commands,omitempty"`
}

// guardOf returns nil for a cluster that has no managed CRDs, or cannot be seen.
func guardOf(cluster *v1alpha1.ManagedCluster) *metav1.Condition {
	if report.Connected(cluster).Status != metav1.ConditionTrue {
		return nil
	}
	return meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionGuarded)
}

func (h Hub) guardAlerts(cluster *v1alpha1.ManagedCluster) []alert {
	guarded := guardOf(cluster)
	if guarded == nil || guarded.Status == metav1.ConditionTrue {
		return nil
	}
	a := alert{Reason: reasonUnguarded, Message: guarded.Message, Since: &guarded.LastTransitionTime}
	if guarded.Reason == v1alpha1.ReasonNotInstalled {
		a.Commands = []string{h.memberCommand(cluster.Name, "crdfleet", "guard")}
	}
	return []alert{a}
}

// deletions returns those of one set or, for "", of all.
func (h Hub) deletions(cluster *v1alpha1.ManagedCluster, set string) (alerts []alert) {
	for _, d := range cluster.Status.Deletions {
		if set == "" || d.Set == set {
			alerts = append(alerts, alert{
				Reason: reasonDeleted, Message: "In set " + d.Set + ", " + hubstatus.DescribeDeletion(cluster.Name, d), Since: &d.Time,
				Commands: []string{h.command("crdfleet", "acknowledge", cluster.Name)},
			})
		}
	}
	return alerts
}
