package ownership

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	helmPrefix     = "meta.helm.sh/release-"
	fluxHelmPrefix = "helm.toolkit.fluxcd.io/"
)

// HelmMarks is what a CRD's metadata says of the Helm release that it belongs to.
type HelmMarks struct {
	// Release is zero if Helm has left no mark.
	Release types.NamespacedName
	// FluxNamespace is that of the HelmRelease, if Flux runs Helm.
	FluxNamespace string
}

// ReadHelmMarks returns Helm's marks on a CRD.
func ReadHelmMarks(crd *metav1.ObjectMeta) HelmMarks {
	return HelmMarks{
		Release:       types.NamespacedName{Namespace: crd.Annotations[helmPrefix+"namespace"], Name: crd.Annotations[helmPrefix+"name"]},
		FluxNamespace: crd.Labels[fluxHelmPrefix+"namespace"],
	}
}

// HelmRelease returns the Helm release that an object belongs to, and the entry of
// managedFields that Helm wrote last. The release is "" if there is none.
//
// That entry's apiVersion is the one in the release's stored manifest, which Helm
// has to be able to read in order to upgrade or uninstall it.
func HelmRelease(obj metav1.Object) (release string, last metav1.ManagedFieldsEntry) {
	notes, entries := obj.GetAnnotations(), obj.GetManagedFields()
	if notes[helmPrefix+"name"] == "" {
		return "", last
	}
	// Helm writes under the name of whichever program it is built into.
	i := slices.IndexFunc(entries, func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == "helm" || e.FieldsV1 != nil && strings.Contains(e.FieldsV1.GetRawString(), `"f:`+helmPrefix+`name"`)
	})
	if i < 0 {
		return "", last
	}
	last = entries[i]
	for _, entry := range entries[i+1:] {
		if entry.Manager == last.Manager && entry.Subresource == "" && !entry.Time.Before(last.Time) {
			last = entry
		}
	}
	return qualified(notes, helmPrefix), last
}
