package agent

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/revision"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

const workKey = "work"

// keep holds the agent's work and its revisions on the member, in ConfigMaps, for a
// restart while the hub is away.
type keep struct {
	client    client.Client
	key       client.ObjectKey
	revisions *revision.Store
	// owner stands for all sets, so that those which have gone leave nothing behind.
	owner *v1alpha1.CRDSet
	// bundles has those that are known to be on the member.
	bundles map[string]*manifest.Bundle
}

func newKeep(cfg *rest.Config, namespace, cluster string) (*keep, error) {
	member, err := newClient(cfg, client.Options{})
	sum := sha256.Sum256([]byte(cluster))
	return &keep{
		client: member, key: client.ObjectKey{Namespace: namespace, Name: "crdfleet.agent." + cluster},
		revisions: revision.NewCopies(member, namespace), bundles: map[string]*manifest.Bundle{},
		owner: &v1alpha1.CRDSet{ObjectMeta: metav1.ObjectMeta{Name: "agent", UID: types.UID(fmt.Sprintf("agent-%x", sum[:16]))}},
	}, err
}

// Forget deletes all that the agent of a name has kept in a namespace of its member.
func Forget(ctx context.Context, member *rest.Config, namespace, cluster string) error {
	k, err := newKeep(member, namespace, cluster)
	if err != nil {
		return err
	}
	return k.discard(ctx)
}

// revision returns one that is kept. It calls fetch for one that is not yet.
func (k *keep) revision(ctx context.Context, digest string, fetch func() (*manifest.Bundle, error)) (*manifest.Bundle, error) {
	if bundle := k.bundles[digest]; bundle != nil {
		return bundle, nil
	}
	bundle, err := k.revisions.Read(ctx, k.owner, digest)
	if err != nil {
		if bundle, err = fetch(); err == nil {
			err = k.revisions.Put(ctx, k.owner, bundle)
		}
	}
	if err == nil {
		k.bundles[digest] = bundle
	}
	return bundle, err
}

// work returns "" if there is none.
func (k *keep) work(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	kept := &corev1.ConfigMap{}
	if err := k.client.Get(ctx, k.key, kept); client.IgnoreNotFound(err) != nil {
		return "", fmt.Errorf("reading ConfigMap %s on the member: %w", k.key, err)
	}
	return kept.Data[workKey], nil
}

// put replaces the work, and drops the revisions that it does not name.
func (k *keep) put(ctx context.Context, text string, digests []string) error {
	last, err := k.work(ctx)
	if err != nil || last == text {
		return err
	}
	kept := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: k.key.Namespace, Name: k.key.Name}, Data: map[string]string{workKey: text}}
	if err = k.client.Update(ctx, kept); apierrors.IsNotFound(err) {
		err = k.client.Create(ctx, kept)
	}
	if err != nil {
		return fmt.Errorf("writing ConfigMap %s on the member: %w", k.key, err)
	}
	return k.collect(ctx, digests)
}

func (k *keep) discard(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	kept := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: k.key.Namespace, Name: k.key.Name}}
	if err := k.client.Delete(ctx, kept); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting ConfigMap %s on the member: %w", k.key, err)
	}
	return k.collect(ctx, nil)
}

func (k *keep) collect(ctx context.Context, digests []string) error {
	maps.DeleteFunc(k.bundles, func(digest string, _ *manifest.Bundle) bool { return !slices.Contains(digests, digest) })
	if err := k.revisions.Collect(ctx, k.owner, digests); err != nil {
		return fmt.Errorf("deleting old revisions from namespace %s of the member: %w", k.key.Namespace, err)
	}
	return nil
}
