package cli

import (
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/contexts"
	"github.com/crdfleet/crdfleet/pkg/internal/view/progress"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
)

func newApplyCommand() *cobra.Command {
	var (
		run    applyRun
		flags  setFlags
		wait   choice
		settle settleFlag
		rate   int32
	)
	cmd := &cobra.Command{
		Use:   "apply -f PATH [--context NAME ... | --all-contexts]",
		Short: "Put CRDs on clusters, with no hub",
		Long: `Put CRDs on the clusters of kubeconfig contexts, in parallel, and wait until they are served.

Every change is first checked as plan checks it, and a cluster where one is blocked gets none.
Objects are converted by the source's rules, and moved off a version before it goes; if that
is interrupted, the same command resumes it. With --wait=established a conversion stops in
Hold, where objects have both shapes. A CRD that is already right is not written, and none
is ever deleted.`,
		Example: `  crdfleet apply -f config/crd
  crdfleet apply -f config/crd --set gateway-api --context eu --context us
  kustomize build config | crdfleet apply -f - --all-contexts -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			set, err := flags.load(cmd)
			if err != nil {
				return err
			}
			if set.MigrationSettle, err = settle.duration(); err != nil {
				return err
			}
			set.Cutover = &v1alpha1.Cutover{Immediate: true, Rate: rate}
			until := crdsync.WaitSynced
			if wait.value == "established" {
				until = crdsync.WaitEstablished
			}
			result, err := run.apply(cmd, set, until)
			if err != nil {
				return err
			}
			flags.policy.noteIdleWaivers(cmd, result.Findings())
			return verdict(result)
		},
	}
	flags.addTo(cmd)
	settle.addTo(cmd)
	cmd.Flags().Int32Var(&rate, "cutover-rate", 0, "how many objects of a cluster a conversion may change in a second; 0 is no limit")
	run.addTo(cmd, migrationTimeout)
	run.clusters.addManyTo(cmd)
	wait.addFlag(cmd, "wait", "", "return once nothing is left to do, or once the CRDs are served", "synced", "established")
	return cmd
}

// applyRun is what the commands that write CRDs have in common.
type applyRun struct {
	clusters contextFlags
	output   reportFlags
	timeout  timeoutFlag
}

func (r *applyRun) addTo(cmd *cobra.Command, timeout time.Duration) {
	r.output.addTo(cmd)
	r.timeout.addTo(cmd, timeout)
}

// apply prints and returns how each cluster fared. No cluster's failure is its error.
func (r *applyRun) apply(cmd *cobra.Command, set crdsync.Set, wait crdsync.Wait) (report.Result, error) {
	ctx, cancel, err := r.timeout.start(cmd.Context())
	if err != nil {
		return report.Result{}, err
	}
	defer cancel()
	targets, err := r.clusters.choice().Targets()
	if err != nil {
		return report.Result{}, err
	}
	clusters := progress.Run(ctx, targets, cmd.ErrOrStderr(), func(_ contexts.Target, cfg *rest.Config, show func(crdsync.Result)) (crdsync.Result, error) {
		return crdsync.Apply(ctx, cfg, set, crdsync.Options{Wait: wait, Progress: show})
	})
	result := report.Result{Digest: set.Bundle.Digest(), Clusters: clusters}
	return result, r.output.print(cmd.OutOrStdout(), report.Applied{Result: result})
}
