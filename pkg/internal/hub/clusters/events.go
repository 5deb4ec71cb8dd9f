package clusters

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/member"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/status"
)

// announce tells of the changes in a cluster's status that someone may have
// to act on. Routine progress is left to the set, since an Event for each
// cluster would double the writes to the hub.
func (r *Controller) announce(cluster *v1alpha1.ManagedCluster, before *v1alpha1.ManagedClusterStatus) {
	if now, changed := status.ReasonChanged(before.Conditions, cluster.Status.Conditions, v1alpha1.ConditionConnected); changed && now.Reason != v1alpha1.ReasonConnecting {
		status.Announce(r.Recorder, cluster, status.EventType(now.Status == metav1.ConditionTrue), now.Reason, "%s", cmp.Or(now.Message, "Kubernetes "+cluster.Status.KubernetesVersion))
	}
	wasGuarded := meta.IsStatusConditionTrue(before.Conditions, v1alpha1.ConditionGuarded)
	if now := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionGuarded); wasGuarded && now != nil && now.Status == metav1.ConditionFalse {
		status.Announce(r.Recorder, cluster, corev1.EventTypeWarning, "Unguarded", "%s", now.Message)
	}
	for _, deletion := range cluster.Status.Deletions {
		if !slices.ContainsFunc(before.Deletions, func(d v1alpha1.Deletion) bool { return d.Set == deletion.Set && d.Time.Equal(&deletion.Time) }) {
			status.Announce(r.Recorder, cluster, corev1.EventTypeWarning, "CRDDeleted", "set %s: %s", deletion.Set, status.DescribeDeletion(cluster.Name, deletion))
		}
	}
	for _, entry := range cluster.Status.Sets {
		if entry.State != v1alpha1.StateBlocked && entry.State != v1alpha1.StateFailed {
			continue
		}
		if was := before.Set(entry.Name); was == nil || was.State != entry.State || was.Revision != entry.Revision {
			status.Announce(r.Recorder, cluster, corev1.EventTypeWarning, string(entry.State), "set %s: %s", entry.Name, entry.Message)
		}
	}
}

// workerNews passes what the workers say on to the controllers, metrics and Events.
type workerNews struct{ *Controller }

func (n workerNews) ReportChanged(cluster string, final bool) {
	delay := n.interimDelay()
	if final {
		delay = finalDelay
	}
	n.queue.After(cluster, delay)
}

func (n workerNews) PassFinished(cluster, set string, result member.Result, took time.Duration) {
	n.Metrics.PassFinished(cluster, set, result, took)
	var repaired, accepted, removed, staged []string
	for _, crd := range result.CRDs {
		if crd.Wrote != "" {
			ctrl.Log.V(1).Info("Wrote a CRD", "cluster", cluster, "set", set, "crd", crd.Name, "verb", crd.Wrote)
		}
		if crd.Wrote == member.VerbDelete || crd.Wrote == member.VerbRelease && crd.Cause != plan.InSync {
			removed = append(removed, crd.Name+": "+cmp.Or(crd.Message, "deleted, as it had no objects"))
		}
		if crd.Err == nil && n.stages.reach(cluster, set, crd.Name, string(crd.Stage)) {
			staged = append(staged, fmt.Sprintf("%s is at stage %s", crd.Name, crd.Stage))
		}
		if crd.Repaired != "" {
			repaired = append(repaired, crd.Name+" after "+crd.Repaired)
		}
		if crd.Wrote != "" && len(crd.Findings) > 0 {
			accepted = append(accepted, crd.Name+" ("+gist(crd.Findings)+")")
		}
	}
	obj := &v1alpha1.ManagedCluster{}
	if len(repaired)+len(accepted)+len(removed)+len(staged) == 0 || n.Client.Get(context.Background(), client.ObjectKey{Name: cluster}, obj) != nil {
		return
	}
	if len(repaired) > 0 {
		status.Announce(n.Recorder, obj, corev1.EventTypeNormal, "DriftRepaired", "set %s: put back %s", set, excerpt.List(repaired, 5))
	}
	if len(staged) > 0 {
		status.Announce(n.Recorder, obj, corev1.EventTypeNormal, "StageReached", "set %s: %s", set, excerpt.List(staged, 10))
	}
	if len(removed) > 0 {
		status.Announce(n.Recorder, obj, corev1.EventTypeNormal, "CRDsRemoved", "set %s: %s", set, excerpt.List(removed, 10))
	}
	if len(accepted) > 0 {
		status.Announce(n.Recorder, obj, corev1.EventTypeWarning, "AppliedWithFindings", "set %s: %s", set, excerpt.List(accepted, 10))
	}
}

// gist words the findings that did not stop a write. Schema changes, of which a
// release can have hundreds, are only counted.
func gist(findings []v1alpha1.Finding) string {
	var words []string
	changes := 0
	for _, f := range findings {
		if f.Rule == v1alpha1.RuleSchemaChange {
			changes++
		} else {
			words = append(words, fmt.Sprintf("%s %s: %s", f.Severity, f.Rule, f.Message))
		}
	}
	if changes > 0 {
		words = append(words, excerpt.Count(changes, "schema change"))
	}
	return strings.Join(words, "; ")
}
