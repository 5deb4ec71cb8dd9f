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
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/hubclient"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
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

// reach is the clusters that a command works on, and the chosen ones that it cannot.
type reach struct {
	targets []contexts.Target
	leftOut report.LeftOut
}

func (f *memberFlags) selection(ctx context.Context, cmd *cobra.Command, hub *hubclient.Client) (hubclient.Selection, error) {
	return hub.Members(ctx, f.selector, f.secrets, func(format string, args ...any) { printNote(cmd, format, args...) })
}

// reach returns the selected members, with at least one target.
func (f *memberFlags) reach(ctx context.Context, cmd *cobra.Command, hub *hubclient.Client) (reach, error) {
	selected, err := f.selection(ctx, cmd, hub)
	r := reach{targets: selected.Targets}
	for _, cluster := range selected.Agents {
		r.leftOut = append(r.leftOut, cluster.Name)
	}
	if err == nil && len(r.targets) == 0 {
		err = fmt.Errorf("%s needs a direct connection, and every selected member has an agent (%s); name your own contexts for them with --context",
			cmd.Name(), excerpt.List(r.leftOut, verdictListLimit))
	}
	return r, err
}

// or returns the selected members or, without --selector, the chosen contexts.
func (f *memberFlags) or(ctx context.Context, cmd *cobra.Command, chosen *contextFlags) (reach, error) {
	if !f.chosen(cmd) {
		targets, err := chosen.choice().Targets()
		return reach{targets: targets}, err
	}
	hub, err := f.hub(chosen)
	if err != nil {
		return reach{}, err
	}
	return f.reach(ctx, cmd, hub)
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
