package join

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/guard"
	"github.com/crdfleet/crdfleet/pkg/internal/hubclient"
)

// Membership is a cluster's place on a hub.
type Membership struct {
	Hub *hubclient.Client
	// Namespace and Name are those of the Secret, and Name is the cluster's too.
	Namespace, Name string
	// Note hears of what could not be done, and does not stop the rest.
	Note func(format string, args ...any)
}

// Join makes the hub's account on the member that cfg leads to, guards the member, and
// gives the hub its token, to use at endpoint.
func (m Membership) Join(ctx context.Context, cfg *rest.Config, endpoint *clientcmdapi.Cluster, registration Registration, rights Rights) error {
	member, err := reach(ctx, cfg)
	if err != nil {
		return err
	}
	granted, err := member.granted(ctx, m.Name)
	if err != nil {
		return err
	}
	// The hub may renew the token meanwhile, and every step can be run twice.
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		secret, err := m.secret(ctx)
		if err != nil {
			return err
		}
		if !member.matches(&secret.ObjectMeta) {
			return fmt.Errorf("%s is the name of another cluster than that of context %s; choose another name, or run crdfleet leave %[1]s first", m.Name, registration.Context)
		}
		lost := Terms{Registration: registrationOf(secret), Rights: granted}.beyond(Terms{Registration: registration, Rights: rights})
		registration.Mark(&secret.ObjectMeta)
		// A hub that would refuse the Secret should not cost the member an account.
		if err := save(ctx, client.NewDryRunClient(m.Hub.API), secret.DeepCopy()); err != nil {
			return err
		}
		err = member.grant(ctx, m.Name, rights, func() error {
			if err := member.issue(ctx, secret, endpoint); err != nil {
				return err
			}
			return m.try(ctx, cfg, secret)
		})
		if err != nil {
			return err
		}
		// Before the hub hears of the member, so that its first probe finds the guard.
		if err := guard.Install(ctx, cfg); errors.Is(err, guard.ErrUnsupported) {
			m.Note("the cluster is unguarded: %v", err)
		} else if err != nil {
			m.Note("the cluster is unguarded until crdfleet guard --context %s succeeds: %v", registration.Context, err)
		}
		if err = save(ctx, m.Hub.API, secret); err == nil && len(lost) > 0 {
			m.Note("this run has taken away %s; to get that back, join again with it. --add-groups adds a group and keeps the rest", strings.Join(lost, " "))
		}
		return err
	})
}

// secret returns the Secret that join made for the name, or a blank one with
// no UID. It fails if the Secret or the ManagedCluster of that name is another's.
func (m Membership) secret(ctx context.Context) (*corev1.Secret, error) {
	clusters, err := m.Hub.Clusters(ctx, "")
	if err != nil {
		return nil, err
	}
	for _, cluster := range clusters {
		ref := cluster.Spec.SecretRef
		if cluster.Name == m.Name && (ref.Name != m.Name || ref.Namespace != "" && ref.Namespace != m.Namespace) {
			return nil, fmt.Errorf("ManagedCluster %s uses Secret %s, which is not the one that join makes in namespace %s; it is left alone",
				m.Name, strings.TrimPrefix(ref.Namespace+"/"+ref.Name, "/"), m.Namespace)
		}
	}
	secret := &corev1.Secret{}
	if err := m.Hub.API.Get(ctx, client.ObjectKey{Namespace: m.Namespace, Name: m.Name}, secret); apierrors.IsNotFound(err) {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name}}, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading Secret %s/%s on the hub: %w", m.Namespace, m.Name, err)
	}
	if _, joined := Context(&secret.ObjectMeta); !joined {
		return nil, fmt.Errorf("the hub has a Secret %s/%s that join did not make; it is left alone, so delete it yourself if it should go", m.Namespace, m.Name)
	}
	return secret, nil
}

func save(ctx context.Context, hub client.Writer, secret *corev1.Secret) (err error) {
	if secret.UID == "" {
		err = hub.Create(ctx, secret)
	} else {
		err = hub.Update(ctx, secret)
	}
	if err != nil {
		return fmt.Errorf("writing Secret %s/%s to the hub: %w", secret.Namespace, secret.Name, err)
	}
	return nil
}
