package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
)

// memberFlags choose among a hub's members. Others wrote their kubeconfigs, so
// the user's machine gets the protection that the hub has.
type memberFlags struct {
	selector         string
	namespace        string
	secretNamespaces []string
	trust            kubeconfig.Policy
}

func (f *memberFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.selector, "selector", "l", "", "use the hub's clusters with these labels; '' is all of them")
	flags.StringVarP(&f.namespace, "namespace", "n", defaultNamespace, "with --selector: the hub's namespace")
	flags.StringSliceVar(&f.secretNamespaces, "secret-namespaces", nil, "with --selector: further namespaces whose Secrets may hold kubeconfigs")
	flags.StringSliceVar(&f.trust.AllowExec, "allow-exec", nil, "with --selector: credential plugins on your PATH that members' kubeconfigs may run, by name")
	flags.BoolVar(&f.trust.AllowInsecureTLS, "allow-insecure-tls", false, "with --selector: accept members' kubeconfigs that use plain HTTP or skip TLS verification")
}

func (*memberFlags) chosen(cmd *cobra.Command) bool { return cmd.Flags().Changed("selector") }

func (f *memberFlags) validate(cmd *cobra.Command) error {
	for _, name := range []string{"namespace", "secret-namespaces", "allow-exec", "allow-insecure-tls"} {
		if cmd.Flags().Changed(name) && !f.chosen(cmd) {
			return fmt.Errorf("--%s is about a hub's clusters, and needs --selector", name)
		}
	}
	if _, err := labels.Parse(f.selector); err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	return validateSecretRules(f.namespace, f.secretNamespaces, f.trust)
}

// hub returns a client of the one context, which --selector takes for the hub.
func (*memberFlags) hub(contexts *contextFlags) (*hubClient, error) {
	if contexts.all || len(contexts.contexts) > 1 {
		return nil, errors.New("--selector asks one hub for its clusters; name it with a single --context")
	}
	return newHubClient(contexts)
}

// targets returns the selected members: at least one.
func (f *memberFlags) targets(ctx context.Context, cmd *cobra.Command, hub *hubClient) ([]target, error) {
	clusters, err := hub.clusters(ctx, f.selector)
	if err != nil {
		return nil, err
	}
	var targets []target
	for _, cluster := range clusters {
		connected := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionConnected)
		if connected != nil && connected.Reason == v1alpha1.ReasonDuplicate {
			printNote(cmd, "skipping %s, as the hub does: %s", cluster.Name, connected.Message)
			continue
		}
		targets = append(targets, target{name: cluster.Name, config: func() (*rest.Config, error) { return f.config(ctx, hub, cluster.Spec) }})
	}
	if len(targets) == 0 {
		return nil, fmt.Errorf("no cluster of the hub matches --selector %q; kubectl get managedclusters --show-labels lists them", f.selector)
	}
	return targets, nil
}

func (f *memberFlags) config(ctx context.Context, hub *hubClient, spec v1alpha1.ManagedClusterSpec) (*rest.Config, error) {
	namespace, name := cmp.Or(spec.SecretRef.Namespace, f.namespace), spec.SecretRef.Name
	// With spec.server, a ManagedCluster could otherwise send any kubeconfig
	// that the user may read to an address of its author's choice.
	if namespace != f.namespace && !slices.Contains(f.secretNamespaces, namespace) {
		return nil, fmt.Errorf("its Secret is in namespace %s; if the hub reads Secrets there, name it with --namespace or --secret-namespaces", namespace)
	}
	secret, err := hub.core.Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading Secret %s/%s: %w", namespace, name, err)
	}
	cfg, err := kubeconfig.Load(secret.Data, spec, f.trust)
	if err != nil {
		return nil, fmt.Errorf("using Secret %s/%s by the hub's rules, whose flags this command takes too: %w", namespace, name, err)
	}
	return tune(cfg), nil
}

// validateSecretRules checks the flags that say where members' kubeconfigs lie and what they may hold.
func validateSecretRules(own string, further []string, trust kubeconfig.Policy) error {
	if len(validation.IsDNS1123Label(own)) > 0 {
		return fmt.Errorf("--namespace: %q is not a namespace's name", own)
	}
	for _, namespace := range further {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return fmt.Errorf("--secret-namespaces: %q is not a namespace's name", namespace)
		}
	}
	for _, plugin := range trust.AllowExec {
		if plugin == "" || strings.ContainsAny(plugin, `/\`) {
			return fmt.Errorf("--allow-exec: %q is not a bare name; put the plugin on the PATH and give its name", plugin)
		}
	}
	return nil
}
