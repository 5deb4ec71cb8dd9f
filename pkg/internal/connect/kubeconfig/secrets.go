package kubeconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// Secrets is the way from a ManagedCluster to its client configuration: where
// kubeconfigs may lie, and what they may hold.
type Secrets struct {
	// Get asks the hub's API server for a Secret.
	Get func(context.Context, types.NamespacedName) (*corev1.Secret, error)
	// Namespace is the hub's own, and Further are the others that may hold kubeconfigs.
	Namespace string
	Further   []string
	Policy    Policy
}

// Refusal says that a cluster has no usable kubeconfig, and will have none until
// its Secret or its spec changes.
type Refusal struct {
	// Reason is one of the reasons of the Connected condition.
	Reason  string
	message string
}

func (r *Refusal) Error() string { return r.message }

func refusal(reason, format string, args ...any) error {
	return &Refusal{Reason: reason, message: fmt.Sprintf(format, args...)}
}

// Namespaces lists where kubeconfigs may be, the hub's own first.
func (s Secrets) Namespaces() []string {
	all := []string{s.Namespace}
	for _, namespace := range s.Further {
		if !slices.Contains(all, namespace) {
			all = append(all, namespace)
		}
	}
	return all
}

// Key names a cluster's Secret.
func (s Secrets) Key(spec v1alpha1.ManagedClusterSpec) types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(spec.SecretRef.Namespace, s.Namespace), Name: spec.SecretRef.Name}
}

// Read returns a Secret, or nil if the server says that there is none.
func (s Secrets) Read(ctx context.Context, key types.NamespacedName) (*corev1.Secret, error) {
	// A ManagedCluster could otherwise put any kubeconfig that the reader may get to work.
	if !slices.Contains(s.Namespaces(), key.Namespace) {
		return nil, refusal(v1alpha1.ReasonSecretUnavailable,
			"no Secrets are read in namespace %s; move the Secret, or add the namespace to --secret-namespaces", key.Namespace)
	}
	secret, err := s.Get(ctx, key)
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", key, err)
	}
	return secret, nil
}

// Access returns the way to a cluster, and the Secret that it came
// from. An error that is no [*Refusal] may pass by itself.
func (s Secrets) Access(ctx context.Context, spec v1alpha1.ManagedClusterSpec) (Access, *corev1.Secret, error) {
	key := s.Key(spec)
	secret, err := s.Read(ctx, key)
	if err != nil {
		return Access{}, nil, err
	}
	if secret == nil {
		return Access{}, nil, refusal(v1alpha1.ReasonSecretUnavailable, "Secret %s does not exist", key)
	}
	access, err := Load(secret, spec, s.Policy)
	if _, unsafe := errors.AsType[*UnsafeError](err); unsafe {
		return Access{}, nil, refusal(v1alpha1.ReasonUnsafeKubeconfig, "Secret %s: %v", key, err)
	} else if err != nil {
		return Access{}, nil, refusal(v1alpha1.ReasonInvalidKubeconfig, "Secret %s: %v", key, err)
	}
	return access, secret, nil
}
