package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
)

func newStatusCommand() *cobra.Command {
	var (
		cluster contextFlags
		output  outputFlag
		watch   bool
	)
	cmd := &cobra.Command{
		Use:   "status [SET]",
		Short: "Show the hub's sets and clusters",
		Long:  "Show the hub's sets and clusters and what needs attention, or one set on each of its clusters.",
		Example: `  crdfleet status
  crdfleet status gateway-api --watch`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			var only string
			if len(args) > 0 {
				only = args[0]
			}
			client, err := newHubClient(&cluster)
			if err != nil {
				return err
			}
			// A watch lists first too: it would retry a mistake for ever.
			sets, clusters, err := client.fleet(cmd.Context())
			if err != nil {
				return err
			}
			status := newStatusReport(sets, clusters, only)
			if only != "" && len(status.Sets) == 0 {
				return noSetError(only)
			}
			if watch {
				return watchStatus(cmd, client, &output, only)
			}
			return output.print(cmd.OutOrStdout(), status)
		},
	}
	cluster.addOneTo(cmd)
	output.addTo(cmd)
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "keep showing the status as it changes")
	return cmd
}

// statusReport holds the statuses of the hub's objects, sorted by name.
type statusReport struct {
	Sets     []setStatus     `json:"sets"`
	Clusters []clusterStatus `json:"clusters"`

	only string // the set that it is limited to, if any
}

type setStatus struct {
	Name       string        `json:"name"`
	Generation int64         `json:"generation"`
	Mode       v1alpha1.Mode `json:"mode"`
	Suspended  bool          `json:"suspended,omitempty"`
	v1alpha1.CRDSetStatus

	ready metav1.Condition
}

type clusterStatus struct {
	Name       string            `json:"name"`
	Generation int64             `json:"generation"`
	Labels     map[string]string `json:"labels,omitempty"`
	Suspended  bool              `json:"suspended,omitempty"`
	v1alpha1.ManagedClusterStatus

	connected metav1.Condition
}

func newStatusReport(sets []v1alpha1.CRDSet, clusters []v1alpha1.ManagedCluster, only string) statusReport {
	r := statusReport{Sets: []setStatus{}, Clusters: []clusterStatus{}, only: only}
	for _, set := range sets {
		if only == "" || set.Name == only {
			r.Sets = append(r.Sets, setStatus{
				Name: set.Name, Generation: set.Generation, Mode: set.Spec.Mode, Suspended: set.Spec.Suspend, CRDSetStatus: set.Status,
				ready: report.Ready(&set),
			})
		}
	}
	for _, cluster := range clusters {
		status := cluster.Status
		if only != "" {
			i := slices.IndexFunc(status.Sets, func(set v1alpha1.SetStatus) bool { return set.Name == only })
			if i < 0 {
				continue
			}
			status.Sets = status.Sets[i : i+1]
		}
		r.Clusters = append(r.Clusters, clusterStatus{
			Name: cluster.Name, Generation: cluster.Generation, Labels: cluster.Labels, Suspended: cluster.Spec.Suspend, ManagedClusterStatus: status,
			connected: report.Connected(&cluster),
		})
	}
	slices.SortFunc(r.Sets, func(a, b setStatus) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(r.Clusters, func(a, b clusterStatus) int { return cmp.Compare(a.Name, b.Name) })
	return r
}
