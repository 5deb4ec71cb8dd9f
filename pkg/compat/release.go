package compat

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilversion "k8s.io/apimachinery/pkg/util/version"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// OlderRelease returns a Downgrade warning if the release that a publisher has marked
// its CRD with goes down, as in Gateway API's bundle-version. [Compare] includes it.
func OlderRelease(old *metav1.ObjectMeta, desired *manifest.CRD) []v1alpha1.Finding {
	now := &desired.Object().ObjectMeta
	for _, marks := range []struct {
		field         string
		before, after map[string]string
	}{{"annotations", old.Annotations, now.Annotations}, {"labels", old.Labels, now.Labels}} {
		for _, key := range slices.Sorted(maps.Keys(marks.after)) {
			// Kubebuilder's is the version of the generator.
			if domain, name, _ := strings.Cut(key, "/"); name != "version" && name != "bundle-version" || strings.HasSuffix(domain, "kubebuilder.io") {
				continue
			}
			before, errBefore := utilversion.ParseSemantic(marks.before[key])
			after, errAfter := utilversion.ParseSemantic(marks.after[key])
			if errBefore == nil && errAfter == nil && after.LessThan(before) {
				return []v1alpha1.Finding{NewFinding(desired, v1alpha1.RuleDowngrade, v1alpha1.SeverityWarning, "", fmt.Sprintf(".metadata.%s[%q]", marks.field, key),
					fmt.Sprintf("%s goes back from %s to %s; make sure that no controller needs the later release", key, clip(marks.before[key]), clip(marks.after[key])))}
			}
		}
	}
	return nil
}
