// Package hubclient reads and edits a hub's sets and clusters, with its user's rights.
package hubclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

const (
	resourceSets     = "crdsets"
	resourceClusters = "managedclusters"

	// requestTimeout bounds watches too, so it has to exceed watchLimit.
	requestTimeout = 30 * time.Second
)

// Client reaches the hub's API.
type Client struct {
	// API knows the hub's kinds, Secrets and ConfigMaps.
	API client.WithWatch

	// paths is for the two questions that are about no object. It shares API's connections.
	paths rest.Interface
	http  *http.Client
	cfg   *rest.Config
}

// New makes no request.
func New(cfg *rest.Config) (*Client, error) {
	c := &Client{cfg: rest.CopyConfig(cfg)}
	c.cfg.Timeout = requestTimeout
	if err := c.connect(); err != nil {
		return nil, fmt.Errorf("making a client for the hub: %w", err)
	}
	return c, nil
}

func (c *Client) connect() (err error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(v1alpha1.AddToScheme(scheme), corev1.AddToScheme(scheme)); err != nil {
		return err
	}
	// Discovery would cost each command further requests, which no context could cancel.
	kinds := meta.NewDefaultRESTMapper(nil)
	kinds.Add(v1alpha1.GroupVersion.WithKind("CRDSet"), meta.RESTScopeRoot)
	kinds.Add(v1alpha1.GroupVersion.WithKind("ManagedCluster"), meta.RESTScopeRoot)
	kinds.Add(v1alpha1.GroupVersion.WithKind("Assignment"), meta.RESTScopeRoot)
	kinds.Add(corev1.SchemeGroupVersion.WithKind("Secret"), meta.RESTScopeNamespace)
	kinds.Add(corev1.SchemeGroupVersion.WithKind("ConfigMap"), meta.RESTScopeNamespace)
	if c.http, err = rest.HTTPClientFor(c.cfg); err != nil {
		return err
	}
	if c.API, err = client.NewWithWatch(c.cfg, client.Options{HTTPClient: c.http, Scheme: scheme, Mapper: kinds}); err != nil {
		return err
	}
	server, err := discovery.NewDiscoveryClientForConfigAndClient(c.cfg, c.http)
	if err == nil {
		c.paths = server.RESTClient()
	}
	return err
}

func (c *Client) list(ctx context.Context, resource string, into client.ObjectList, options ...client.ListOption) error {
	err := c.API.List(ctx, into, options...)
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
	if err := c.list(ctx, resourceSets, &sets); err != nil {
		return nil, nil, err
	}
	clusters, err := c.Clusters(ctx, "")
	return sets.Items, clusters, err
}

// Clusters returns those that a label selector matches.
func (c *Client) Clusters(ctx context.Context, selector string) ([]v1alpha1.ManagedCluster, error) {
	parsed, err := labels.Parse(selector)
	if err != nil {
		return nil, err
	}
	var clusters v1alpha1.ManagedClusterList
	err = c.list(ctx, resourceClusters, &clusters, client.MatchingLabelsSelector{Selector: parsed})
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
	err := c.API.Get(ctx, client.ObjectKey{Name: name}, set)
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
