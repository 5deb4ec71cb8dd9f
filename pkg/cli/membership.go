package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/internal/connect/join"
	"github.com/crdfleet/crdfleet/pkg/internal/hubclient"
)

// membershipFlags name the two clusters that join and leave work on.
type membershipFlags struct {
	cluster       contextFlags
	memberContext string
	namespace     string
	timeout       timeoutFlag
}

func (f *membershipFlags) addTo(cmd *cobra.Command, memberUsage string) {
	f.cluster.addOneTo(cmd)
	f.timeout.addTo(cmd, time.Minute)
	cmd.Flags().StringVar(&f.memberContext, "member-context", "", memberUsage)
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", defaultNamespace, "the hub's namespace")
	runtime.Must(cmd.RegisterFlagCompletionFunc("member-context", f.cluster.completeContext))
}

func (f *membershipFlags) memberConfig(context string) (*rest.Config, error) {
	if context == "" {
		// It would mean the current context, which is likely the hub.
		return nil, errors.New("--member-context may not be empty")
	}
	return (&contextFlags{kubeconfig: f.cluster.kubeconfig, context: context}).restConfig()
}

func (f *membershipFlags) membership(cmd *cobra.Command, name string) (join.Membership, error) {
	cfg, err := f.cluster.restConfig()
	if err != nil {
		return join.Membership{}, err
	}
	hub, err := hubclient.New(cfg)
	note := func(format string, args ...any) { printNote(cmd, format, args...) }
	return join.Membership{Hub: hub, HubConfig: cfg, Namespace: f.namespace, Name: name, Note: note}, err
}
