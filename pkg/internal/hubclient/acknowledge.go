package hubclient

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// Acknowledge takes note of the deletions in a cluster's status, and returns their CRDs.
// One that the hub notices meanwhile has a later time, and so stays.
func (c *Client) Acknowledge(ctx context.Context, name string) (crds []string, err error) {
	cluster := &v1alpha1.ManagedCluster{}
	err = c.API.Get(ctx, client.ObjectKey{Name: name}, cluster)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("the hub has no cluster %q; crdfleet status lists those that it has", name)
	} else if err != nil {
		return nil, fmt.Errorf("reading cluster %s: %w", name, err)
	}
	var latest time.Time
	for _, deletion := range cluster.Status.Deletions {
		if crds = append(crds, deletion.CRDs...); deletion.Time.After(latest) {
			latest = deletion.Time.Time
		}
	}
	if len(crds) == 0 {
		return nil, nil
	}
	patch := client.MergeFrom(cluster.DeepCopy())
	metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, v1alpha1.AnnotationAcknowledged, latest.UTC().Format(time.RFC3339))
	if err := c.API.Patch(ctx, cluster, patch); err != nil {
		return nil, fmt.Errorf("annotating cluster %s: %w", name, err)
	}
	return crds, nil
}
