package hubclient

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/revision"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// HasMembers reports whether the cluster is a hub that has any. Every user may ask
// whether it serves the hub's API, so a user with no rights in a plain cluster gets an answer.
func (c *Client) HasMembers(ctx context.Context) (bool, error) {
	err := c.paths.Get().AbsPath("/apis", v1alpha1.GroupVersion.String()).Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	var clusters v1alpha1.ManagedClusterList
	if err == nil {
		err = c.API.List(ctx, &clusters, client.Limit(1))
	}
	if client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("asking whether %s is a hub: %w", c.cfg.Host, err)
	}
	return len(clusters.Items) > 0, nil
}

// Reader reads any of the hub's objects.
func (c *Client) Reader() (client.Reader, error) { return client.New(c.cfg, client.Options{}) }

// Stored returns the revision that the hub keeps in its namespace for a set: the one that
// it is pinned to, or else its newest.
func (c *Client) Stored(ctx context.Context, namespace string, set *v1alpha1.CRDSet) (*manifest.Bundle, error) {
	digest := cmp.Or(set.Spec.PinnedRevision, cmp.Or(set.Status.Revision, &v1alpha1.Revision{}).Digest)
	if digest == "" {
		return nil, fmt.Errorf("set %s has no revision yet; crdfleet status %[1]s says why", set.Name)
	}
	bundle, err := revision.NewStore(c.API, nil, namespace).Get(ctx, set, digest)
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("%w; is %s the hub's namespace (--namespace)?", err, namespace)
	}
	return bundle, err
}
