package cli

import (
	"fmt"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
)

// verdictListLimit is how many clusters or CRDs a command's last line names.
const verdictListLimit = 8

// verdict decides the exit status. A failure outranks a finding, so that status
// 2 promises that every cluster was judged.
func verdict(result report.Result) error {
	var failed, blocked []string
	for _, cluster := range result.Clusters {
		if cluster.Failed {
			failed = append(failed, cluster.Name)
		} else if cluster.State == v1alpha1.StateBlocked {
			blocked = append(blocked, cluster.Name)
		}
	}
	switch {
	case len(failed) > 0:
		return fmt.Errorf("did not finish on %s", excerpt.List(failed, verdictListLimit))
	case len(blocked) > 0:
		return fmt.Errorf("%w on %s", errBlocked, excerpt.List(blocked, verdictListLimit))
	default:
		return nil
	}
}
