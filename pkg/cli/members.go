package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdfleet/crdfleet/pkg/internal/connect/contexts"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
	"github.com/crdfleet/crdfleet/pkg/internal/hubclient"
)

// memberFlags choose among a hub's members.
type memberFlags struct {
	selector     string
	secrets      kubeconfig.Secrets
	providerFile string
}

func (f *memberFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.selector, "selector", "l", "", "use the hub's clusters with these labels; '' is all of them")
	flags.StringVarP(&f.secrets.Namespace, "namespace", "n", defaultNamespace, "with a hub: the hub's namespace")
	flags.StringSliceVar(&f.secrets.Further, "secret-namespaces", nil, "with a hub: further namespaces whose Secrets may hold kubeconfigs")
	flags.StringSliceVar(&f.secrets.Policy.AllowExec, "allow-exec", nil, "with a hub: credential plugins on your PATH that members' kubeconfigs may run, by name")
	flags.StringSliceVar(&f.secrets.Policy.AllowExecEnv, "allow-exec-env", nil, "with a hub: refused variables that those kubeconfigs may set for a plugin, as NAME=VALUE or NAME")
	flags.StringVar(&f.providerFile, "clusterprofile-provider-file", "", "with a hub: JSON file that names your credential plugins for ClusterProfiles")
	flags.BoolVar(&f.secrets.Policy.AllowInsecureTLS, "allow-insecure-tls", false, "with a hub: accept members' kubeconfigs that use plain HTTP or skip TLS verification")
}

func (*memberFlags) chosen(cmd *cobra.Command) bool { return cmd.Flags().Changed("selector") }

func (f *memberFlags) validate(cmd *cobra.Command) error {
	for _, name := range []string{"namespace", "secret-namespaces", "allow-exec", "allow-exec-env", "allow-insecure-tls", "clusterprofile-provider-file"} {
		if cmd.Flags().Changed(name) && firstGiven(cmd, "selector", "crdset", "from-set") == "" {
			return fmt.Errorf("--%s is about a hub's clusters, and needs --selector", name)
		}
	}
	if _, err := labels.Parse(f.selector); err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	var err error
	if f.secrets.Policy, err = f.secrets.Policy.WithProviders(f.providerFile); err != nil {
		return err
	}
	return validateSecretRules(f.secrets.Namespace, f.secrets.Further, f.secrets.Policy)
}

// hub returns a client of the one context, which --selector takes for the hub.
func (*memberFlags) hub(chosen *contextFlags) (*hubclient.Client, error) {
	if chosen.all || len(chosen.contexts) > 1 {
		return nil, errors.New("the clusters come from one hub; name it with a single --context")
	}
	return chosen.hub()
}

// targets returns the selected members: at least one.
func (f *memberFlags) targets(ctx context.Context, cmd *cobra.Command, hub *hubclient.Client) ([]contexts.Target, error) {
	return hub.Members(ctx, f.selector, f.secrets, func(format string, args ...any) { printNote(cmd, format, args...) })
}

// or returns the selected members or, without --selector, the chosen contexts.
func (f *memberFlags) or(ctx context.Context, cmd *cobra.Command, chosen *contextFlags) ([]contexts.Target, error) {
	if !f.chosen(cmd) {
		return chosen.choice().Targets()
	}
	hub, err := f.hub(chosen)
	if err != nil {
		return nil, err
	}
	return f.targets(ctx, cmd, hub)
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
	return trust.Validate()
}
