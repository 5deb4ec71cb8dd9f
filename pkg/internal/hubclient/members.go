package hubclient

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/contexts"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
)

// SecretRules say where members' kubeconfigs lie and what they may hold. Others
// wrote them, so the user's machine gets the protection that the hub has.
type SecretRules struct {
	// Namespace is the hub's own.
	Namespace        string
	SecretNamespaces []string
	Trust            kubeconfig.Policy
}

// Members returns the clusters that a label selector matches, at least one, less
// those that the hub skips as duplicates. It tells note of each of those.
func (c *Client) Members(ctx context.Context, selector string, rules SecretRules, note func(format string, args ...any)) ([]contexts.Target, error) {
	clusters, err := c.Clusters(ctx, selector)
	if err != nil {
		return nil, err
	}
	var targets []contexts.Target
	for _, cluster := range clusters {
		connected := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionConnected)
		if connected != nil && connected.Reason == v1alpha1.ReasonDuplicate {
			note("skipping %s, as the hub does: %s", cluster.Name, connected.Message)
			continue
		}
		targets = append(targets, contexts.Target{Name: cluster.Name, Config: func() (*rest.Config, error) { return c.memberConfig(ctx, cluster.Spec, rules) }})
	}
	if len(targets) == 0 {
		return nil, fmt.Errorf("no cluster of the hub matches --selector %q; kubectl get managedclusters --show-labels lists them", selector)
	}
	return targets, nil
}

func (c *Client) memberConfig(ctx context.Context, spec v1alpha1.ManagedClusterSpec, rules SecretRules) (*rest.Config, error) {
	namespace, name := cmp.Or(spec.SecretRef.Namespace, rules.Namespace), spec.SecretRef.Name
	// With spec.server, a ManagedCluster could otherwise send any kubeconfig
	// that the user may read to an address of its author's choice.
	if namespace != rules.Namespace && !slices.Contains(rules.SecretNamespaces, namespace) {
		return nil, fmt.Errorf("its Secret is in namespace %s; if the hub reads Secrets there, name it with --namespace or --secret-namespaces", namespace)
	}
	secret, err := c.core.Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading Secret %s/%s: %w", namespace, name, err)
	}
	cfg, err := kubeconfig.Load(secret.Data, spec, rules.Trust)
	if err != nil {
		return nil, fmt.Errorf("using Secret %s/%s by the hub's rules, whose flags this command takes too: %w", namespace, name, err)
	}
	cfg.UserAgent, cfg.QPS = c.cfg.UserAgent, c.cfg.QPS
	return cfg, nil
}
