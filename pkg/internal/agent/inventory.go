package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/metawatch"
	"github.com/crdfleet/crdfleet/pkg/internal/view/inventory"
)

const (
	// censusDelay lets the several writes of one change pass, so that a CRD is read once for all.
	censusDelay = time.Second
	crdTimeout  = time.Minute
)

// census sums up the CRDs that sets control, for crdfleet inventory. It watches their
// metadata, and reads a CRD only when that has changed.
type census struct {
	crds     crdclient.CustomResourceDefinitionInterface
	metadata metadata.ResourceInterface
	changed  chan struct{}

	mu sync.Mutex
	// versions has each CRD's resourceVersion. It is nil while they cannot be seen.
	versions map[string]string
}

// counted is a CRD as it was at a resourceVersion.
type counted struct {
	inventory.Sighting
	version string
}

func newCensus(cfg *rest.Config) (*census, error) {
	typed, err := crdclient.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	partial, err := metadata.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	return &census{
		crds:     typed.CustomResourceDefinitions(),
		metadata: partial.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")),
	}, nil
}

// start runs the census afresh. The last run has to have been stopped.
func (c *census) start(ctx context.Context, tell func(json.RawMessage)) (stop func()) {
	c.changed, c.versions = make(chan struct{}, 1), nil
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { c.run(ctx, tell) })
	return func() {
		cancel()
		running.Wait()
	}
}

// run calls tell with each new summary, until ctx ends.
func (c *census) run(ctx context.Context, tell func(json.RawMessage)) {
	var follower sync.WaitGroup
	defer follower.Wait()
	follower.Go(func() { c.follow(ctx) })

	known, complete := map[string]counted{}, false
	for failure := (recurring{what: "Cannot take the inventory"}); c.await(ctx); {
		err := c.update(ctx, known)
		if failure.note(ctx, err); err != nil && !errors.Is(err, errBlind) {
			signal(c.changed)
		}
		// A part of the first count would read as if it were all.
		if complete = complete || err == nil; complete {
			reported := inventory.Reported{Behind: err != nil}
			for crd := range maps.Values(known) {
				reported.CRDs = append(reported.CRDs, crd.Sighting)
			}
			tell(reported.Encode())
		}
	}
}

func (c *census) await(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-c.changed:
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(censusDelay):
		return true
	}
}

func (c *census) follow(ctx context.Context) {
	change := func(apply func()) {
		c.mu.Lock()
		defer c.mu.Unlock()
		apply()
		signal(c.changed)
	}
	listing := map[string]string{}
	metawatch.Follower{
		Resource: c.metadata, Selector: v1alpha1.LabelSet, What: "CRDs", LongestPause: 5 * time.Second,
		Item:   func(crd *metav1.ObjectMeta) { listing[crd.Name] = crd.ResourceVersion },
		Listed: func() { change(func() { c.versions, listing = listing, map[string]string{} }) },
		Changed: func(crd *metav1.ObjectMeta, gone bool) {
			change(func() {
				if c.versions[crd.Name] = crd.ResourceVersion; gone {
					delete(c.versions, crd.Name)
				}
			})
		},
		Broken: func(error) { change(func() { c.versions, listing = nil, map[string]string{} }) }, // The worker reports the cause.
	}.Run(ctx)
}

var errBlind = errors.New("the member's CRDs cannot be watched")

// update brings known up to date. It holds one CRD at a time.
func (c *census) update(ctx context.Context, known map[string]counted) error {
	c.mu.Lock()
	versions := maps.Clone(c.versions)
	c.mu.Unlock()
	if versions == nil {
		return errBlind
	}
	maps.DeleteFunc(known, func(name string, _ counted) bool { return versions[name] == "" })
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		if known[name].version == versions[name] {
			continue
		}
		crd, err := c.read(ctx, name)
		if err == nil {
			known[name] = crd
		} else if !apierrors.IsNotFound(err) { // The watch is about to tell of that.
			return fmt.Errorf("reading %s: %w", name, err)
		}
	}
	return nil
}

func (c *census) read(ctx context.Context, name string) (counted, error) {
	ctx, cancel := context.WithTimeout(ctx, crdTimeout)
	defer cancel()
	crd, err := c.crds.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return counted{}, err
	}
	version := crd.ResourceVersion
	seen, err := inventory.Sight(crd)
	return counted{seen, version}, err
}
