package sources

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/cached"
	"github.com/crdfleet/crdfleet/pkg/internal/metawatch"
	"github.com/crdfleet/crdfleet/pkg/internal/source"
)

// followConfigMaps polls the sources that are ConfigMaps as those change. It keeps
// none, so unrelated ones cost no memory.
func (r *Controller) followConfigMaps(ctx context.Context) error {
	configMaps := metawatch.Logging(ctrl.Log, r.Metadata, corev1.SchemeGroupVersion.WithResource("configmaps"), r.Env.Namespace)
	configMaps.Listed = func() { r.pollAll(ctx, func(s v1alpha1.Source) bool { return s.ConfigMap != nil }) }
	configMaps.Changed = func(configMap *metav1.ObjectMeta, _ bool) {
		r.pollAll(ctx, func(s v1alpha1.Source) bool { return s.ConfigMap != nil && s.ConfigMap.Name == configMap.Name })
	}
	configMaps.Run(ctx)
	return nil
}

// SecretChanged polls the sources whose credentials are in that Secret.
func (r *Controller) SecretChanged(ctx context.Context, secret *metav1.ObjectMeta) {
	if secret.Namespace == r.Env.Namespace {
		r.pollAll(ctx, func(s v1alpha1.Source) bool { return source.SecretName(s) == secret.Name })
	}
}

func (r *Controller) pollAll(ctx context.Context, affected func(v1alpha1.Source) bool) {
	for set := range cached.EachSet(ctx, r.Cache) {
		if affected(set.Spec.Source) {
			r.queue.Now(set.Name)
		}
	}
}
