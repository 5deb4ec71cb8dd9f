package cli

import (
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/internal/connect/contexts"
	"github.com/crdfleet/crdfleet/pkg/internal/hubclient"
)

// contextFlags choose clusters from the user's own kubeconfig.
type contextFlags struct {
	kubeconfig string
	context    string
	contexts   []string
	all        bool
}

// addOneTo adds the flags of a command that reaches one cluster.
func (f *contextFlags) addOneTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.context, "context", "", "kubeconfig context (default: the current one)")
	f.addKubeconfigTo(cmd)
}

// addManyTo adds the flags of a command that reaches several.
func (f *contextFlags) addManyTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.contexts, "context", nil, "kubeconfig context; may be repeated (default: the current one)")
	cmd.Flags().BoolVar(&f.all, "all-contexts", false, "use every context of the kubeconfig")
	f.addKubeconfigTo(cmd)
}

func (f *contextFlags) addKubeconfigTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig file (default: $KUBECONFIG, ~/.kube/config, then the pod's service account)")
	runtime.Must(cmd.RegisterFlagCompletionFunc("context", f.completeContext))
}

func (f *contextFlags) completeContext(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	names, err := f.choice().Known()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (f *contextFlags) choice() contexts.Choice {
	choice := contexts.Choice{Kubeconfig: f.kubeconfig, Named: f.contexts, All: f.all, UserAgent: "crdfleet/" + currentBuild().Version}
	if f.context != "" {
		choice.Named = []string{f.context}
	}
	return choice
}

// restConfig returns the configuration of a command's one cluster.
func (f *contextFlags) restConfig() (*rest.Config, error) {
	targets, err := f.choice().Targets()
	if err != nil {
		return nil, err
	}
	return targets[0].Config()
}

// hub returns a client of a command's one cluster.
func (f *contextFlags) hub() (*hubclient.Client, error) {
	cfg, err := f.restConfig()
	if err != nil {
		return nil, err
	}
	return hubclient.New(cfg)
}
