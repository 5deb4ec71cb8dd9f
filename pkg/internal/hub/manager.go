package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	clientmetrics "k8s.io/client-go/tools/metrics"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/heartbeat"
)

// A standby looks at the Lease up to 2.2 retry periods apart, so it takes over
// within leaseDuration and twice that: under 20 s. A leader that cannot renew
// has to stop before anyone else may begin, and hears of it only after client-go
// has tried to release the Lease, which hangs for up to half the deadline more.
const (
	leaseName     = heartbeat.Elected
	leaseDuration = heartbeat.Duration
	renewDeadline = 6 * time.Second
	retryPeriod   = 1500 * time.Millisecond
)

const shardLeasePrefix = leaseName + "-shard-"

// IsLease reports whether a Lease of that name is a hub's or a shard's.
func IsLease(name string) bool {
	return name == leaseName || name == heartbeat.Unelected || strings.HasPrefix(name, shardLeasePrefix)
}

func newManager(ctx context.Context, cfg *rest.Config, opts Options) (ctrl.Manager, error) {
	// client-go counts requests by host, which would put members' addresses in
	// labels, and keep them after the members are gone.
	clientmetrics.RequestResult = uncounted{}

	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	metricsServer, err := metricsServerOptions(opts)
	if err != nil {
		return nil, err
	}
	lease := leaseName
	if opts.Shard != "" {
		lease = shardLeasePrefix + opts.Shard
	}
	mgr, err := ctrl.NewManager(cfg, ctrl.Options{
		Scheme:                 scheme,
		Cache:                  cache.Options{DefaultTransform: cache.TransformStripManagedFields(), ReaderFailOnMissingInformer: true},
		Metrics:                metricsServer,
		HealthProbeBindAddress: opts.HealthAddress,
		PprofBindAddress:       opts.PprofAddress,

		LeaderElection:                opts.LeaderElect || opts.Shard != "",
		LeaderElectionID:              lease,
		LeaseDuration:                 new(leaseDuration),
		RenewDeadline:                 new(renewDeadline),
		RetryPeriod:                   new(retryPeriod),
		LeaderElectionNamespace:       opts.Namespace,
		LeaderElectionReleaseOnCancel: true,
		GracefulShutdownTimeout:       new(10 * time.Second),
	})
	if err != nil {
		return nil, fmt.Errorf("setting up the hub: %w", err)
	}

	// A standby keeps its cache warm too, and is ready once it is.
	var informers []cache.Informer
	for _, kind := range []client.Object{&v1alpha1.ManagedCluster{}, &v1alpha1.CRDSet{}, &v1alpha1.Assignment{}} {
		informer, err := mgr.GetCache().GetInformer(ctx, kind)
		if meta.IsNoMatchError(err) {
			return nil, errors.New("this cluster lacks crdfleet's own CRDs; run `crdfleet install --crds-only`")
		} else if err != nil {
			return nil, fmt.Errorf("reaching the hub's API server: %w", err)
		}
		informers = append(informers, informer)
	}
	synced := func(*http.Request) error {
		for _, informer := range informers {
			if !informer.HasSynced() {
				return errors.New("still listing ManagedClusters and CRDSets")
			}
		}
		return nil
	}
	return mgr, errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("cache", synced), addHeartbeat(mgr, opts))
}

// addHeartbeat gives a Lease to a hub that is not elected to one.
func addHeartbeat(mgr ctrl.Manager, opts Options) error {
	if opts.LeaderElect || opts.Shard != "" {
		return nil
	}
	api, err := coordinationclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		heartbeat.Keep(ctx, api.Leases(opts.Namespace), ctrl.Log)
		return nil
	}))
}

type uncounted struct{}

func (uncounted) Increment(context.Context, string, string, string) {}
