package status

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	hubstatus "github.com/crdfleet/crdfleet/pkg/internal/hub/status"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// describeDeletions comes before all else, since the sets may be Synced again.
func (r Report) describeDeletions(page *terminal.Page) {
	for _, cluster := range r.Clusters {
		for _, d := range cluster.Deletions {
			page.Line(terminal.Red.Text("Deleted on "+cluster.Name), terminal.Plainf("at %s, in set %s: %s", d.Time.UTC().Format(time.RFC3339), d.Set, hubstatus.DescribeDeletion(cluster.Name, d)))
			page.Line()
		}
	}
}

func (c clusterStatus) guarded() *metav1.Condition {
	return meta.FindStatusCondition(c.Conditions, v1alpha1.ConditionGuarded)
}

func (c clusterStatus) guardText() terminal.Text {
	switch guarded := c.guarded(); {
	case guarded == nil:
		return terminal.Plainf(absent)
	case guarded.Status == metav1.ConditionUnknown || c.connected.Status != metav1.ConditionTrue:
		return terminal.Yellow.Text("unknown")
	case guarded.Status == metav1.ConditionTrue:
		return terminal.Green.Text("guarded")
	}
	return terminal.Yellow.Text("unguarded")
}

// describeGuards has one line for all clusters that are unguarded for one cause.
func (r Report) describeGuards(page *terminal.Page) {
	var causes []*metav1.Condition
	clusters := map[string][]string{}
	for _, cluster := range r.Clusters {
		guarded := cluster.guarded()
		if guarded == nil || guarded.Status == metav1.ConditionTrue || cluster.connected.Status != metav1.ConditionTrue {
			continue
		}
		if clusters[guarded.Message] == nil {
			causes = append(causes, guarded)
		}
		clusters[guarded.Message] = append(clusters[guarded.Message], cluster.Name)
	}
	if len(causes) > 0 {
		page.Line()
	}
	for _, cause := range causes {
		state := "unguarded"
		if cause.Status == metav1.ConditionUnknown {
			state = "perhaps unguarded"
		}
		page.Line(terminal.Bold.Text(excerpt.List(clusters[cause.Message], 5)+":"), terminal.Yellow.Text(state), terminal.Plainf("(%s)", cause.Message))
	}
}
