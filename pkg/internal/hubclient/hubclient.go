// Package hubclient reads and edits a hub's sets and clusters, with its user's rights.
package hubclient

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/validation"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

const (
	resourceSets     = "crdsets"
	resourceClusters = "managedclusters"

	requestTimeout = 30 * time.Second
)

// Client reaches the hub's API. It needs no discovery.
type Client struct {
	rest *rest.RESTClient
	core corev1client.CoreV1Interface
	cfg  *rest.Config
}

// New makes no request.
func New(cfg *rest.Config) (*Client, error) {
	cfg = rest.CopyConfig(cfg)
	core, err := corev1client.NewForConfig(cfg)
	if err != nil {
		return nil, fmt.Errorf("making a client for the hub: %w", err)
	}
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	metav1.AddToGroupVersion(scheme, metav1.Unversioned) // for the Status in an error
	cfg.APIPath, cfg.GroupVersion = "/apis", &v1alpha1.GroupVersion
	cfg.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientFor(cfg)
	if err != nil {
		return nil, fmt.Errorf("making a client for the hub: %w", err)
	}
	return &Client{rest: client, core: core, cfg: cfg}, nil
}

func (c *Client) list(ctx context.Context, resource, selector string, into runtime.Object) error {
	err := c.rest.Get().Resource(resource).Param("labelSelector", selector).Timeout(requestTimeout).Do(ctx).Into(into)
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("%s is not a hub: it does not serve %s; choose another --context, or run crdfleet install --crds-only", c.cfg.Host, resource)
	} else if err != nil {
		return fmt.Errorf("listing %s: %w", resource, err)
	}
	return nil
}

// Objects returns all of the hub's sets and clusters.
func (c *Client) Objects(ctx context.Context) ([]v1alpha1.CRDSet, []v1alpha1.ManagedCluster, error) {
	var sets v1alpha1.CRDSetList
	if err := c.list(ctx, resourceSets, "", &sets); err != nil {
		return nil, nil, err
	}
	clusters, err := c.Clusters(ctx, "")
	return sets.Items, clusters, err
}

// Clusters returns those that a label selector matches.
func (c *Client) Clusters(ctx context.Context, selector string) ([]v1alpha1.ManagedCluster, error) {
	var clusters v1alpha1.ManagedClusterList
	err := c.list(ctx, resourceClusters, selector, &clusters)
	return clusters.Items, err
}

// NoSetError names a set that the hub does not have.
type NoSetError string

func (name NoSetError) Error() string {
	return fmt.Sprintf("the hub has no set %q; crdfleet status lists those that it has", string(name))
}

// Set reads a CRDSet, or fails with a [NoSetError].
func (c *Client) Set(ctx context.Context, name string) (*v1alpha1.CRDSet, error) {
	if err := ValidateSetName(name); err != nil {
		return nil, err
	}
	set := &v1alpha1.CRDSet{}
	err := c.rest.Get().Resource(resourceSets).Name(name).Timeout(requestTimeout).Do(ctx).Into(set)
	if apierrors.IsNotFound(err) {
		return nil, NoSetError(name)
	} else if err != nil {
		return nil, fmt.Errorf("reading set %s: %w", name, err)
	}
	return set, nil
}

// ValidateSetName accepts what a CRDSet may be called, so that a hub can take the set over.
func ValidateSetName(name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 || len(validation.IsValidLabelValue(name)) > 0 {
		return fmt.Errorf("%q is not a set's name: use up to 63 lower-case letters, digits, '-' and '.'", name)
	}
	return nil
}

// Secrets returns a client for one namespace of the hub's cluster.
func (c *Client) Secrets(namespace string) corev1client.SecretInterface {
	return c.core.Secrets(namespace)
}
