package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

const maxExamples = 5

// finding is a finding of one cluster, or its sum over several.
type finding struct {
	v1alpha1.Finding
	// clusters counts those with affected objects. It is 0 unless this is a sum.
	clusters int
	// attributed is set once the message names the cluster that it comes from.
	attributed bool
}

// add counts one more cluster's objects, and takes one example from it.
func (f *finding) add(cluster string, found v1alpha1.Finding) {
	if found.Objects == 0 {
		return
	}
	if f.clusters == 0 {
		// A message speaks of its own cluster's objects.
		f.quote(cluster, found)
	}
	f.clusters++
	f.Objects += found.Objects
	if len(found.Examples) > 0 && len(f.Examples) < maxExamples {
		f.Examples = append(f.Examples, found.Examples[0]+" on "+cluster)
	}
}

// quote takes the message of one cluster, and says whose it is.
func (f *finding) quote(cluster string, found v1alpha1.Finding) {
	f.Message, f.attributed = "on "+cluster+": "+found.Message, true
}

// affected says how many objects the finding concerns, and names some.
func (f finding) affected() string {
	if f.Objects == 0 {
		return ""
	}
	text := excerpt.Count(int(f.Objects), "object")
	if f.clusters > 0 {
		text += " in " + excerpt.Count(f.clusters, "cluster")
	}
	if len(f.Examples) > 0 {
		text += ": " + strings.Join(f.Examples, ", ")
		if f.Objects > int64(len(f.Examples)) {
			text += ", …"
		}
	}
	return text
}

// selfContained reports whether the message already says all that affected would.
func (f finding) selfContained() bool {
	return f.clusters == 0 && strings.Contains(f.Message, excerpt.Count(int(f.Objects), "object")) &&
		strings.Contains(f.Message, strings.Join(f.Examples, ", "))
}

func (f finding) blocks() bool { return f.Severity == v1alpha1.SeverityBlocker }

var severityOrder = []v1alpha1.Severity{v1alpha1.SeverityBlocker, v1alpha1.SeverityWaived, v1alpha1.SeverityWarning}

// sortFindings puts blockers first. Within a severity it keeps the check's own
// order, which is by weight and the same on every cluster.
func sortFindings(findings []v1alpha1.Finding) []v1alpha1.Finding {
	return slices.SortedStableFunc(slices.Values(findings), func(a, b v1alpha1.Finding) int {
		return cmp.Compare(slices.Index(severityOrder, a.Severity), slices.Index(severityOrder, b.Severity))
	})
}

func ownFindings(findings []v1alpha1.Finding) []finding {
	var own []finding
	for _, f := range sortFindings(findings) {
		own = append(own, finding{Finding: f})
	}
	return own
}

// locate names a field of a version. Either may be empty.
func locate(version, path string) string { return strings.TrimSpace(version + " " + path) }
