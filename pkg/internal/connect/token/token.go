// Package token keeps a service account's token in a Secret's kubeconfig, and renews it
// with itself: the hub's for a member, and an agent's for the hub.
package token

import (
	"context"
	"errors"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
)

const (
	// MinLife is the least that an API server grants.
	MinLife = 10 * time.Minute
	// DefaultLife lets its holder be down for a day and a half, at worst.
	DefaultLife = 72 * time.Hour

	// AnnotationLife is the life to ask for. A server may grant less.
	AnnotationLife = "crdfleet.io/token-life"
	// AnnotationAccount is the namespace/name of an agent's account on the hub.
	AnnotationAccount = "crdfleet.io/token-account"
	// annotationRenewAfter is the middle of the token's life.
	annotationRenewAfter = "crdfleet.io/renew-after"

	keyKubeconfig, userName = "kubeconfig", "crdfleet"
)

// Address gives a Secret a kubeconfig that has no token yet, and calls endpoint by a name.
func Address(secret *corev1.Secret, name string, endpoint *clientcmdapi.Cluster) error {
	return store(secret, &clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: endpoint},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{userName: {}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: userName}},
		CurrentContext: name,
	})
}

// Endpoint returns what [Address] was given, or nil if the Secret no longer says.
func Endpoint(secret *corev1.Secret, name string) *clientcmdapi.Cluster {
	file, err := clientcmd.Load(secret.Data[keyKubeconfig])
	if err != nil {
		return nil
	}
	return file.Clusters[name]
}

// Life returns how long an object says that tokens are to last.
func Life(object *metav1.ObjectMeta) time.Duration {
	life, err := time.ParseDuration(object.Annotations[AnnotationLife])
	if err != nil || life < MinLife {
		// A slip in an annotation should not lock anyone out.
		return DefaultLife
	}
	return life
}

// Due returns when a Secret's token is to be renewed. One that does not say is overdue.
func Due(secret *metav1.ObjectMeta) time.Time {
	due, _ := time.Parse(time.RFC3339, secret.Annotations[annotationRenewAfter])
	return due
}

// Renew uses the token in a Secret to replace it with a new one, at server if
// that is given. The caller writes the Secret.
func Renew(ctx context.Context, secret *corev1.Secret, account types.NamespacedName, server string, allowInsecureTLS bool) error {
	// No plugin is allowed, whatever the hub's flags say: the Secret's author
	// would get back a token that was asked for with the hub's identity.
	spec := v1alpha1.ManagedClusterSpec{SecretRef: v1alpha1.KubeconfigReference{Key: keyKubeconfig}, Server: server}
	access, err := kubeconfig.Load(secret, spec, kubeconfig.Policy{AllowInsecureTLS: allowInsecureTLS})
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfig(access.Config)
	if err != nil {
		return err
	}
	return Issue(ctx, core, secret, account)
}

// Issue puts a new token of an account in a Secret's kubeconfig, with the time to renew it.
func Issue(ctx context.Context, core corev1client.CoreV1Interface, secret *corev1.Secret, account types.NamespacedName) error {
	file, err := clientcmd.Load(secret.Data[keyKubeconfig])
	if err != nil {
		return errors.New("the Secret does not hold a well-formed kubeconfig")
	}
	user := file.AuthInfos[userName]
	if user == nil {
		return errors.New("the kubeconfig has lost the user that join gave it")
	}
	life := Life(&secret.ObjectMeta)
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(life.Seconds()))}}
	answer, err := core.ServiceAccounts(account.Namespace).CreateToken(ctx, account.Name, request, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("asking the %s for a token: %w", file.CurrentContext, err)
	}
	if user.Token = answer.Status.Token; user.Token == "" {
		return fmt.Errorf("the %s answered without a token", file.CurrentContext)
	}
	// The server may have granted less. The bounds are for one whose clock is wrong.
	life = min(life, max(MinLife, time.Until(answer.Status.ExpirationTimestamp.Time)))
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, annotationRenewAfter, time.Now().Add(life/2).UTC().Format(time.RFC3339))
	return store(secret, file)
}

func store(secret *corev1.Secret, file *clientcmdapi.Config) error {
	data, err := clientcmd.Write(*file)
	if err != nil {
		return errors.New("the kubeconfig cannot be encoded")
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	secret.Data[keyKubeconfig] = data
	return nil
}
