package ownership

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Owner names the tool or object that a live CRD shows to be its owner, or is "".
// A label that the manifest itself carries says nothing about who applied it.
func Owner(live, manifest *metav1.ObjectMeta) string {
	labels := maps.Clone(live.Labels)
	maps.DeleteFunc(labels, func(key, value string) bool {
		own, carried := manifest.Labels[key]
		return carried && own == value
	})
	notes := live.Annotations
	managedBy := func(manager string) bool {
		return slices.ContainsFunc(live.ManagedFields, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == manager })
	}

	switch {
	// Flux's Helm controller leaves Helm's marks too, and is the one to tell.
	case labels["helm.toolkit.fluxcd.io/name"] != "":
		return "Flux HelmRelease " + qualified(labels, "helm.toolkit.fluxcd.io/")
	case labels["kustomize.toolkit.fluxcd.io/name"] != "":
		return "Flux Kustomization " + qualified(labels, "kustomize.toolkit.fluxcd.io/")
	case notes[helmPrefix+"name"] != "":
		return "Helm release " + qualified(notes, helmPrefix)
	case notes["argocd.argoproj.io/tracking-id"] != "":
		application, _, _ := strings.Cut(notes["argocd.argoproj.io/tracking-id"], ":")
		return "Argo CD application " + application
	case labels["argocd.argoproj.io/instance"] != "":
		return "Argo CD application " + labels["argocd.argoproj.io/instance"]
	case managedBy("argocd-controller"), managedBy("argocd-application-controller"):
		// Argo CD does not put its tracking marks on CRDs.
		return "Argo CD"
	case hasPrefix(labels, "olm."), hasPrefix(labels, "operators.coreos.com/"), hasPrefix(notes, "operatorframework.io/installed-alongside"):
		return "the Operator Lifecycle Manager (OLM)"
	case labels["addonmanager.kubernetes.io/mode"] != "":
		return "the addon manager"
	case labels["karmada.io/managed"] == "true":
		return "Karmada"
	case notes["objectset.rio.cattle.io/owner-gvk"] != "":
		// Rancher's apply library, which k3s and RKE2 deploy their addons with.
		_, kind, _ := strings.Cut(notes["objectset.rio.cattle.io/owner-gvk"], "Kind=")
		return strings.TrimSpace("the k3s or Rancher " + cmp.Or(kind, "object set") + " " + qualified(notes, "objectset.rio.cattle.io/owner-"))
	case notes["objectset.rio.cattle.io/id"] != "":
		return "the Rancher object set " + notes["objectset.rio.cattle.io/id"]
	case labels["applyset.kubernetes.io/part-of"] != "":
		return "the ApplySet " + labels["applyset.kubernetes.io/part-of"]
	case labels["kapp.k14s.io/app"] != "":
		return "the kapp application " + labels["kapp.k14s.io/app"]
	case notes["config.k8s.io/owning-inventory"] != "":
		return "the kpt or Config Sync inventory " + notes["config.k8s.io/owning-inventory"]
	case len(live.OwnerReferences) > 0:
		return fmt.Sprintf("%s %s (an ownerReference)", live.OwnerReferences[0].Kind, live.OwnerReferences[0].Name)
	}
	return ""
}

func qualified(marks map[string]string, prefix string) string {
	return strings.TrimPrefix(marks[prefix+"namespace"]+"/"+marks[prefix+"name"], "/")
}

func hasPrefix(marks map[string]string, prefix string) bool {
	for key := range marks {
		if strings.HasPrefix(key, prefix) {
			return true
		}
	}
	return false
}
