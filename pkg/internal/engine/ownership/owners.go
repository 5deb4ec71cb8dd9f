package ownership

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Tool is a kind of owner. The names are stored on users' clusters.
type Tool string

// The tools that can be made to let go of a CRD, and all the rest.
const (
	Helm   Tool = "Helm"
	ArgoCD Tool = "ArgoCD"
	Flux   Tool = "Flux"
	Other  Tool = ""
)

// Claim is one owner's hold on a CRD.
type Claim struct {
	Tool Tool
	// Name is what a sentence calls the owner.
	Name string
}

// Owner names the tool or object that a live CRD shows to be its owner, or is "".
// One that has been made to let go does not count.
func Owner(live, manifest *metav1.ObjectMeta) string {
	claim, _ := Holder(live, manifest)
	return claim.Name
}

// Holder returns the first claim on a CRD that is still in force.
func Holder(live, manifest *metav1.ObjectMeta) (Claim, bool) {
	for _, claim := range Claims(live, manifest) {
		if !claim.Tool.disarmed(live) {
			return claim, true
		}
	}
	return Claim{}, false
}

// Claims returns every owner whose marks a live CRD carries. A label that the
// manifest itself carries says nothing about who applied it.
func Claims(live, manifest *metav1.ObjectMeta) []Claim {
	labels := maps.Clone(live.Labels)
	maps.DeleteFunc(labels, func(key, value string) bool {
		own, carried := manifest.Labels[key]
		return carried && own == value
	})
	notes := live.Annotations
	return slices.DeleteFunc([]Claim{
		{Flux, named("Flux Kustomization", labels, "kustomize.toolkit.fluxcd.io/")},
		// Flux's Helm controller leaves Helm's marks too, and is the one to tell.
		{Helm, cmp.Or(named("Flux HelmRelease", labels, fluxHelmPrefix), named("Helm release", notes, helmPrefix))},
		{ArgoCD, argoOwner(live, labels)},
		{Other, otherOwner(live, labels)},
	}, func(c Claim) bool { return c.Name == "" })
}

func argoOwner(live *metav1.ObjectMeta, labels map[string]string) string {
	application, _, _ := strings.Cut(live.Annotations[argoTracking], ":")
	if application = cmp.Or(application, labels[argoInstance]); application != "" {
		return "Argo CD application " + application
	}
	// Argo CD does not put its tracking marks on CRDs.
	if len(Telling(live.ManagedFields)) > 0 {
		return "Argo CD"
	}
	return ""
}

// Telling returns as much of a CRD's managedFields as shows an owner.
func Telling(entries []metav1.ManagedFieldsEntry) (telling []metav1.ManagedFieldsEntry) {
	for _, entry := range entries {
		if entry.Manager == "argocd-controller" || entry.Manager == "argocd-application-controller" {
			telling = append(telling, metav1.ManagedFieldsEntry{Manager: entry.Manager})
		}
	}
	return telling
}

func otherOwner(live *metav1.ObjectMeta, labels map[string]string) string {
	switch notes := live.Annotations; {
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

func named(kind string, marks map[string]string, prefix string) string {
	if marks[prefix+"name"] == "" {
		return ""
	}
	return kind + " " + qualified(marks, prefix)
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
