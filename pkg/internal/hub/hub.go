// Package hub connects the hub's API to the fleet. These controllers share the
// work, and each object's status has one writer:
//
//	registry  labelled or discovered Secret, ClusterProfile → the name that it claims → ManagedCluster;
//	          Secret made by join → a fresh token in it
//	sources   CRDSet → the content of its source
//	sets      that content, ManagedCluster.status → revision, rollout, CRDSet.status, finalizer
//	clusters  ManagedCluster, revisions → its worker → ManagedCluster.status
//
// A named shard runs only clusters.
package hub

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/internal/connect/discovery"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
)

// Options are the hub's flags.
type Options struct {
	// Namespace holds the hub's Lease, and the Secrets and ConfigMaps of sources.
	Namespace string
	// SecretNamespaces may hold kubeconfig Secrets and ClusterProfiles, besides Namespace.
	SecretNamespaces []string
	// Discover names the tools whose clusters are registered as they are.
	Discover []discovery.Tool
	// Shard picks the clusters that this process works on. The default shard, "",
	// also registers clusters, polls sources and runs rollouts.
	Shard string
	// SourceRoot confines directory sources. Without it there are none.
	SourceRoot                    string
	MetricsAddress, HealthAddress string
	LeaderElect                   bool
	Kubeconfig                    kubeconfig.Policy
	Intervals                     fleet.Intervals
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
	if err := setUpControllers(ctx, mgr, opts); err != nil {
		return fmt.Errorf("setting up the controllers: %w", err)
	}
	return mgr.Start(ctx)
}
