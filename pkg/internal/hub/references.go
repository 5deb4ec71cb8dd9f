package hub

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/metawatch"
	"github.com/crdfleet/crdfleet/pkg/internal/source"
)

// A secretFollower is a controller that shares the watch on Secrets. It adds
// itself to the hub when it is set up, so the watch runs as well without it.
type secretFollower interface {
	// secretSeen is called for every Secret that is listed, changed or deleted.
	secretSeen(ctx context.Context, secret *metav1.ObjectMeta)
	// secretsMissed is called when Secrets may have been deleted unseen.
	secretsMissed(ctx context.Context)
}

// watchReferences follows the Secrets and ConfigMaps that clusters and sets may
// refer to. It keeps none of them, so unrelated ones cost no memory: a change
// only prompts those who refer to the object to read it again.
func (h *hub) watchReferences(ctx context.Context) error {
	var watches sync.WaitGroup
	for _, namespace := range h.secretNamespaces() {
		secrets := h.follower(corev1.SchemeGroupVersion.WithResource("secrets"), namespace)
		secrets.Item = func(secret *metav1.ObjectMeta) { h.tellFollowers(ctx, secret) }
		secrets.Listed = func() { h.rereadSecrets(ctx, namespace) }
		secrets.Changed = func(secret *metav1.ObjectMeta, _ bool) { h.secretChanged(ctx, secret) }
		watches.Go(func() { secrets.Run(ctx) })
	}
	if h.Shard == "" {
		configMaps := h.follower(corev1.SchemeGroupVersion.WithResource("configmaps"), h.Namespace)
		configMaps.Listed = func() { h.pollSources(ctx, func(s v1alpha1.Source) bool { return s.ConfigMap != nil }) }
		configMaps.Changed = func(configMap *metav1.ObjectMeta, _ bool) { h.configMapChanged(ctx, configMap) }
		watches.Go(func() { configMaps.Run(ctx) })
	}
	watches.Wait()
	return nil
}

// follower prepares to follow a resource of the hub's own cluster.
func (h *hub) follower(resource schema.GroupVersionResource, namespace string) metawatch.Follower {
	return metawatch.Follower{
		Resource: h.metadata.Resource(resource).Namespace(namespace), What: resource.Resource, LongestPause: 2 * time.Second,
		Broken: func(err error) { ctrl.Log.Error(err, "Cannot follow changes", "namespace", namespace) },
	}
}

func (h *hub) tellFollowers(ctx context.Context, secret *metav1.ObjectMeta) {
	for _, follower := range h.secretFollowers {
		follower.secretSeen(ctx, secret)
	}
}

func (h *hub) secretChanged(ctx context.Context, secret *metav1.ObjectMeta) {
	h.tellFollowers(ctx, secret)
	key := client.ObjectKey{Namespace: secret.Namespace, Name: secret.Name}
	clusters, err := h.clusters(ctx, client.MatchingFields{indexSecret: key.String()})
	logCacheError(ctx, err)
	for i := range clusters {
		h.rereadKubeconfig(&clusters[i])
	}
	if secret.Namespace == h.Namespace && h.Shard == "" {
		h.pollSources(ctx, func(s v1alpha1.Source) bool { return source.SecretName(s) == secret.Name })
	}
}

func (h *hub) configMapChanged(ctx context.Context, configMap *metav1.ObjectMeta) {
	h.pollSources(ctx, func(s v1alpha1.Source) bool { return s.ConfigMap != nil && s.ConfigMap.Name == configMap.Name })
}

func (h *hub) rereadSecrets(ctx context.Context, namespace string) {
	for _, follower := range h.secretFollowers {
		follower.secretsMissed(ctx)
	}
	clusters, err := h.clusters(ctx)
	logCacheError(ctx, err)
	for i := range clusters {
		if h.secretKey(&clusters[i]).Namespace == namespace {
			h.rereadKubeconfig(&clusters[i])
		}
	}
}

func (h *hub) rereadKubeconfig(cluster *v1alpha1.ManagedCluster) {
	h.credentials.expire(cluster.Name)
	h.clusterQueue.now(cluster.Name)
}

func (h *hub) pollSources(ctx context.Context, affected func(v1alpha1.Source) bool) {
	sets, err := h.sets(ctx)
	logCacheError(ctx, err)
	for i := range sets {
		if affected(sets[i].Spec.Source) {
			h.sourceQueue.now(sets[i].Name)
		}
	}
}
