package hub

import (
	"context"
	"errors"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/metadata"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/crdfleet/crdfleet/pkg/internal/agent/wire"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/cached"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/clusters"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/metrics"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/registry"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/revision"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/sets"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/sources"
	"github.com/crdfleet/crdfleet/pkg/internal/metawatch"
	"github.com/crdfleet/crdfleet/pkg/internal/source"
)

// setUpControllers gives each controller what it uses. The manager's client reads
// ManagedClusters and CRDSets from the cache. Secrets and ConfigMaps are never
// cached, and are read through its APIReader.
func setUpControllers(ctx context.Context, mgr ctrl.Manager, opts Options) error {
	meta, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	secrets, err := kubeconfigSecrets(mgr, opts)
	if err != nil {
		return err
	}
	var (
		api       = client.WithFieldOwner(mgr.GetClient(), stamp.FieldManager)
		live      = mgr.GetAPIReader()
		recorder  = mgr.GetEventRecorder("crdfleet")
		meters    = metrics.New(ctrlmetrics.Registry, opts.Shard)
		revisions = revision.NewStore(live, api, opts.Namespace)
		watch     = &secretWatch{metadata: meta, namespaces: secrets.Namespaces()}
		profiles  = &profileWatch{config: mgr.GetConfig(), namespaces: secrets.Namespaces()}
	)
	members := &clusters.Controller{
		Client: api, Recorder: recorder, Secrets: secrets, Revisions: revisions, Metrics: meters,
		Writer: &clusters.Writer{Live: live, Client: api, Namespace: opts.Namespace},
		Shard:  opts.Shard, Intervals: opts.Intervals, MigrationSettle: opts.MigrationSettle,
		Namespace: opts.Namespace, ShardPrefix: shardLeasePrefix,
		Leases: &clusters.Leases{
			Follower:  metawatch.Logging(ctrl.Log, meta, coordinationv1.SchemeGroupVersion.WithResource("leases"), opts.Namespace),
			Durations: map[string]time.Duration{shardLeasePrefix: leaseDuration, wire.LeasePrefix: wire.LeaseDuration(opts.Intervals)},
		},
	}
	watch.changed = append(watch.changed, members.SecretChanged)
	watch.missed = append(watch.missed, members.Missed)
	profiles.changed = append(profiles.changed, members.ProfileChanged)
	profiles.missed = append(profiles.missed, members.Missed)

	if opts.Shard == "" {
		registrar := &registry.Registrar{Client: api, Metadata: meta, Recorder: recorder, Secrets: secrets, Discover: opts.Discover}
		renewer := &registry.Renewer{Cache: api, Writer: api, Recorder: recorder, Secrets: secrets}
		poller := &sources.Controller{
			Cache: api, Metadata: meta, Metrics: meters, Polls: &sources.Polls{},
			Env: source.Env{Client: live, Namespace: opts.Namespace, Root: opts.SourceRoot},
		}
		summaries := &sets.Controller{Client: api, Recorder: recorder, Revisions: revisions, Polls: poller.Polls, ReleaseTimeout: opts.ReleaseTimeout}

		watch.listed = append(watch.listed, registrar.SecretSeen, renewer.SecretSeen)
		watch.changed = append(watch.changed, registrar.SecretSeen, renewer.SecretSeen, poller.SecretChanged)
		watch.missed = append(watch.missed, registrar.Missed)
		profiles.listed = append(profiles.listed, registrar.ProfileSeen)
		profiles.changed = append(profiles.changed, registrar.ProfileSeen)
		profiles.missed = append(profiles.missed, registrar.Missed)
		err = errors.Join(registrar.SetUp(mgr), renewer.SetUp(mgr), poller.SetUp(ctx, mgr), summaries.SetUp(mgr), setUpReceiver(mgr, api, opts))
	}
	if opts.Kubeconfig.HasProviders() {
		err = errors.Join(err, mgr.Add(profiles))
	}
	return errors.Join(err,
		cached.Index(ctx, mgr.GetFieldIndexer(), secrets),
		members.SetUp(ctx, mgr),
		mgr.Add(watch),
		mgr.Add(reportAsLeader(meters, api, opts.Shard)),
	)
}

func kubeconfigSecrets(mgr ctrl.Manager, opts Options) (kubeconfig.Secrets, error) {
	getProfile, err := kubeconfig.ProfileGetter(mgr.GetConfig())
	return kubeconfig.Secrets{
		Namespace: opts.Namespace, Further: opts.SecretNamespaces, Policy: opts.Kubeconfig, GetProfile: getProfile,
		Get: func(ctx context.Context, key client.ObjectKey) (*corev1.Secret, error) {
			secret := &corev1.Secret{}
			return secret, mgr.GetAPIReader().Get(ctx, key, secret)
		},
	}, err
}
