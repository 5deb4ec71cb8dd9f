package member

import (
	"context"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// workload has what Deployments, StatefulSets and DaemonSets say of a rollout.
type workload struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Replicas int32 `json:"replicas"`
		Template struct {
			Metadata metav1.ObjectMeta `json:"metadata"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64 `json:"observedGeneration"`

		Replicas            int32 `json:"replicas"`
		UpdatedReplicas     int32 `json:"updatedReplicas"`
		AvailableReplicas   int32 `json:"availableReplicas"`
		ReadyReplicas       int32 `json:"readyReplicas"`
		TerminatingReplicas int32 `json:"terminatingReplicas"`

		DesiredNumberScheduled int32 `json:"desiredNumberScheduled"`
		UpdatedNumberScheduled int32 `json:"updatedNumberScheduled"`
		NumberAvailable        int32 `json:"numberAvailable"`
	} `json:"status"`
}

// gate looks at the set's status gate. All of a pass's CRDs get the same answer.
func (p *pass) gate(ctx context.Context) *plan.Gate {
	p.gateOnce.Do(func() { p.gateAnswer = p.member.lookAt(ctx, p.StatusGate, false) })
	return p.gateAnswer
}

func (m *Member) lookAt(ctx context.Context, gate *v1alpha1.StatusGate, templateOnly bool) *plan.Gate {
	if why := m.notRolledOut(ctx, gate, templateOnly); why != "" {
		return &plan.Gate{Awaited: fmt.Sprintf("%s %s/%s, which %s", gate.Kind, gate.Namespace, gate.Name, why)}
	}
	return &plan.Gate{Open: true}
}

func (m *Member) notRolledOut(ctx context.Context, gate *v1alpha1.StatusGate, templateOnly bool) string {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resource := appsv1.SchemeGroupVersion.WithResource(strings.ToLower(gate.Kind) + "s")
	obj, err := m.dynamic.Resource(resource).Namespace(gate.Namespace).Get(ctx, gate.Name, metav1.GetOptions{})
	var w workload
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &w)
	}
	wanted := labels.SelectorFromValidatedSet(gate.MatchLabels)
	switch {
	case apierrors.IsNotFound(err):
		return "does not exist"
	case err != nil:
		return "cannot be read: " + excerpt.Text(err.Error(), 300)
	case !wanted.Matches(labels.Merge(w.Metadata.Labels, w.Spec.Template.Metadata.Labels)) && !wanted.Matches(labels.Set(w.Metadata.Labels)):
		return "lacks the labels " + wanted.String()
	case !templateOnly && !w.rolledOut(gate.Kind):
		return "has not rolled out"
	}
	return ""
}

// rolledOut reports whether every pod is of the newest template, and is up.
func (w workload) rolledOut(kind string) bool {
	status, want := w.Status, w.Spec.Replicas
	switch {
	case status.ObservedGeneration < w.Metadata.Generation:
		return false
	case kind == "DaemonSet":
		return status.UpdatedNumberScheduled == status.DesiredNumberScheduled && status.NumberAvailable == status.DesiredNumberScheduled
	case kind == "StatefulSet":
		return status.Replicas == want && status.UpdatedReplicas == want && status.ReadyReplicas == want
	}
	return status.Replicas == want && status.UpdatedReplicas == want && status.AvailableReplicas == want && status.TerminatingReplicas == 0
}
