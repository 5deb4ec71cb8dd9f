package adopt

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/ownership"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

const unsearched = "These credentials may not list Secrets and ConfigMaps in all namespaces, so a Helm release " +
	"that no CRD names may still have one. If Helm ever installed them, run adopt with credentials that may."

// left says what the user has yet to change. It is called before the CRD's marks are.
func (h *handover) left(source *manifest.Bundle) []string {
	var left []string
	for _, r := range h.releases {
		left = append(left, h.leftInValues(r), othersOf(r, source))
	}
	if h.releaseUnseen() {
		left = append(left, fmt.Sprintf("No Secret or ConfigMap holds Helm release %s, so it is taken to be uninstalled. "+
			"If Helm keeps it in SQL, upgrade it without the CRDs, and never roll back past that.", h.helmMarks().Release))
	}
	for _, claim := range h.claims {
		switch {
		case claim.Tool == ownership.Flux:
			left = append(left, fmt.Sprintf("Remove the CRDs from what %s builds. It neither applies nor prunes them any more.", claim.Name))
		case claim.Tool == ownership.ArgoCD:
			left = append(left, fmt.Sprintf("Remove the CRDs from what %s syncs (for a chart's crds/ folder, set skipCrds). Until then it writes its "+
				"own schema back, and a sync that replaces them or sets their sync options takes the protection off: run adopt again just before.", claim.Name))
		case h.helmMarks().FluxNamespace != "":
			left = append(left, fmt.Sprintf("In %s, set install.crds and upgrade.crds to Skip, leave the CRDs out in the values, and then run "+
				"adopt again. Flux answers this change with an upgrade that takes them back, so until then deleting the HelmRelease still deletes them.", claim.Name))
		}
	}
	if h.live != nil {
		left = append(left, h.leftInSource()...)
	}
	return slices.DeleteFunc(left, func(s string) bool { return s == "" })
}

func (h *handover) leftInValues(r *release) string {
	last := r.newest()
	if last.crds[h.Name] == notHeld || h.helmMarks().FluxNamespace != "" {
		return ""
	}
	advice := fmt.Sprintf("Leave the CRDs out of %s at its next upgrade", r)
	if len(last.switches) > 0 {
		advice += ", probably with --set " + strings.Join(last.switches, "=false or ") + "=false"
	}
	switch last.crds[h.Name] {
	case heldInHook:
		return advice + ". The chart has them in a hook, by which an upgrade that still has them can overwrite or delete them."
	case heldAndKept:
		return advice + ". The chart keeps them, so an upgrade that still has them deletes nothing, but may write its own schema."
	default:
		return advice + ". Helm refuses an upgrade that still has them, which would let it delete them again; do not pass --take-ownership."
	}
}

// othersOf warns of the CRDs that the advice to leave them out would have Helm delete.
func othersOf(r *release, source *manifest.Bundle) string {
	crds := r.newest().crds
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(crds)), func(crd string) bool { return source.Get(crd) != nil || crds[crd] == heldAndKept })
	if len(others) == 0 {
		return ""
	}
	return fmt.Sprintf("%s also has %s, which the source lacks. Adopt those too before you leave the CRDs out, or Helm deletes them with their objects.",
		r, excerpt.List(others, 10))
}

// leftInSource finds the shields that the set's own manifest would write over, and the
// old owners' marks that it would put back.
func (h *handover) leftInSource() []string {
	var left []string
	dismissed := h.source.DeepCopy()
	if h.chartKeeps() {
		metav1.SetMetaDataAnnotation(dismissed, ownership.KeyChartKeeps, "true")
	}
	for _, tool := range h.tools() {
		tool.Dismiss(dismissed)
		shields := tool.Shields(h.source.Annotations)
		for _, key := range slices.Sorted(maps.Keys(shields)) {
			if own, has := h.source.Annotations[key]; has && own != shields[key] {
				left = append(left, fmt.Sprintf("In the set's source, remove the annotation %s or make it %q. As it is, the set takes the protection off.", key, shields[key]))
			}
		}
	}
	for _, change := range slices.Concat(difference("label", h.source.Labels, dismissed.Labels), difference("annotation", h.source.Annotations, dismissed.Annotations)) {
		if strings.HasPrefix(change, "remove") {
			left = append(left, fmt.Sprintf("In the set's source, %s. As it is, the set hands the CRDs back to their old owner.", change))
		}
	}
	return left
}
