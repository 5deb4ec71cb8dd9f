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
// kubeconfigs and ClusterProfiles may lie, and what they may hold.
type Secrets struct {
	// Get asks the hub's API server for a Secret.
	Get func(context.Context, types.NamespacedName) (*corev1.Secret, error)
	// GetProfile asks it for a ClusterProfile. See [ProfileGetter].
	GetProfile func(context.Context, types.NamespacedName) (*Profile, error)
	// Namespace is the hub's own, and Further are the others that may hold kubeconfigs.
	Namespace string
	Further   []string
	Policy    Policy
}

// Refusal says that a cluster has no usable kubeconfig, and will have none until
// its Secret, its profile or its spec changes.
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

// Key names a cluster's Secret or profile.
func (s Secrets) Key(spec v1alpha1.ManagedClusterSpec) Ref {
	if profile := spec.ProfileRef; profile.Name != "" {
		return Ref{KindProfile, types.NamespacedName{Namespace: cmp.Or(profile.Namespace, s.Namespace), Name: profile.Name}}
	}
	return Ref{KindSecret, types.NamespacedName{Namespace: cmp.Or(spec.SecretRef.Namespace, s.Namespace), Name: spec.SecretRef.Name}}
}

// Read returns an object, or nil if the server says that there is none.
func (s Secrets) Read(ctx context.Context, ref Ref) (object Object, err error) {
	// A ManagedCluster could otherwise put any kubeconfig that the reader may get to work.
	if !slices.Contains(s.Namespaces(), ref.Namespace) {
		return nil, refusal(ref.Unavailable(),
			"no %[1]ss are read in namespace %[2]s; move the %[1]s, or add the namespace to --secret-namespaces", ref.Kind, ref.Namespace)
	}
	if ref.Kind == KindProfile {
		object, err = s.GetProfile(ctx, ref.NamespacedName)
	} else {
		object, err = s.Get(ctx, ref.NamespacedName)
	}
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", ref.Describe(), err)
	}
	return object, nil
}

// Access returns the way to a cluster, and the object that it came
// from. An error that is no [*Refusal] may pass by itself.
func (s Secrets) Access(ctx context.Context, spec v1alpha1.ManagedClusterSpec) (Access, Object, error) {
	ref := s.Key(spec)
	object, err := s.Read(ctx, ref)
	if err != nil {
		return Access{}, nil, err
	}
	var access Access
	switch object := object.(type) {
	case *corev1.Secret:
		access, err = Load(object, spec, s.Policy)
	case *Profile:
		access, err = loadProfile(object, s.Policy)
	default:
		return Access{}, nil, refusal(ref.Unavailable(), "%s does not exist", ref.Describe())
	}
	if _, unsafe := errors.AsType[*UnsafeError](err); unsafe {
		return Access{}, nil, refusal(v1alpha1.ReasonUnsafeKubeconfig, "%s: %v", ref.Describe(), err)
	} else if err != nil {
		return Access{}, nil, refusal(v1alpha1.ReasonInvalidKubeconfig, "%s: %v", ref.Describe(), err)
	}
	return access, object, nil
}
