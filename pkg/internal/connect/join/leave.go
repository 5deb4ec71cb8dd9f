package join

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/guard"
)

// ErrNotJoined says that the hub knows of no member that has joined under a name.
var ErrNotJoined = errors.New("the cluster has not joined")

// Departure says how to reach a member that leaves.
type Departure struct {
	// HubOnly leaves the account or the agent on the member.
	HubOnly bool
	// Context is the member's. The default is the one that it joined with.
	Context string
	// Config looks a context up in the user's kubeconfig.
	Config func(name string) (*rest.Config, error)
}

// Leave undoes Join and JoinAgent. The member keeps its CRDs.
func (m Membership) Leave(ctx context.Context, d Departure) error {
	r, err := m.record(ctx)
	if err != nil {
		return err
	}
	unknown := !r.has(Direct) && !r.has(Agent)
	d.Context = cmp.Or(d.Context, r.secret.Annotations[annotationContext], r.cluster.Annotations[annotationContext])
	if unknown {
		// An agent's account outlasts a ManagedCluster that was deleted by hand.
		if err := m.closeUplink(ctx, func() error { return nil }); err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		if d.Context == "" {
			return ErrNotJoined
		}
	}

	// The record goes last, since a second attempt needs it to find the member.
	if !d.HubOnly {
		if err := m.revoke(ctx, d, r); err != nil {
			return fmt.Errorf("%w\nName the cluster with --member-context, or if it is out of reach, deregister it with --hub-only", err)
		}
	}
	if r.has(Direct) {
		if err := m.deleteSecret(ctx, r.secret); err != nil {
			return err
		}
		if d.HubOnly {
			m.Note("ServiceAccount %s/%s and its roles remain on the cluster; crdfleet leave %s --member-context CONTEXT removes them", Namespace, Account(m.Name), m.Name)
		}
	}
	if r.has(Agent) {
		err := m.closeUplink(ctx, func() error {
			if err := m.Hub.API.Delete(ctx, r.cluster, client.Preconditions{UID: &r.cluster.UID}); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("deleting ManagedCluster %s from the hub: %w", m.Name, err)
			}
			return nil
		})
		if err != nil {
			return err
		}
		if d.HubOnly {
			m.Note("the agent remains on the cluster, and goes on repairing its last revision; crdfleet leave %s --member-context CONTEXT removes it", m.Name)
		}
	}
	return nil
}

func (m Membership) revoke(ctx context.Context, d Departure, r record) error {
	if d.Context == "" {
		return fmt.Errorf("%s has joined with no context", m.Name)
	}
	cfg, err := d.Config(d.Context)
	if err != nil {
		return err
	}
	member, err := reach(ctx, Member, cfg)
	if err != nil {
		return err
	}
	if !r.matches(member) {
		return fmt.Errorf("context %s leads to another cluster than the one that joined as %s", d.Context, m.Name)
	}
	if err := member.revoke(ctx, m.Name); err != nil {
		return err
	}
	if r.has(Agent) || !r.has(Direct) && len(m.Name) <= MaxAgentName {
		// Whoever cleans up after a direct member needs no right to look for an agent.
		if err := m.removeAgent(ctx, member); err != nil && (r.has(Agent) || !apierrors.IsForbidden(err)) {
			return err
		}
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
