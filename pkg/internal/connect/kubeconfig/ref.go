package kubeconfig

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// Kind is a kind of object that says how to reach a cluster.
type Kind string

// The kinds that are understood.
const (
	KindSecret  Kind = "Secret"
	KindProfile Kind = "ClusterProfile"
)

// profilePrefix has a colon, which no namespace's name may have.
const profilePrefix = "clusterprofile:"

// Object is a Secret or a [*Profile].
type Object interface {
	metav1.Object
	runtime.Object
}

// Ref names an [Object].
type Ref struct {
	Kind Kind
	types.NamespacedName
}

// Ref names the object of this kind that has that metadata.
func (k Kind) Ref(object metav1.Object) Ref {
	return Ref{k, types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}}
}

// ParseRef is the inverse of [Ref.String].
func ParseRef(text string) Ref {
	ref := Ref{Kind: KindSecret}
	if rest, ok := strings.CutPrefix(text, profilePrefix); ok {
		ref.Kind, text = KindProfile, rest
	}
	ref.Namespace, ref.Name, _ = strings.Cut(text, "/")
	return ref
}

// String is the form for annotations, queues and indexes. A Secret's is namespace/name.
func (r Ref) String() string {
	if r.Kind == KindProfile {
		return profilePrefix + r.NamespacedName.String()
	}
	return r.NamespacedName.String()
}

// Describe is the form for messages.
func (r Ref) Describe() string { return string(r.Kind) + " " + r.NamespacedName.String() }

// Unavailable is the reason of the Connected condition while the object cannot be had.
func (r Ref) Unavailable() string {
	if r.Kind == KindProfile {
		return v1alpha1.ReasonProfileUnavailable
	}
	return v1alpha1.ReasonSecretUnavailable
}

// Into returns spec, naming this object and without what only the other kind may have.
func (r Ref) Into(spec v1alpha1.ManagedClusterSpec) v1alpha1.ManagedClusterSpec {
	if r.Kind == KindProfile {
		spec.SecretRef, spec.Context, spec.Server = v1alpha1.KubeconfigReference{}, "", ""
		spec.ProfileRef = v1alpha1.ProfileReference{Namespace: r.Namespace, Name: r.Name}
		return spec
	}
	spec.ProfileRef = v1alpha1.ProfileReference{}
	spec.SecretRef.Namespace, spec.SecretRef.Name = r.Namespace, r.Name
	return spec
}
