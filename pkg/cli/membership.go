package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/internal/connect/join"
)

// membershipFlags name the two clusters that join and leave work on.
type membershipFlags struct {
	hub           contextFlags
	memberContext string
	namespace     string
	timeout       timeoutFlag
}

func (f *membershipFlags) addTo(cmd *cobra.Command, memberUsage string) {
	f.hub.addOneTo(cmd)
	f.timeout.addTo(cmd, time.Minute)
	cmd.Flags().StringVar(&f.memberContext, "member-context", "", memberUsage)
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", defaultNamespace, "the hub's namespace")
	runtime.Must(cmd.RegisterFlagCompletionFunc("member-context", f.hub.completeContext))
}

func (f *membershipFlags) memberConfig() (*rest.Config, error) {
	if f.memberContext == "" {
		// It would mean the current context, which is likely the hub.
		return nil, errors.New("--member-context may not be empty")
	}
	return (&contextFlags{kubeconfig: f.hub.kubeconfig, context: f.memberContext}).restConfig()
}

// joinedSecret returns the Secret that join made for a name, or a blank one with
// no UID. It fails if the Secret or the ManagedCluster of that name is another's.
func (f *membershipFlags) joinedSecret(ctx context.Context, hub *hubClient, name string) (*corev1.Secret, error) {
	clusters, err := hub.clusters(ctx, "")
	if err != nil {
		return nil, err
	}
	for _, cluster := range clusters {
		ref := cluster.Spec.SecretRef
		if cluster.Name == name && (ref.Name != name || ref.Namespace != "" && ref.Namespace != f.namespace) {
			return nil, fmt.Errorf("ManagedCluster %s uses Secret %s, which is not the one that join makes in namespace %s; it is left alone",
				name, strings.TrimPrefix(ref.Namespace+"/"+ref.Name, "/"), f.namespace)
		}
	}
	secret, err := hub.core.Secrets(f.namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: name}}, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading Secret %s/%s on the hub: %w", f.namespace, name, err)
	}
	if _, joined := join.Context(&secret.ObjectMeta); !joined {
		return nil, fmt.Errorf("the hub has a Secret %s/%s that join did not make; it is left alone, so delete it yourself if it should go", f.namespace, name)
	}
	return secret, nil
}
