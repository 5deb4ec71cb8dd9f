// Package install puts a hub on a cluster from the built-in chart, and removes it.
package install

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	labelManagedBy = "app.kubernetes.io/managed-by"
	// installer is that label's value on a hub that Helm did not install.
	installer = "crdfleet"
)

var (
	hubLabels = client.MatchingLabels{"app.kubernetes.io/name": "crdfleet", "app.kubernetes.io/component": "hub"}

	deploymentKind = schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"}
	secretKind     = schema.GroupVersionKind{Version: "v1", Kind: "Secret"}

	// chartKinds are all that the chart can have, in the order to apply them in.
	chartKinds = []schema.GroupVersionKind{
		{Version: "v1", Kind: "ServiceAccount"},
		secretKind,
		{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "ClusterRole"},
		{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "ClusterRoleBinding"},
		{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "Role"},
		{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "RoleBinding"},
		{Version: "v1", Kind: "ConfigMap"},
		{Version: "v1", Kind: "Service"},
		{Group: "monitoring.coreos.com", Version: "v1", Kind: "ServiceMonitor"},
		{Group: "monitoring.coreos.com", Version: "v1", Kind: "PrometheusRule"},
		{Group: "policy", Version: "v1", Kind: "PodDisruptionBudget"},
		deploymentKind,
	}
)

// Installation is the chart's objects on a cluster.
type Installation struct {
	client    client.Client
	namespace string
	// report tells the user of a step.
	report func(format string, args ...any)
}

// New returns the installation in a namespace, whether or not there is one yet.
// Only [Installation.DropFinalizers] can do without the namespace.
func New(cfg *rest.Config, namespace string, report func(format string, args ...any)) (*Installation, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.Timeout = 30 * time.Second // discovery takes no context
	c, err := client.New(cfg, client.Options{})
	if err != nil {
		return nil, fmt.Errorf("making a client for the hub: %w", err)
	}
	return &Installation{client: client.WithFieldOwner(c, installer), namespace: namespace, report: report}, nil
}

// Install makes the hub consist of objects. It calls installCRDs before it writes
// any, once it knows that the hub is not another's.
func (i *Installation) Install(ctx context.Context, objects []Object, installCRDs func() error) error {
	if err := i.checkOurs(ctx); err != nil {
		return err
	}
	if err := installCRDs(); err != nil {
		return err
	}
	if err := i.ensureNamespace(ctx); err != nil {
		return err
	}
	if err := i.apply(ctx, objects); err != nil {
		return err
	}
	return i.prune(ctx, objects)
}

// list finds nothing of a kind that the cluster does not serve.
func (i *Installation) list(ctx context.Context, kind schema.GroupVersionKind, opts ...client.ListOption) ([]metav1.PartialObjectMetadata, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind)
	if err := i.client.List(ctx, list, opts...); err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("listing %ss: %w", kind.Kind, err)
	}
	for n := range list.Items {
		list.Items[n].SetGroupVersionKind(kind)
	}
	return list.Items, nil
}

// checkOurs refuses a cluster whose hub is Helm's, or is in another namespace.
func (i *Installation) checkOurs(ctx context.Context) error {
	deployments, err := i.list(ctx, deploymentKind, hubLabels)
	if err != nil {
		return err
	}
	for _, found := range deployments {
		if manager := found.Labels[labelManagedBy]; manager != installer {
			return fmt.Errorf("%s is managed by %q; upgrade or uninstall the hub with that", nameObject(&found), manager)
		}
		if found.Namespace != i.namespace {
			return fmt.Errorf("this cluster's hub is in %s, and it can have only one; pass --namespace %[1]s", found.Namespace)
		}
	}
	return nil
}

// ensureNamespace leaves an existing namespace as it is: others' pods may not meet
// the security level that a new one gets. The namespace is not among the chart's
// objects, since deleting those would then take the members' kubeconfigs along.
func (i *Installation) ensureNamespace(ctx context.Context) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: i.namespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	if err := i.client.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("creating Namespace %s: %w", i.namespace, err)
	}
	return nil
}

// apply tries every object in a dry run first, so that a mistake in the values
// leaves a running hub as it is.
func (i *Installation) apply(ctx context.Context, objects []Object) error {
	for _, object := range objects {
		// A binding cannot be tried before its role exists, unless by a superuser.
		if _, binding := object.Object["roleRef"]; !binding {
			if err := i.applyOne(ctx, object, client.DryRunAll); err != nil {
				return err
			}
		}
	}
	for _, object := range objects {
		if err := i.applyOne(ctx, object); err != nil {
			return err
		}
		i.report("Applied %s\n", nameObject(object))
	}
	return nil
}

func (i *Installation) applyOne(ctx context.Context, object Object, opts ...client.ApplyOption) error {
	err := i.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object.DeepCopy()), append(opts, client.ForceOwnership)...)
	switch {
	case meta.IsNoMatchError(err):
		return fmt.Errorf("the cluster does not serve %s; install its CRD, or turn it off in the values", object.GroupVersionKind().GroupKind())
	case apierrors.IsNotFound(err):
		return fmt.Errorf("applying %s: %w; create it, or take it out of the values", nameObject(object), err)
	case err != nil:
		return fmt.Errorf("applying %s: %w", nameObject(object), err)
	}
	return nil
}

// prune deletes what an earlier install made and keep lacks, Deployments first.
func (i *Installation) prune(ctx context.Context, keep []Object) error {
	for _, kind := range slices.Backward(chartKinds) {
		if kind == secretKind {
			continue // The chart's only Secret is a token, which Kubernetes deletes with its account.
		}
		objects, err := i.list(ctx, kind, hubLabels, client.MatchingLabels{labelManagedBy: installer})
		if err != nil {
			return err
		}
		for _, object := range objects {
			name := nameObject(&object)
			if slices.ContainsFunc(keep, func(kept Object) bool { return nameObject(kept) == name }) {
				continue
			}
			if err := i.client.Delete(ctx, &object); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("deleting %s: %w", name, err)
			}
			i.report("Deleted %s\n", name)
		}
	}
	return nil
}

func nameObject(object client.Object) string {
	return object.GetObjectKind().GroupVersionKind().Kind + " " + path.Join(object.GetNamespace(), object.GetName())
}
