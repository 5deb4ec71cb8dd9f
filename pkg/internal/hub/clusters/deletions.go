package clusters

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// maxDeletedNames is how many CRDs a Deletion names.
const maxDeletedNames = 20

// callRoll returns a set's next roster, and the CRDs that have been deleted since the last.
func callRoll(d duty, last []byte, report fleet.Report) (roster []byte, deleted []string) {
	if d.leaving {
		return nil, nil
	} else if d.Bundle == nil {
		return last, nil
	}
	crds := d.Bundle.CRDs()
	if d.Last != nil {
		crds = slices.Concat(crds, slices.DeleteFunc(slices.Clone(d.Last.Bundle.CRDs()), func(crd *manifest.CRD) bool { return d.Bundle.Get(crd.Name()) != nil }))
	}
	names := make([]string, len(crds))
	for i, crd := range crds {
		names[i] = crd.Name()
	}
	next, deleted := fleet.DecodeRoster(last).Update(names, fleet.DecodeRoster(report.Sets[d.Set.Set].Roster))
	return next.Encode(), deleted
}

// deletions returns those that nobody has acknowledged, with the CRDs that each set has
// newly lost.
func deletions(cluster *v1alpha1.ManagedCluster, lost map[string][]string, now time.Time) []v1alpha1.Deletion {
	acknowledged, _ := time.Parse(time.RFC3339, cluster.Annotations[v1alpha1.AnnotationAcknowledged])
	latest := acknowledged
	var open []v1alpha1.Deletion
	for _, deletion := range cluster.Status.Deletions {
		if deletion.Time.After(latest) {
			latest = deletion.Time.Time
		}
		if deletion.Time.After(acknowledged) {
			open = append(open, *deletion.DeepCopy())
		}
	}
	// An acknowledgement covers all up to a second, so news must come in a later one.
	if now = now.Truncate(time.Second); !now.After(latest) {
		now = latest.Add(time.Second)
	}
	for set, crds := range lost {
		i := slices.IndexFunc(open, func(d v1alpha1.Deletion) bool { return d.Set == set })
		if i < 0 {
			i, open = len(open), append(open, v1alpha1.Deletion{Set: set})
		}
		names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(open[i].CRDs, crds))))
		open[i].CRDs = names[:min(len(names), maxDeletedNames)]
		open[i].Count, open[i].Time = open[i].Count+int32(len(crds)), metav1.NewTime(now)
	}
	slices.SortFunc(open, func(a, b v1alpha1.Deletion) int { return cmp.Compare(a.Set, b.Set) })
	return open
}
