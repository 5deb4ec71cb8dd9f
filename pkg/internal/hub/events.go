package hub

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
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// eventLimit is the longest note that the server takes.
const eventLimit = 1024

// eventf records an Event and logs it.
func (h *hub) eventf(obj client.Object, eventType, reason, format string, args ...any) {
	note := excerpt.Text(fmt.Sprintf(format, args...), eventLimit)
	ctrl.Log.Info(reason, "name", obj.GetName(), "note", note)
	// The recorder folds Events of one reason and action into a series, and keeps
	// only the first note; the note in the action keeps different news apart.
	h.recorder.Eventf(obj, nil, eventType, reason, excerpt.Text(note, 128), "%s", note)
}

// clusterEvents tells of the changes in a cluster's status that someone may have
// to act on. Routine progress is left to the set, since an Event for each
// cluster would double the writes to the hub.
func (h *hub) clusterEvents(cluster *v1alpha1.ManagedCluster, before *v1alpha1.ManagedClusterStatus) {
	if now, changed := reasonChanged(before.Conditions, cluster.Status.Conditions, v1alpha1.ConditionConnected); changed && now.Reason != v1alpha1.ReasonConnecting {
		h.eventf(cluster, eventType(now.Status == metav1.ConditionTrue), now.Reason, "%s", cmp.Or(now.Message, "Kubernetes "+cluster.Status.KubernetesVersion))
	}
	for _, entry := range cluster.Status.Sets {
		if entry.State != v1alpha1.StateBlocked && entry.State != v1alpha1.StateFailed {
			continue
		}
		if was := before.Set(entry.Name); was == nil || was.State != entry.State || was.Revision != entry.Revision {
			h.eventf(cluster, corev1.EventTypeWarning, string(entry.State), "set %s: %s", entry.Name, entry.Message)
		}
	}
}

func (h *hub) setEvents(set *v1alpha1.CRDSet, before *v1alpha1.CRDSetStatus) {
	if rev := set.Status.Revision; rev != nil && (before.Revision == nil || before.Revision.Digest != rev.Digest) {
		h.eventf(set, corev1.EventTypeNormal, "NewRevision", "%s with %s from %s", rev.Digest, excerpt.Count(set.Status.CRDs, "CRD"), rev.Origin)
	}
	now, changed := reasonChanged(before.Conditions, set.Status.Conditions, v1alpha1.ConditionReady)
	if changed && now.Reason != string(v1alpha1.StateProgressing) && now.Reason != v1alpha1.ReasonDeleting {
		routine := []string{string(v1alpha1.StateMigrating), v1alpha1.ReasonSoaking, v1alpha1.ReasonAwaitingApproval}
		h.eventf(set, eventType(now.Status == metav1.ConditionTrue || slices.Contains(routine, now.Reason)), now.Reason, "%s", now.Message)
	}
}

func reasonChanged(before, after []metav1.Condition, conditionType string) (*metav1.Condition, bool) {
	was, now := meta.FindStatusCondition(before, conditionType), meta.FindStatusCondition(after, conditionType)
	return now, now != nil && (was == nil || was.Reason != now.Reason)
}

func eventType(good bool) string {
	if good {
		return corev1.EventTypeNormal
	}
	return corev1.EventTypeWarning
}

// workerNews passes what the workers say on to the controllers, metrics and Events.
type workerNews struct{ *hub }

func (n workerNews) ReportChanged(cluster string, final bool) {
	delay := n.interimDelay()
	if final {
		delay = finalDelay
	}
	n.clusterQueue.after(cluster, delay)
}

func (n workerNews) PassFinished(cluster, set string, result member.Result, took time.Duration) {
	n.metrics.PassFinished(cluster, set, result, took)
	var repaired, accepted, removed []string
	for _, crd := range result.CRDs {
		if crd.Wrote != "" {
			ctrl.Log.V(1).Info("Wrote a CRD", "cluster", cluster, "set", set, "crd", crd.Name, "verb", crd.Wrote)
		}
		if crd.Leaving && (crd.Wrote == member.VerbDelete || crd.Wrote != "" && crd.Message != "") {
			removed = append(removed, crd.Name+": "+cmp.Or(crd.Message, "deleted, as it had no objects"))
		}
		if crd.Repaired != "" {
			repaired = append(repaired, crd.Name+" after "+crd.Repaired)
		}
		if crd.Wrote != "" && len(crd.Findings) > 0 {
			accepted = append(accepted, crd.Name+" ("+gist(crd.Findings)+")")
		}
	}
	obj := &v1alpha1.ManagedCluster{}
	if len(repaired)+len(accepted)+len(removed) == 0 || n.client.Get(context.Background(), client.ObjectKey{Name: cluster}, obj) != nil {
		return
	}
	if len(repaired) > 0 {
		n.eventf(obj, corev1.EventTypeNormal, "DriftRepaired", "set %s: put back %s", set, excerpt.List(repaired, 5))
	}
	if len(removed) > 0 {
		n.eventf(obj, corev1.EventTypeNormal, "CRDsRemoved", "set %s: %s", set, excerpt.List(removed, 10))
	}
	if len(accepted) > 0 {
		n.eventf(obj, corev1.EventTypeWarning, "AppliedWithFindings", "set %s: %s", set, excerpt.List(accepted, 10))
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
