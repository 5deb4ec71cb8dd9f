package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/join"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/metrics"
)

// indexSecret finds ManagedClusters by the namespace/name of their Secret.
const indexSecret = "secret"

// credentials remembers for which spec each cluster's Secret was last read, so
// that it is read again only when one of the two changes.
type credentials struct {
	mu   sync.Mutex
	read map[string]v1alpha1.ManagedClusterSpec
}

// renew reports whether the Secret has to be read, and takes it as read from
// now on. A change that lands during the read therefore expires it again.
func (c *credentials) renew(cluster *v1alpha1.ManagedCluster) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if spec, ok := c.read[cluster.Name]; ok && spec == cluster.Spec {
		return false
	}
	if c.read == nil {
		c.read = map[string]v1alpha1.ManagedClusterSpec{}
	}
	c.read[cluster.Name] = cluster.Spec
	return true
}

func (c *credentials) expire(cluster string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.read, cluster)
}

func (h *hub) secretKey(cluster *v1alpha1.ManagedCluster) client.ObjectKey {
	ref := cluster.Spec.SecretRef
	return client.ObjectKey{Namespace: cmp.Or(ref.Namespace, h.Namespace), Name: ref.Name}
}

// connect keeps a cluster's worker on the current credentials. If the Secret
// cannot be read, a worker that has credentials goes on with them.
func (h *hub) connect(ctx context.Context, cluster *v1alpha1.ManagedCluster) error {
	if !h.credentials.renew(cluster) {
		return nil
	}
	target, err := h.target(ctx, cluster)
	if err != nil {
		h.credentials.expire(cluster.Name)
		if _, running := h.fleet.Report(cluster.Name); running {
			return err
		}
		target = refuse(v1alpha1.ReasonSecretUnavailable, "%v", err)
	}
	if target.Config == nil {
		h.metrics.CredentialsRead(cluster.Name, metrics.Credentials{})
	}
	h.fleet.Connect(cluster.Name, target)
	return err
}

func (h *hub) target(ctx context.Context, cluster *v1alpha1.ManagedCluster) (fleet.Target, error) {
	key := h.secretKey(cluster)
	if !slices.Contains(h.secretNamespaces(), key.Namespace) {
		return refuse(v1alpha1.ReasonSecretUnavailable,
			"the hub reads no Secrets in namespace %s; move the Secret, or add the namespace to --secret-namespaces", key.Namespace), nil
	}
	secret, found, err := h.readSecret(ctx, key.String())
	if err != nil {
		return fleet.Target{}, err
	}
	if !found {
		return refuse(v1alpha1.ReasonSecretUnavailable, "Secret %s does not exist", key), nil
	}

	cfg, err := kubeconfig.Load(secret.Data, cluster.Spec, h.Kubeconfig)
	if _, unsafe := errors.AsType[*kubeconfig.UnsafeError](err); unsafe {
		return refuse(v1alpha1.ReasonUnsafeKubeconfig, "Secret %s: %v", key, err), nil
	} else if err != nil {
		return refuse(v1alpha1.ReasonInvalidKubeconfig, "Secret %s: %v", key, err), nil
	}
	var life metrics.Credentials
	life.Expiry, _ = kubeconfig.Expiry(cfg)
	life.RenewalDue, _ = join.RenewalDue(&secret.ObjectMeta)
	h.metrics.CredentialsRead(cluster.Name, life)

	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", secret.Data, cluster.Spec.SecretRef.Key, cluster.Spec.Context, cluster.Spec.Server))
	return fleet.Target{Config: cfg, Fingerprint: string(sum[:])}, nil
}

// readSecret asks the server for the Secret namespace/name.
func (h *hub) readSecret(ctx context.Context, key string) (secret *corev1.Secret, found bool, err error) {
	namespace, name, _ := strings.Cut(key, "/")
	secret = &corev1.Secret{}
	if err := h.live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, secret); apierrors.IsNotFound(err) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, fmt.Errorf("reading Secret %s: %w", key, err)
	}
	return secret, true, nil
}

func refuse(reason, format string, args ...any) fleet.Target {
	return fleet.Target{Refusal: fleet.Connection{Reason: reason, Message: excerpt.Text(fmt.Sprintf(format, args...), messageLimit)}}
}
