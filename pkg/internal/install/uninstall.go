package install

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hub"
)

// Uninstall deletes the chart's objects, and then drops the finalizers.
func (i *Installation) Uninstall(ctx context.Context) error {
	if err := i.checkOurs(ctx); err != nil {
		return err
	}
	if err := i.prune(ctx, nil); err != nil {
		return err
	}
	return i.DropFinalizers(ctx)
}

// leaseNamespaces looks for the hub's Leases everywhere, since its Deployment may
// be gone, and the user may be wrong about its namespace.
func (i *Installation) leaseNamespaces(ctx context.Context) ([]string, error) {
	leases, err := i.list(ctx, coordinationv1.SchemeGroupVersion.WithKind("Lease"))
	switch {
	case apierrors.IsForbidden(err) && i.namespace != "":
		return []string{i.namespace}, nil
	case apierrors.IsForbidden(err):
		return nil, fmt.Errorf("cannot tell whether a hub still runs; name its namespace with --namespace: %w", err)
	case err != nil:
		return nil, err
	}
	namespaces := sets.New[string]()
	for _, lease := range leases {
		if hub.IsLease(lease.Name) {
			namespaces.Insert(lease.Namespace)
		}
	}
	return sets.List(namespaces), nil
}

// waitStopped returns once every Lease of the hub is given up or has run out. A
// hub that still ran would put its finalizer back, and release the CRDs of a
// set that vanished without it.
func (i *Installation) waitStopped(ctx context.Context, namespace string) error {
	// Leases are timed by when they were seen to change, and so by this clock alone.
	firstSeen := map[string]time.Time{}
	var held string
	for {
		var leases coordinationv1.LeaseList
		if err := i.client.List(ctx, &leases, client.InNamespace(namespace)); err != nil {
			if ctx.Err() != nil && held != "" {
				return fmt.Errorf("a hub still holds Lease %s/%s; stop it first: %w", namespace, held, context.Cause(ctx))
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

// DropFinalizers takes the hub's finalizer off every set, once the hub has stopped.
func (i *Installation) DropFinalizers(ctx context.Context) error {
	namespaces, err := i.leaseNamespaces(ctx)
	if err != nil {
		return err
	}
	for _, namespace := range namespaces {
		if err := i.waitStopped(ctx, namespace); err != nil {
			return err
		}
	}
	// Without its lock, a patch could undo a change to the other finalizers.
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		found, err := i.list(ctx, v1alpha1.GroupVersion.WithKind("CRDSet"))
		if err != nil {
			return err
		}
		for _, set := range found {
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
