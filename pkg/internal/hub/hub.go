// Package hub connects the hub's API to the fleet. These controllers share the
// work, and each object's status has one writer:
//
//	registrar          labelled or discovered Secret → the name that it claims → ManagedCluster
//	renewer            Secret made by join → a fresh token in it
//	sourceController   CRDSet → stored revision
//	clusterController  ManagedCluster, revisions → its worker → ManagedCluster.status
//	setController      revision, ManagedCluster.status → CRDSet.status, rollout, finalizer
//
// A named shard runs only the clusterController.
package hub

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/crdfleet/crdfleet/pkg/internal/connect/discovery"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/metrics"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/revision"
)

// Options are the hub's flags.
type Options struct {
	// Namespace holds the hub's Lease, and the Secrets and ConfigMaps of sources.
	Namespace string
	// SecretNamespaces may hold kubeconfig Secrets, besides Namespace.
	SecretNamespaces []string
	// Discover names the tools whose Secrets register clusters as they are.
	Discover []discovery.Tool
	// Shard picks the clusters that this process works on. The default shard, "",
	// also registers clusters, polls sources and runs rollouts.
	Shard string
	// SourceRoot confines directory sources. Without it there are none.
	SourceRoot                    string
	MetricsAddress, HealthAddress string
	LeaderElect                   bool
	Kubeconfig                    kubeconfig.Policy
	ProbeInterval                 time.Duration
	// MetricsSecure serves metrics over TLS, to those whom the hub's cluster allows.
	MetricsSecure bool
	// MetricsCertDir holds tls.crt and tls.key. Without it the certificate is self-signed.
	MetricsCertDir string
	// PprofAddress is where profiles are served, unless it is "" or "0".
	PprofAddress string
	// MigrationSettle is how long a migration waits for requests in flight.
	MigrationSettle time.Duration
	// ReleaseTimeout is how long a deleted set waits for its clusters.
	ReleaseTimeout time.Duration
	// ReceiverAddress is where push webhooks are served, unless it is "" or "0".
	// ReceiverSecret names the Secret in Namespace that authenticates them.
	ReceiverAddress, ReceiverSecret string
}

// hub is what the controllers share.
type hub struct {
	Options
	// client reads ManagedClusters and CRDSets from the cache. Secrets and
	// ConfigMaps are never cached, and are read through live.
	client   client.Client
	live     client.Reader
	metadata metadata.Interface
	recorder events.EventRecorder
	metrics  *metrics.Metrics

	fleet       *fleet.Fleet
	revisions   *revision.Store
	shelves     shelves
	shards      shardLeases
	sources     sourceStates
	flux        fluxWatches
	credentials credentials

	secretFollowers []secretFollower

	// These start work in the controller of the same name.
	sourceQueue, clusterQueue, setQueue trigger
}

// Run runs a hub until ctx ends or it loses its Lease.
func Run(ctx context.Context, cfg *rest.Config, opts Options) error {
	if problems := validation.IsDNS1123Label(opts.Shard); opts.Shard != "" && len(problems) > 0 {
		return fmt.Errorf("--shard: %s", strings.Join(problems, "; "))
	}
	// Losing the Lease ends Run at once, and has to end the workers with it.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cfg = rest.CopyConfig(cfg)
	cfg.QPS = -1
	mgr, err := newManager(ctx, cfg, opts)
	if err != nil {
		return err
	}
	meta, err := metadata.NewForConfigAndClient(cfg, mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	h := &hub{
		Options:  opts,
		client:   client.WithFieldOwner(mgr.GetClient(), stamp.FieldManager),
		live:     mgr.GetAPIReader(),
		metadata: meta,
		recorder: mgr.GetEventRecorder("crdfleet"),
		metrics:  metrics.New(ctrlmetrics.Registry, opts.Shard),
		flux:     fluxWatches{life: ctx, config: cfg, bySet: map[string]fluxWatch{}},
	}
	h.revisions = revision.NewStore(h.live, h.client, opts.Namespace)
	h.fleet = fleet.New(logr.NewContext(ctx, ctrl.Log.WithName("worker")), opts.ProbeInterval, workerNews{h})

	if opts.Shard == "" {
		err = errors.Join(
			(&registrar{hub: h}).setUp(mgr),
			(&renewer{hub: h}).setUp(mgr),
			(&sourceController{hub: h}).setUp(mgr),
			(&setController{h}).setUp(mgr),
			h.setUpReceiver(mgr),
			mgr.Add(manager.RunnableFunc(h.followShards)),
		)
	}
	err = errors.Join(err,
		(&clusterController{hub: h}).setUp(ctx, mgr),
		mgr.Add(manager.RunnableFunc(h.watchReferences)),
		mgr.Add(manager.RunnableFunc(h.reportAsLeader)),
		// The manager gives up the Lease only after this has returned, so a
		// successor never overlaps with these workers.
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			<-ctx.Done()
			h.fleet.Stop()
			return nil
		})),
	)
	if err != nil {
		return fmt.Errorf("setting up the controllers: %w", err)
	}
	return mgr.Start(ctx)
}

// secretNamespaces lists where kubeconfig Secrets may be, the hub's own first.
func (o Options) secretNamespaces() []string {
	all := []string{o.Namespace}
	for _, namespace := range o.SecretNamespaces {
		if !slices.Contains(all, namespace) {
			all = append(all, namespace)
		}
	}
	return all
}
