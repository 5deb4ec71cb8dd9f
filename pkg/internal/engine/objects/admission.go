package objects

import (
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// admitters has what a configuration of webhooks, or a policy, matches.
type admitters struct {
	Webhooks []struct {
		Rules []admissionv1.RuleWithOperations `json:"rules"`
	} `json:"webhooks"`
	Spec struct {
		MatchConstraints struct {
			ResourceRules []admissionv1.RuleWithOperations `json:"resourceRules"`
		} `json:"matchConstraints"`
	} `json:"spec"`
}

// Mutable reports whether admission could alter an update of one of the objects.
// It says yes where it cannot tell, as for want of the right to look.
func (k Kind) Mutable(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	return k.matchedBy(ctx, "mutatingwebhookconfigurations", "v1") || k.matchedBy(ctx, "mutatingadmissionpolicies", "v1", "v1beta1", "v1alpha1")
}

// Refusable is like Mutable, for admission that could refuse an update.
func (k Kind) Refusable(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	return k.matchedBy(ctx, "validatingwebhookconfigurations", "v1") || k.matchedBy(ctx, "validatingadmissionpolicies", "v1", "v1beta1")
}

// matchedBy lists a resource through the first of its versions that the server has.
func (k Kind) matchedBy(ctx context.Context, resource string, versions ...string) bool {
	for _, version := range versions {
		list, err := k.Dynamic.Resource(schema.GroupVersionResource{Group: admissionv1.GroupName, Version: version, Resource: resource}).List(ctx, metav1.ListOptions{})
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return true
		}
		for _, item := range list.Items {
			var m admitters
			if runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &m) != nil {
				return true
			}
			rules := m.Spec.MatchConstraints.ResourceRules
			for _, webhook := range m.Webhooks {
				rules = append(rules, webhook.Rules...)
			}
			if slices.ContainsFunc(rules, k.matches) {
				return true
			}
		}
		break
	}
	return false
}

func (k Kind) matches(rule admissionv1.RuleWithOperations) bool {
	return (slices.Contains(rule.Operations, admissionv1.Update) || slices.Contains(rule.Operations, admissionv1.OperationAll)) &&
		(slices.Contains(rule.APIGroups, k.Resource.Group) || slices.Contains(rule.APIGroups, "*")) &&
		slices.ContainsFunc(rule.Resources, func(pattern string) bool {
			resource, subresource, _ := strings.Cut(pattern, "/")
			return (resource == k.Resource.Resource || resource == "*") && (subresource == "" || subresource == "*" || subresource == "status")
		})
}
