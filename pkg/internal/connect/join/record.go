package join

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/token"
)

// The hub's registrar marks with these a ManagedCluster that goes with its Secret, and the
// labels that came from there.
const annotationSecret, annotationSecretLabels = "crdfleet.io/secret", "crdfleet.io/secret-labels"

// Kind says where a member's worker runs.
type Kind int

// The hub reaches a Direct member itself.
const (
	Direct Kind = iota
	Agent
)

// account names the worker's ServiceAccount on the member.
func (k Kind) account(member string) string {
	if k == Agent {
		return agentName(member)
	}
	return Account(member)
}

// record is what the hub knows of a name. An object that it lacks is blank, with no UID.
// A direct member's registration is on the Secret, and an agent's on the ManagedCluster.
type record struct {
	secret  *corev1.Secret
	cluster *v1alpha1.ManagedCluster
}

// record fails if the Secret or the ManagedCluster of the name is another's.
func (m Membership) record(ctx context.Context) (record, error) {
	r := record{
		secret:  &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name}},
		cluster: &v1alpha1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: m.Name}},
	}
	clusters, err := m.Hub.Clusters(ctx, "")
	if err != nil {
		return r, err
	}
	if i := slices.IndexFunc(clusters, func(c v1alpha1.ManagedCluster) bool { return c.Name == m.Name }); i >= 0 {
		r.cluster = &clusters[i]
		if profile := r.cluster.Spec.ProfileRef.Name; profile != "" {
			return r, fmt.Errorf("ManagedCluster %s comes from ClusterProfile %s, and is left alone; join under another name", m.Name, profile)
		}
		if ref := r.cluster.Spec.SecretRef; !r.cluster.Spec.Agent && (ref.Name != m.Name || ref.Namespace != "" && ref.Namespace != m.Namespace) {
			return r, fmt.Errorf("ManagedCluster %s uses Secret %s, which is not the one that join makes in namespace %s; it is left alone",
				m.Name, strings.TrimPrefix(ref.Namespace+"/"+ref.Name, "/"), m.Namespace)
		}
	}
	if err := m.Hub.API.Get(ctx, client.ObjectKeyFromObject(r.secret), r.secret); apierrors.IsNotFound(err) {
		return r, nil
	} else if err != nil {
		return r, fmt.Errorf("reading Secret %s/%s on the hub: %w", m.Namespace, m.Name, err)
	}
	if !r.has(Direct) {
		return r, fmt.Errorf("the hub has a Secret %s/%s that join did not make; it is left alone, so delete it yourself if it should go", m.Namespace, m.Name)
	}
	return r, nil
}

// Kinds returns those as which the name has joined: both, if a change was cut short.
func (m Membership) Kinds(ctx context.Context) ([]Kind, error) {
	r, err := m.record(ctx)
	return slices.DeleteFunc([]Kind{Direct, Agent}, func(k Kind) bool { return !r.has(k) }), err
}

func (r record) of(kind Kind) *metav1.ObjectMeta {
	if kind == Agent {
		return &r.cluster.ObjectMeta
	}
	return &r.secret.ObjectMeta
}

func (r record) has(kind Kind) bool {
	_, joined := Context(r.of(kind))
	return joined
}

// matches reports whether the name is that of this member, or of none that is known.
func (r record) matches(member *cluster) bool {
	return !slices.ContainsFunc([]Kind{Direct, Agent}, func(k Kind) bool {
		id := r.of(k).Annotations[annotationID]
		return id != "" && id != member.ID
	})
}

// asAgent returns the ManagedCluster for an agent. member may be nil.
func (r record) asAgent(registration Registration, member *cluster) *v1alpha1.ManagedCluster {
	next := r.cluster.DeepCopy()
	next.Spec.Agent, next.Spec.SecretRef, next.Spec.Context, next.Spec.Server = true, v1alpha1.KubeconfigReference{}, "", ""
	delete(next.Annotations, annotationSecret)
	delete(next.Annotations, annotationSecretLabels)
	// A run that does not reach the member leaves the way to it as it was.
	registration.Context = cmp.Or(registration.Context, next.Annotations[annotationContext])
	registration.write(&next.ObjectMeta)
	if member != nil {
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, annotationID, member.ID)
	}
	return next
}

// asDirect returns an agent's ManagedCluster as if the Secret had registered it.
func (r record) asDirect(registration Registration) *v1alpha1.ManagedCluster {
	next := r.cluster.DeepCopy()
	next.Spec.Agent, next.Spec.SecretRef = false, v1alpha1.KubeconfigReference{Namespace: r.secret.Namespace, Name: r.secret.Name}
	registration.write(&next.ObjectMeta)
	for _, key := range []string{annotationContext, annotationID, annotationLabels, token.AnnotationLife} {
		delete(next.Annotations, key)
	}
	next.Annotations[annotationSecret] = client.ObjectKeyFromObject(r.secret).String()
	return next
}

// saveCluster writes only what next changes, since the hub goes on writing the status.
func (r record) saveCluster(ctx context.Context, hub client.Writer, next *v1alpha1.ManagedCluster) (err error) {
	if next.UID == "" {
		err = hub.Create(ctx, next)
	} else {
		err = hub.Patch(ctx, next, client.MergeFrom(r.cluster))
	}
	if err != nil {
		return fmt.Errorf("writing ManagedCluster %s to the hub: %w", r.cluster.Name, err)
	}
	return nil
}

func saveSecret(ctx context.Context, hub client.Writer, secret *corev1.Secret) (err error) {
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

func (m Membership) deleteSecret(ctx context.Context, secret *corev1.Secret) error {
	if err := m.Hub.API.Delete(ctx, secret, client.Preconditions{UID: &secret.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting Secret %s/%s from the hub: %w", m.Namespace, m.Name, err)
	}
	return nil
}
