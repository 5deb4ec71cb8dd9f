package setfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// Changes says, a line each, how a set differs from an earlier one in what comparing
// their CRDs does not show.
func Changes(earlier, set *v1alpha1.CRDSet) (lines []string) {
	was, is := earlier.Spec, set.Spec
	for _, field := range []struct {
		name    string
		was, is any
	}{
		{"name", earlier.Name, set.Name},
		{"clusterSelector", selected(&was.ClusterSelector), selected(&is.ClusterSelector)},
		{"mode", was.Mode, is.Mode},
		{"suspend", was.Suspend, is.Suspend},
		{"pinnedRevision", was.PinnedRevision, is.PinnedRevision},
		{"policy.upgrade", was.Policy.Upgrade, is.Policy.Upgrade},
		{"policy.adoption", was.Policy.Adoption, is.Policy.Adoption},
		{"policy.migration", was.Policy.Migration, is.Policy.Migration},
		{"policy.deletion", was.Policy.Deletion, is.Policy.Deletion},
		{"policy.protect", was.Policy.Protect, is.Policy.Protect},
		{"policy.save", *cmp.Or(was.Policy.Save, new(true)), *cmp.Or(is.Policy.Save, new(true))},
		{"statusGate", was.StatusGate, is.StatusGate},
		{"cutover", was.Cutover, is.Cutover},
		{"rollout", was.Rollout, is.Rollout},
		{"publish.namespace", was.Publish.Namespace, is.Publish.Namespace},
	} {
		if !equality.Semantic.DeepEqual(field.was, field.is) {
			lines = append(lines, fmt.Sprintf("%s changes from %s to %s", field.name, show(field.was), show(field.is)))
		}
	}

	sameID := func(a, b v1alpha1.Waiver) bool { return a.ID == b.ID }
	for _, waiver := range missing(is.Waivers, was.Waivers, sameID) {
		lines = append(lines, fmt.Sprintf("waiver %s is added: %s", waiver.ID, show(cmp.Or(waiver.Reason, "no reason is given"))))
	}
	for _, waiver := range missing(was.Waivers, is.Waivers, sameID) {
		lines = append(lines, fmt.Sprintf("waiver %s is removed", waiver.ID))
	}
	samePatch := func(a, b v1alpha1.Patch) bool { return equality.Semantic.DeepEqual(a, b) }
	for _, patch := range missing(is.Patches, was.Patches, samePatch) {
		if patch.ClusterSelector != nil {
			lines = append(lines, fmt.Sprintf("a patch of %s for %s is added", patch.CRD, selected(patch.ClusterSelector)))
		}
	}
	for _, patch := range missing(was.Patches, is.Patches, samePatch) {
		if patch.ClusterSelector != nil {
			lines = append(lines, fmt.Sprintf("a patch of %s for %s is removed", patch.CRD, selected(patch.ClusterSelector)))
		}
	}
	return lines
}

// missing returns those of all that others lacks.
func missing[T any](all, others []T, same func(a, b T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(a T) bool {
		return slices.ContainsFunc(others, func(b T) bool { return same(a, b) })
	})
}

func selected(selector *metav1.LabelSelector) string {
	if len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		return "every cluster"
	}
	return metav1.FormatLabelSelector(selector)
}

func show(value any) string {
	encoded, _ := json.Marshal(value)
	var text string
	if json.Unmarshal(encoded, &text) != nil && string(encoded) != "{}" {
		text = string(encoded)
	}
	return excerpt.Text(cmp.Or(text, "none"), 200)
}
