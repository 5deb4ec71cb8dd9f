package ownership

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// keyAdoptedFrom lists the tools that have been made to let go. It is no part of the
	// stamp, so that it outlasts a release of the CRD.
	keyAdoptedFrom = "crdfleet.io/adopted-from"
	// KeyChartKeeps says that the chart itself tells Helm never to delete the CRD.
	KeyChartKeeps = "crdfleet.io/chart-keeps"
	// KeyHelmPolicy is Helm's annotation for that, with the value HelmKeep.
	KeyHelmPolicy = "helm.sh/resource-policy"
	// HelmKeep is the value of KeyHelmPolicy.
	HelmKeep = "keep"

	argoTracking = "argocd.argoproj.io/tracking-id"
	argoInstance = "argocd.argoproj.io/instance"
	argoOptions  = "argocd.argoproj.io/sync-options"
)

// Remedy says how a set gets the CRD without the owner being able to delete it.
func (c Claim) Remedy(set string) string {
	if c.Tool == Other {
		return "have that owner let go of the CRD without deleting it, and take its marks off"
	}
	return "make it let go with `crdfleet adopt -f SOURCE --set " + set + "`"
}

// Shields returns the annotations that keep the tool from deleting a CRD which has
// the given ones.
func (t Tool) Shields(annotations map[string]string) map[string]string {
	switch t {
	case Helm:
		// An upgrade and a rollback look here. An uninstall looks at the stored release alone.
		return map[string]string{KeyHelmPolicy: HelmKeep}
	case Flux:
		// The second also keeps Flux from applying its own schema while Git still has it.
		return map[string]string{"kustomize.toolkit.fluxcd.io/prune": "disabled", "kustomize.toolkit.fluxcd.io/reconcile": "disabled"}
	case ArgoCD:
		return map[string]string{argoOptions: withOptions(annotations[argoOptions], "Prune=false", "Delete=false")}
	default:
		return nil
	}
}

// withOptions returns Argo CD's list of options with the wanted ones in place of
// their namesakes. A list that has them already stays as it is written.
func withOptions(list string, wanted ...string) string {
	options := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
	for _, option := range wanted {
		if !slices.Contains(options, option) {
			name, _, _ := strings.Cut(option, "=")
			options = append(slices.DeleteFunc(options, func(o string) bool { return strings.HasPrefix(o, name+"=") }), option)
			list = strings.Join(options, ",")
		}
	}
	return list
}

// Dismiss records on a CRD that the tool has let go, and takes off the marks by which
// it would claim the CRD again.
func (t Tool) Dismiss(crd *metav1.ObjectMeta) {
	switch {
	case t == Helm && crd.Annotations[KeyChartKeeps] == "":
		// With these, an upgrade that still has the CRD would store it in the release
		// again, for an uninstall to delete. Without them Helm refuses that upgrade.
		delete(crd.Annotations, helmPrefix+"name")
		delete(crd.Annotations, helmPrefix+"namespace")
	case t == ArgoCD:
		// An application that tracks a CRD which it may not prune is out of sync for good.
		delete(crd.Annotations, argoTracking)
		delete(crd.Labels, argoInstance)
	}
	if tools := strings.Fields(crd.Annotations[keyAdoptedFrom]); !slices.Contains(tools, string(t)) {
		metav1.SetMetaDataAnnotation(crd, keyAdoptedFrom, strings.Join(append(tools, string(t)), " "))
	}
}

// Dismissed returns the tools that a CRD has been taken over from.
func Dismissed(crd *metav1.ObjectMeta) []Tool {
	return slices.DeleteFunc([]Tool{Flux, Helm, ArgoCD}, func(t Tool) bool {
		return !slices.Contains(strings.Fields(crd.Annotations[keyAdoptedFrom]), string(t))
	})
}

// disarmed reports whether the tool was made to let go, and nothing has undone that.
func (t Tool) disarmed(crd *metav1.ObjectMeta) bool {
	if !slices.Contains(Dismissed(crd), t) {
		return false
	}
	shielded := maps.Clone(crd.Annotations)
	maps.Copy(shielded, t.Shields(crd.Annotations))
	retaken := t == Helm && crd.Annotations[helmPrefix+"name"] != "" && crd.Annotations[KeyChartKeeps] == ""
	return !retaken && maps.Equal(shielded, crd.Annotations)
}
