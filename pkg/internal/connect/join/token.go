package join

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/crdfleet/crdfleet/pkg/internal/connect/token"
)

// issue gives a Secret a kubeconfig for endpoint, with a new token of one of the cluster's accounts.
func (c *cluster) issue(ctx context.Context, secret *corev1.Secret, account types.NamespacedName, endpoint *clientcmdapi.Cluster) error {
	if err := token.Address(secret, c.side.name, endpoint); err != nil {
		return err
	}
	return token.Issue(ctx, c.typed.CoreV1(), secret, account)
}

// RenewalDue returns when the token in one of the hub's Secrets is to be renewed, and
// whether join made the Secret for a member.
func RenewalDue(secret *metav1.ObjectMeta) (time.Time, bool) {
	_, joined := Context(secret)
	return token.Due(secret), joined
}

// Renew is [token.Renew] for a member's Secret on the hub.
func Renew(ctx context.Context, secret *corev1.Secret, server string, allowInsecureTLS bool) error {
	return token.Renew(ctx, secret, types.NamespacedName{Namespace: Namespace, Name: Account(secret.Name)}, server, allowInsecureTLS)
}
