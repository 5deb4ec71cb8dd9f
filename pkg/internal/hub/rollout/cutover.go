package rollout

import (
	"fmt"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// CutoverApproval is what the annotation that approves a revision's cut-over holds. A
// revision that returns gets a new number, so the approval does not return with it.
func CutoverApproval(entry v1alpha1.HistoryEntry) string {
	return fmt.Sprintf("%d/%s", entry.Number, entry.Digest)
}

// Cutover says when the conversions of one of a set's revisions leave Hold.
func Cutover(set *v1alpha1.CRDSet, digest string) v1alpha1.Cutover {
	cutover := set.Spec.Cutover
	cutover.Immediate = cutover.Immediate || slices.ContainsFunc(set.Status.History, func(entry v1alpha1.HistoryEntry) bool {
		return entry.Digest == digest && set.Annotations[v1alpha1.AnnotationCutover] == CutoverApproval(entry)
	})
	return cutover
}

// CutoverCommand returns the words of the command that approves the cut-over of a
// set's revision, or nil if no cluster waits for that. status may be newer than the set's.
func CutoverCommand(set *v1alpha1.CRDSet, status *v1alpha1.CRDSetStatus) []string {
	if status.Revision == nil || status.Clusters == nil || status.Clusters.AwaitingCutover == 0 || Cutover(set, status.Revision.Digest).Immediate {
		return nil
	}
	return []string{"crdfleet", "approve", set.Name, "--cutover", "--revision", excerpt.Digest(status.Revision.Digest)}
}
