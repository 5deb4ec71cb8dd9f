package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/contexts"
	"github.com/crdfleet/crdfleet/pkg/internal/hubclient"
	"github.com/crdfleet/crdfleet/pkg/internal/view/progress"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
)

func newPlanCommand() *cobra.Command {
	var run planRun
	cmd := &cobra.Command{
		Use:   "plan -f PATH [--context NAME ... | --all-contexts | --selector LABELS]",
		Short: "Show what CRDs would do to clusters and their objects",
		Long: `Show what apply, or the hub, would change on each cluster, and which objects that would harm.

It writes nothing. Clusters with the same outcome are shown as one.
With --selector it plans for the hub's clusters, whose Secrets it reads with your own rights;
--context then names the hub, and --set brings in that CRDSet's policy, waivers, status gate and cut-over.`,
		Example: `  crdfleet plan -f config/crd --all-contexts
  crdfleet plan -f config/crd --set gateway-api --selector env=prod -o markdown`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return run.plan(cmd) },
	}
	run.set.addTo(cmd)
	run.contexts.addManyTo(cmd)
	run.members.addTo(cmd)
	run.output.addTo(cmd, formatMarkdown)
	run.timeout.addTo(cmd, shortTimeout)
	cmd.Flags().IntVar(&run.samples, "show-objects", 0, "show how a conversion changes the first `N` objects of each CRD, values included")
	return cmd
}

type planRun struct {
	set      setFlags
	contexts contextFlags
	members  memberFlags
	output   reportFlags
	timeout  timeoutFlag
	samples  int
}

func (r *planRun) plan(cmd *cobra.Command) error {
	if err := r.members.validate(cmd); err != nil {
		return err
	}
	set, err := r.set.load(cmd)
	if err != nil {
		return err
	}
	switch set.Samples = r.samples; {
	case r.samples < 0:
		return errors.New("--show-objects may not be negative")
	case r.samples > 0 && r.output.format.value != formatText:
		return errors.New("--show-objects prints the values in objects, and so goes with no report that is meant to be passed on; leave out -o")
	}
	ctx, cancel, err := r.timeout.start(cmd.Context())
	if err != nil {
		return err
	}
	defer cancel()

	var targets []contexts.Target
	if r.members.chosen(cmd) {
		targets, err = r.consultHub(ctx, cmd, &set)
	} else {
		targets, err = r.contexts.choice().Targets()
	}
	if err != nil {
		return err
	}

	clusters := progress.Run(ctx, targets, cmd.ErrOrStderr(), func(_ contexts.Target, cfg *rest.Config, _ func(crdsync.Result)) (crdsync.Result, error) {
		return crdsync.Plan(ctx, cfg, set)
	})
	result := report.Result{Digest: set.Bundle.Digest(), Clusters: clusters}
	if err := r.output.print(cmd.OutOrStdout(), report.NewPlan(result)); err != nil {
		return err
	}
	r.set.policy.noteIdleWaivers(cmd, result.Findings())
	return verdict(result)
}

// consultHub returns the selected members, and has set judged as the hub would judge it.
func (r *planRun) consultHub(ctx context.Context, cmd *cobra.Command, set *crdsync.Set) ([]contexts.Target, error) {
	hub, err := r.members.hub(&r.contexts)
	if err != nil {
		return nil, err
	}
	targets, err := r.members.targets(ctx, cmd, hub)
	if err != nil || !cmd.Flags().Changed("set") {
		return targets, err
	}
	onHub, err := hub.Set(ctx, set.Name)
	if errors.Is(err, hubclient.NoSetError(set.Name)) {
		printNote(cmd, "the hub has no set %s, so the flags alone give the policy", set.Name)
		return targets, nil
	} else if err != nil {
		return nil, err
	}
	set.Policy, set.Waivers = r.set.policy.over(onHub.Spec.Policy, onHub.Spec.Waivers)
	set.StatusGate, set.Cutover = onHub.Spec.StatusGate, &onHub.Spec.Cutover
	return targets, nil
}
