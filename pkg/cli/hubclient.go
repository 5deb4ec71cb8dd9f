package cli

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

const (
	resourceSets     = "crdsets"
	resourceClusters = "managedclusters"

	requestTimeout = 30 * time.Second
)

// hubClient reaches the hub's API. It needs no discovery.
type hubClient struct {
	rest *rest.RESTClient
	core corev1client.CoreV1Interface
	host string
}

func newHubClient(cluster *contextFlags) (*hubClient, error) {
	cfg, err := cluster.restConfig()
	if err != nil {
		return nil, err
	}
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
	return &hubClient{rest: client, core: core, host: cfg.Host}, nil
}

func (c *hubClient) list(ctx context.Context, resource, selector string, into runtime.Object) error {
	err := c.rest.Get().Resource(resource).Param("labelSelector", selector).Timeout(requestTimeout).Do(ctx).Into(into)
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("%s is not a hub: it does not serve %s; choose another --context, or run crdfleet install --crds-only", c.host, resource)
	} else if err != nil {
		return fmt.Errorf("listing %s: %w", resource, err)
	}
	return nil
}

// fleet returns all of the hub's sets and clusters.
func (c *hubClient) fleet(ctx context.Context) ([]v1alpha1.CRDSet, []v1alpha1.ManagedCluster, error) {
	var sets v1alpha1.CRDSetList
	if err := c.list(ctx, resourceSets, "", &sets); err != nil {
		return nil, nil, err
	}
	clusters, err := c.clusters(ctx, "")
	return sets.Items, clusters, err
}

// clusters returns those that a label selector matches.
func (c *hubClient) clusters(ctx context.Context, selector string) ([]v1alpha1.ManagedCluster, error) {
	var clusters v1alpha1.ManagedClusterList
	err := c.list(ctx, resourceClusters, selector, &clusters)
	return clusters.Items, err
}

// noSetError names a set that the hub does not have.
type noSetError string

func (name noSetError) Error() string {
	return fmt.Sprintf("the hub has no set %q; crdfleet status lists those that it has", string(name))
}

// set reads a CRDSet, or fails with a [noSetError].
func (c *hubClient) set(ctx context.Context, name string) (*v1alpha1.CRDSet, error) {
	if err := validateSetName(name); err != nil {
		return nil, err
	}
	set := &v1alpha1.CRDSet{}
	err := c.rest.Get().Resource(resourceSets).Name(name).Timeout(requestTimeout).Do(ctx).Into(set)
	if apierrors.IsNotFound(err) {
		return nil, noSetError(name)
	} else if err != nil {
		return nil, fmt.Errorf("reading set %s: %w", name, err)
	}
	return set, nil
}
