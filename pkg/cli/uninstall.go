package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hub"
)

func newUninstallCommand() *cobra.Command {
	var (
		cluster        contextFlags
		timeout        timeoutFlag
		namespace      string
		finalizersOnly bool
	)
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove a hub, and leave every member as it is",
		Long: `Remove a hub that came from install or from the plain install file.

Once it has stopped, its finalizer is taken off every set, so that deleting one does not hang.
No member is contacted. The sets, the clusters, their CRDs, the namespace and its Secrets stay,
and a hub that is installed later carries on with them.`,
		Example: `  crdfleet uninstall --context hub
  crdfleet uninstall --finalizers-only`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, cancel, err := timeout.start(cmd.Context())
			if err != nil {
				return err
			}
			defer cancel()
			hub, err := newInstallation(cmd, &cluster, namespace)
			if err != nil {
				return err
			}
			if !finalizersOnly {
				if err := hub.checkOurs(ctx); err != nil {
					return err
				}
				if err := hub.prune(ctx, nil); err != nil {
					return err
				}
			}
			if err := hub.waitStopped(ctx); err != nil {
				return err
			}
			return hub.dropFinalizers(ctx)
		},
	}
	cluster.addOneTo(cmd)
	timeout.addTo(cmd, time.Minute)
	cmd.Flags().StringVarP(&namespace, "namespace", "n", defaultNamespace, "namespace of the hub")
	cmd.Flags().BoolVar(&finalizersOnly, "finalizers-only", false, "delete nothing; for a hub that was removed in another way")
	return cmd
}

// waitStopped returns once every Lease of the hub is given up or has run out. A
// hub that still ran would put its finalizer back, and release the CRDs of a
// set that vanished without it.
func (i *installation) waitStopped(ctx context.Context) error {
	// Leases are timed by when they were seen to change, and so by this clock alone.
	firstSeen := map[string]time.Time{}
	var held string
	for {
		var leases coordinationv1.LeaseList
		if err := i.client.List(ctx, &leases, client.InNamespace(i.namespace)); err != nil {
			if ctx.Err() != nil && held != "" {
				return fmt.Errorf("a hub still holds Lease %s/%s; stop it first: %w", i.namespace, held, context.Cause(ctx))
			}
			return fmt.Errorf("listing the hub's Leases: %w", err)
		}
		first := held == ""
		held = ""
		for _, lease := range leases.Items {
			if !hub.IsLease(lease.Name) || ptr.Deref(lease.Spec.HolderIdentity, "") == "" {
				continue
			}
			if firstSeen[lease.ResourceVersion].IsZero() {
				firstSeen[lease.ResourceVersion] = time.Now()
			}
			if time.Since(firstSeen[lease.ResourceVersion]) < time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second {
				held = lease.Name
			}
		}
		if held == "" {
			return nil
		}
		if first {
			i.report("Waiting for the hub to stop\n")
		}
		select {
		case <-ctx.Done(): // The next list fails, and says what was being waited for.
		case <-time.After(500 * time.Millisecond):
		}
	}
}

// dropFinalizers locks each patch, which would otherwise undo a change to the
// other finalizers.
func (i *installation) dropFinalizers(ctx context.Context) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		sets, err := i.list(ctx, v1alpha1.GroupVersion.WithKind("CRDSet"))
		if err != nil {
			return err
		}
		for _, set := range sets {
			before := set.DeepCopy()
			if !controllerutil.RemoveFinalizer(&set, v1alpha1.Finalizer) {
				continue
			}
			err := i.client.Patch(ctx, &set, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
			if client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("taking the finalizer off set %s: %w", before.Name, err)
			}
			i.report("Took the finalizer off set %s\n", before.Name)
		}
		return nil
	})
}
