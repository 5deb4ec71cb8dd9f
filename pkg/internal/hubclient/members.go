package hubclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/agent/wire"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/contexts"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
)

// Selection is some of a hub's members.
type Selection struct {
	// Targets are those that the hub holds credentials for, and Agents the others.
	Targets []contexts.Target
	Agents  []*v1alpha1.ManagedCluster
}

// Members returns the clusters that a label selector matches, at least one, less
// those that the hub skips as duplicates. It tells note of each of those.
//
// Others wrote the kubeconfigs, so they are read through secrets, which gives the
// user's machine the protection that the hub has. The client supplies its Get.
func (c *Client) Members(ctx context.Context, selector string, secrets kubeconfig.Secrets, note func(format string, args ...any)) (chosen Selection, _ error) {
	clusters, err := c.Clusters(ctx, selector)
	if err != nil {
		return chosen, err
	}
	secrets.Get = c.secret
	if secrets.GetProfile, err = kubeconfig.ProfileGetter(c.cfg); err != nil {
		return chosen, err
	}
	for _, cluster := range clusters {
		connected := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionConnected)
		if connected != nil && connected.Reason == v1alpha1.ReasonDuplicate {
			note("skipping %s, as the hub does: %s", cluster.Name, connected.Message)
			continue
		}
		if cluster.Spec.Agent {
			chosen.Agents = append(chosen.Agents, &cluster)
			continue
		}
		chosen.Targets = append(chosen.Targets, contexts.Target{Name: cluster.Name, Labels: cluster.Labels, Config: func() (*rest.Config, error) { return c.memberConfig(ctx, cluster.Spec, secrets) }})
	}
	if len(chosen.Targets)+len(chosen.Agents) == 0 {
		return chosen, fmt.Errorf("no cluster of the hub matches the selector %q; kubectl get managedclusters --show-labels lists them", selector)
	}
	return chosen, nil
}

// Inventory returns the one in an agent's last report, unchecked, or nothing if there is none.
func (c *Client) Inventory(ctx context.Context, cluster string) (json.RawMessage, error) {
	assignment := &v1alpha1.Assignment{}
	if err := c.API.Get(ctx, client.ObjectKey{Name: cluster}, assignment); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading its agent's report: %w", err)
	}
	return wire.Read(assignment).Inventory, nil
}

func (c *Client) secret(ctx context.Context, key types.NamespacedName) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	return secret, c.API.Get(ctx, key, secret)
}

func (c *Client) memberConfig(ctx context.Context, spec v1alpha1.ManagedClusterSpec, secrets kubeconfig.Secrets) (*rest.Config, error) {
	access, _, err := secrets.Access(ctx, spec)
	if _, refused := errors.AsType[*kubeconfig.Refusal](err); refused {
		return nil, fmt.Errorf("by the hub's rules, whose flags this command takes too: %w", err)
	} else if err != nil {
		return nil, err
	}
	access.UserAgent, access.QPS = c.cfg.UserAgent, c.cfg.QPS
	return access.Config, nil
}
