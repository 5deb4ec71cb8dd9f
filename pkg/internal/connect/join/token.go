package join

import (
	"context"
	"errors"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
)

const (
	// MinTokenLife is the least that an API server grants.
	MinTokenLife = 10 * time.Minute
	// DefaultTokenLife lets the hub be down for a day and a half, at worst.
	DefaultTokenLife = 72 * time.Hour
)

type token struct {
	value      string
	renewAfter time.Time
}

// issue puts a kubeconfig with a new token in a marked Secret.
func (m *member) issue(ctx context.Context, secret *corev1.Secret, endpoint *clientcmdapi.Cluster) error {
	t, err := requestToken(ctx, m.typed.CoreV1(), &secret.ObjectMeta)
	if err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, annotationID, m.ID)
	return store(secret, newKubeconfig(endpoint), t)
}

// RenewalDue returns when a Secret's token is to be renewed, and whether join
// made the Secret. One that does not say when is due now.
func RenewalDue(secret *metav1.ObjectMeta) (time.Time, bool) {
	_, joined := Context(secret)
	due, _ := time.Parse(time.RFC3339, secret.Annotations[annotationRenewAfter])
	return due, joined
}

// Renew uses the token in a Secret to replace it with a new one, at server if
// that is given. The caller writes the Secret.
func Renew(ctx context.Context, secret *corev1.Secret, server string, allowInsecureTLS bool) error {
	// No plugin is allowed, whatever the hub's flags say: the Secret's author
	// would get back a token that was asked for with the hub's identity.
	spec := v1alpha1.ManagedClusterSpec{SecretRef: v1alpha1.KubeconfigReference{Key: keyKubeconfig}, Server: server}
	access, err := kubeconfig.Load(secret, spec, kubeconfig.Policy{AllowInsecureTLS: allowInsecureTLS})
	if err != nil {
		return err
	}
	file, err := clientcmd.Load(secret.Data[keyKubeconfig])
	if err != nil {
		return errors.New("the Secret does not hold a well-formed kubeconfig")
	}
	core, err := corev1client.NewForConfig(access.Config)
	if err != nil {
		return err
	}
	t, err := requestToken(ctx, core, &secret.ObjectMeta)
	if err != nil {
		return err
	}
	return store(secret, file, t)
}

func requestToken(ctx context.Context, core corev1client.CoreV1Interface, secret *metav1.ObjectMeta) (token, error) {
	life, err := time.ParseDuration(secret.Annotations[annotationTokenLife])
	if err != nil || life < MinTokenLife {
		// A slip in an annotation should not lock the hub out.
		life = DefaultTokenLife
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(life.Seconds()))}}
	answer, err := core.ServiceAccounts(Namespace).CreateToken(ctx, Account(secret.Name), request, metav1.CreateOptions{})
	if err != nil {
		return token{}, fmt.Errorf("asking the member for a token: %w", err)
	}
	if answer.Status.Token == "" {
		return token{}, errors.New("the member answered without a token")
	}
	// The server may have granted less. The bounds are for one whose clock is wrong.
	life = min(life, max(MinTokenLife, time.Until(answer.Status.ExpirationTimestamp.Time)))
	return token{value: answer.Status.Token, renewAfter: time.Now().Add(life / 2)}, nil
}
