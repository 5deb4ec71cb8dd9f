package hubclient

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/contexts"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
)

// Members returns the clusters that a label selector matches, at least one, less
// those that the hub skips as duplicates. It tells note of each of those.
//
// Others wrote the kubeconfigs, so they are read through secrets, which gives the
// user's machine the protection that the hub has. The client supplies its Get.
func (c *Client) Members(ctx context.Context, selector string, secrets kubeconfig.Secrets, note func(format string, args ...any)) ([]contexts.Target, error) {
	clusters, err := c.Clusters(ctx, selector)
	if err != nil {
		return nil, err
	}
	secrets.Get = c.secret
	if secrets.GetProfile, err = kubeconfig.ProfileGetter(c.cfg); err != nil {
		return nil, err
	}
	var targets []contexts.Target
	for _, cluster := range clusters {
		connected := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionConnected)
		if connected != nil && connected.Reason == v1alpha1.ReasonDuplicate {
			note("skipping %s, as the hub does: %s", cluster.Name, connected.Message)
			continue
		}
		targets = append(targets, contexts.Target{Name: cluster.Name, Labels: cluster.Labels, Config: func() (*rest.Config, error) { return c.memberConfig(ctx, cluster.Spec, secrets) }})
	}
	if len(targets) == 0 {
		return nil, fmt.Errorf("no cluster of the hub matches the selector %q; kubectl get managedclusters --show-labels lists them", selector)
	}
	return targets, nil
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
