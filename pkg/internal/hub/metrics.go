package hub

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"iter"
	"path/filepath"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/cached"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/metrics"
)

func metricsServerOptions(opts Options) (metricsserver.Options, error) {
	server := metricsserver.Options{BindAddress: opts.MetricsAddress, SecureServing: opts.MetricsSecure, CertDir: opts.MetricsCertDir}
	if dir := opts.MetricsCertDir; dir != "" {
		if !opts.MetricsSecure {
			return server, errors.New("--metrics-cert-dir needs --metrics-secure")
		}
		// The server would fall back to a self-signed certificate without a word.
		if _, err := tls.LoadX509KeyPair(filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")); err != nil {
			return server, fmt.Errorf("--metrics-cert-dir: %w", err)
		}
	}
	if opts.MetricsSecure {
		server.FilterProvider = filters.WithAuthenticationAndAuthorization
		// A scraper has no use for HTTP/2, whose streams a stranger could open by the thousand.
		server.TLSOpts = []func(*tls.Config){func(c *tls.Config) { c.NextProtos = []string{"http/1.1"} }}
	}
	return server, nil
}

// reportAsLeader runs once this process holds its Lease. A standby has the same
// cache, and says nothing of it.
func reportAsLeader(meters *metrics.Metrics, cache client.Reader, shard string) manager.RunnableFunc {
	return func(ctx context.Context) error {
		meters.Lead()
		if shard == "" {
			meters.ReportSets(func() iter.Seq[*v1alpha1.CRDSet] { return cached.EachSet(ctx, cache) })
		}
		return nil
	}
}
