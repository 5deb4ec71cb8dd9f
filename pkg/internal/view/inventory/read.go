package inventory

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/objects"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet/budget"
)

const (
	// bytesInFlight is shared by all clusters, and crdBytes is a large CRD's part of it.
	bytesInFlight = 64 << 20
	crdBytes      = 1 << 20
	patience      = 2 * time.Second

	requestsPerCluster = 4
	requestTimeout     = 65 * time.Second
)

// reader reads any number of clusters at once, with a bound on the CRDs that it
// holds for all of them together.
type reader struct {
	patterns     Patterns
	countObjects bool
	budget       *budget.Budget
}

// newReader returns a Reader of the CRDs that match patterns.
func newReader(patterns Patterns, countObjects bool) *reader {
	return &reader{patterns: patterns, countObjects: countObjects, budget: budget.New(bytesInFlight, 0, patience)}
}

// Read returns all of a cluster's matching CRDs, or an error: a part of them
// would make the others look missing.
func (r *reader) Read(ctx context.Context, cfg *rest.Config) ([]Sighting, error) {
	conn, err := connect(cfg, r.budget.NewAccount())
	if err != nil {
		return nil, fmt.Errorf("making a client: %w", err)
	}
	names, err := conn.names(ctx, r.patterns)
	if err != nil {
		return nil, fmt.Errorf("listing CRDs: %w", err)
	}
	sightings := make([]Sighting, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsPerCluster)
	for i, name := range names {
		group.Go(func() error {
			seen, err := conn.get(ctx, name)
			if apierrors.IsNotFound(err) {
				return nil // It was deleted after the list.
			} else if err != nil {
				return fmt.Errorf("reading %s: %w", name, err)
			}
			if r.countObjects {
				conn.count(ctx, &seen)
			}
			sightings[i] = seen
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(sightings, func(seen Sighting) bool { return seen.CRD == "" }), nil
}

// connection reaches one cluster.
type connection struct {
	crds     apiextensionsclient.CustomResourceDefinitionInterface
	metadata metadata.Interface
	raw      rest.Interface
	account  *budget.Account
}

func connect(cfg *rest.Config, account *budget.Account) (connection, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.Timeout, cfg.WarningHandlerWithContext = requestTimeout, rest.NoWarnings{}
	httpClient, err := rest.HTTPClientFor(cfg)
	if err != nil {
		return connection{}, err
	}
	typed, err := apiextensionsclient.NewForConfigAndClient(cfg, httpClient)
	if err != nil {
		return connection{}, err
	}
	partial, err := metadata.NewForConfigAndClient(cfg, httpClient)
	return connection{crds: typed.CustomResourceDefinitions(), metadata: partial, raw: typed.RESTClient(), account: account}, err
}

// names lists metadata, so that no schema is fetched for a CRD that does not match.
func (c connection) names(ctx context.Context, patterns Patterns) ([]string, error) {
	crds := objects.Kind{Resource: apiextensionsv1.Resource("customresourcedefinitions"), Metadata: c.metadata, Budget: c.account}
	version := apiextensionsv1.SchemeGroupVersion.Version
	// This small request takes no share of the budget, so a dead cluster never gets one.
	if _, err := crds.Count(ctx, version); err != nil {
		return nil, err
	}
	var names []string
	err := crds.EachMetadata(ctx, version, func(crd *metav1.PartialObjectMetadata) error {
		if patterns.match(crd.Name) {
			names = append(names, crd.Name)
		}
		return nil
	})
	// A list that had to start over repeats names.
	slices.Sort(names)
	return slices.Compact(names), err
}

func (c connection) get(ctx context.Context, name string) (seen Sighting, err error) {
	err = c.account.Spend(ctx, crdBytes, func() error {
		crd, err := c.crds.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		seen, err = Sight(crd)
		return err
	})
	return seen, err
}
