// Package heartbeat is how a hub shows that it runs. Statuses cannot: a fleet in
// sync costs no write, so theirs look the same whether or not anyone keeps them.
package heartbeat

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"
)

const (
	// Elected is the Lease of a hub with --leader-elect.
	Elected = "crdfleet"
	// Unelected is the Lease of any other hub. It keeps nobody out.
	Unelected = "crdfleet-unelected"
	// Duration is how long a renewal of either lasts.
	Duration = 12 * time.Second

	period = Duration / 4
)

// Keep renews the Lease [Unelected] until ctx ends, and then gives it up. A hub
// that cannot renew it works on.
func Keep(ctx context.Context, leases coordinationclient.LeaseInterface, log logr.Logger) {
	identity, failing := rand.Text(), false
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := write(ctx, leases, identity, failing)
		if apierrors.IsConflict(err) || ctx.Err() != nil {
			return // Another hub has just renewed it.
		}
		if err != nil && !failing {
			log.Error(err, "Cannot renew the Lease, so crdfleet status will say that no hub is running", "lease", Unelected)
		}
		failing = err != nil
	}, period)
	_ = write(context.WithoutCancel(ctx), leases, "", false) // It runs out anyway.
}

// write counts the end of a break as a transition, as an election does.
func write(ctx context.Context, leases coordinationclient.LeaseInterface, holder string, afterBreak bool) error {
	ctx, cancel := context.WithTimeout(ctx, period)
	defer cancel()
	now := new(metav1.NowMicro())
	lease, err := leases.Get(ctx, Unelected, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = leases.Create(ctx, &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Name: Unelected},
			Spec:       coordinationv1.LeaseSpec{HolderIdentity: &holder, LeaseDurationSeconds: new(int32(Duration.Seconds())), AcquireTime: now, RenewTime: now},
		}, metav1.CreateOptions{})
		return err
	} else if err != nil {
		return err
	}
	spec := &lease.Spec
	if afterBreak || ptr.Deref(spec.HolderIdentity, "") != holder || now.Sub(ptr.Deref(spec.RenewTime, *now).Time) > Duration {
		spec.AcquireTime, spec.LeaseTransitions = now, new(ptr.Deref(spec.LeaseTransitions, 0)+1)
	}
	spec.HolderIdentity, spec.RenewTime = &holder, now
	_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
	return err
}
