package adopt

import (
	"context"
	"log/slog"

	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
)

// store is one of the kinds of object that Helm keeps its releases in.
type store string

const (
	inSecrets    store = "Secret"
	inConfigMaps store = "ConfigMap"
)

func (s store) list(ctx context.Context, core coreclient.CoreV1Interface, namespace string, opts metav1.ListOptions) (runtime.Object, error) {
	if s == inSecrets {
		return core.Secrets(namespace).List(ctx, opts)
	}
	return core.ConfigMaps(namespace).List(ctx, opts)
}

// driverOf returns Helm's driver for one listed object. Left to itself, the driver takes
// no context, drops the object's annotations and owners, and writes over whatever a running
// Helm has stored meanwhile. This one reads the object as it was listed, and changes only
// the data of that very version.
func (c *cluster) driverOf(ctx context.Context, object metav1.Object) driver.Driver {
	opts := metav1.UpdateOptions{FieldManager: fieldManager, DryRun: c.dryRun()}
	if secret, ok := object.(*corev1.Secret); ok {
		d := driver.NewSecrets(pinnedSecret{c.core.Secrets(secret.Namespace), ctx, opts, secret})
		d.SetLogger(slog.DiscardHandler)
		return d
	}
	d := driver.NewConfigMaps(pinnedConfigMap{c.core.ConfigMaps(object.GetNamespace()), ctx, opts, object.(*corev1.ConfigMap)})
	d.SetLogger(slog.DiscardHandler)
	return d
}

type pinnedSecret struct {
	coreclient.SecretInterface
	ctx    context.Context
	opts   metav1.UpdateOptions
	listed *corev1.Secret
}

func (p pinnedSecret) Get(context.Context, string, metav1.GetOptions) (*corev1.Secret, error) {
	return p.listed, nil
}

func (p pinnedSecret) Update(_ context.Context, encoded *corev1.Secret, _ metav1.UpdateOptions) (*corev1.Secret, error) {
	next := *p.listed
	next.Data = encoded.Data
	return p.SecretInterface.Update(p.ctx, &next, p.opts)
}

type pinnedConfigMap struct {
	coreclient.ConfigMapInterface
	ctx    context.Context
	opts   metav1.UpdateOptions
	listed *corev1.ConfigMap
}

func (p pinnedConfigMap) Get(context.Context, string, metav1.GetOptions) (*corev1.ConfigMap, error) {
	return p.listed, nil
}

func (p pinnedConfigMap) Update(_ context.Context, encoded *corev1.ConfigMap, _ metav1.UpdateOptions) (*corev1.ConfigMap, error) {
	next := *p.listed
	next.Data = encoded.Data
	return p.ConfigMapInterface.Update(p.ctx, &next, p.opts)
}
