package clusters

import (
	"context"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/join"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/cached"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/metrics"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/status"
)

// credentials remembers for which spec each cluster's Secret or profile was last read, so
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

// connect keeps a cluster's worker on the current credentials. If the Secret
// cannot be read, a worker that has credentials goes on with them.
func (r *Controller) connect(ctx context.Context, cluster *v1alpha1.ManagedCluster) error {
	if !r.credentials.renew(cluster) {
		return nil
	}
	target, err := r.target(ctx, cluster)
	if err != nil {
		r.credentials.expire(cluster.Name)
		if _, running := r.fleet.Report(cluster.Name); running {
			return err
		}
		target = refuse(r.Secrets.Key(cluster.Spec).Unavailable(), err)
	}
	if target.Config == nil {
		r.Metrics.CredentialsRead(cluster.Name, metrics.Credentials{})
	}
	r.fleet.Connect(cluster.Name, target)
	return err
}

func (r *Controller) target(ctx context.Context, cluster *v1alpha1.ManagedCluster) (fleet.Target, error) {
	access, object, err := r.Secrets.Access(ctx, cluster.Spec)
	if refusal, ok := errors.AsType[*kubeconfig.Refusal](err); ok {
		return refuse(refusal.Reason, err), nil
	} else if err != nil {
		return fleet.Target{}, err
	}
	var life metrics.Credentials
	life.Expiry, _ = kubeconfig.Expiry(access.Config)
	if secret, ok := object.(*corev1.Secret); ok {
		life.RenewalDue, _ = join.RenewalDue(&secret.ObjectMeta)
	}
	r.Metrics.CredentialsRead(cluster.Name, life)
	return fleet.Target{Config: access.Config, Fingerprint: access.Fingerprint}, nil
}

func refuse(reason string, err error) fleet.Target {
	return fleet.Target{Refusal: fleet.Connection{Reason: reason, Message: excerpt.Text(err.Error(), status.MessageLimit)}}
}

// SecretChanged has the clusters that use a Secret read it again.
func (r *Controller) SecretChanged(ctx context.Context, secret *metav1.ObjectMeta) {
	r.rereadUsers(ctx, kubeconfig.KindSecret.Ref(secret))
}

// ProfileChanged has the clusters that use a ClusterProfile read it again.
func (r *Controller) ProfileChanged(ctx context.Context, profile *metav1.ObjectMeta) {
	r.rereadUsers(ctx, kubeconfig.KindProfile.Ref(profile))
}

func (r *Controller) rereadUsers(ctx context.Context, ref kubeconfig.Ref) {
	for cluster := range cached.EachCluster(ctx, r.Client, cached.Using(ref)) {
		r.reread(cluster.Name)
	}
}

// Missed is told that any Secret or profile of a namespace may have changed unseen.
func (r *Controller) Missed(ctx context.Context, namespace string) {
	for cluster := range cached.EachCluster(ctx, r.Client) {
		if r.Secrets.Key(cluster.Spec).Namespace == namespace {
			r.reread(cluster.Name)
		}
	}
}

func (r *Controller) reread(cluster string) {
	r.credentials.expire(cluster)
	r.queue.Now(cluster)
}
