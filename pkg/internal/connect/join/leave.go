package join

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/guard"
)

// ErrNotJoined says that the hub has no Secret for a name, and so knows of no member.
var ErrNotJoined = errors.New("the cluster has not joined")

// Departure says how to reach a member that leaves.
type Departure struct {
	// HubOnly leaves the account on the member.
	HubOnly bool
	// Context is the member's. The default is the one that it joined with.
	Context string
	// Config looks a context up in the user's kubeconfig.
	Config func(name string) (*rest.Config, error)
}

// Leave undoes Join. The member keeps its CRDs.
func (m Membership) Leave(ctx context.Context, d Departure) error {
	secret, err := m.secret(ctx)
	if err != nil {
		return err
	}
	joinedFrom, joined := Context(&secret.ObjectMeta)
	if !joined && d.Context == "" {
		return ErrNotJoined
	}
	d.Context = cmp.Or(d.Context, joinedFrom)

	// The Secret goes last, since a second attempt needs it to find the member.
	if !d.HubOnly {
		if err := m.revoke(ctx, d, secret); err != nil {
			return fmt.Errorf("%w\nName the cluster with --member-context, or if it is out of reach, deregister it with --hub-only", err)
		}
	}
	if joined {
		if err := m.Hub.API.Delete(ctx, secret, client.Preconditions{UID: &secret.UID}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting Secret %s/%s from the hub: %w", m.Namespace, m.Name, err)
		}
	}
	return nil
}

func (m Membership) revoke(ctx context.Context, d Departure, secret *corev1.Secret) error {
	cfg, err := d.Config(d.Context)
	if err != nil {
		return err
	}
	member, err := reach(ctx, cfg)
	if err != nil {
		return err
	}
	if !member.matches(&secret.ObjectMeta) {
		return fmt.Errorf("context %s leads to another cluster than the one that joined as %s", d.Context, secret.Name)
	}
	if err := member.revoke(ctx, secret.Name); err != nil {
		return err
	}
	others, err := member.joined(ctx)
	if err == nil && others {
		m.Note("the guard stays, since the cluster has also joined under another name")
	} else if err == nil {
		err = guard.Remove(ctx, cfg)
	}
	if apierrors.IsForbidden(err) {
		m.Note("any guard stays until crdfleet guard --remove --context %s succeeds: %v", d.Context, err)
		return nil
	}
	return err
}
