package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdfleet/crdfleet/pkg/internal/connect/discovery"
	"github.com/crdfleet/crdfleet/pkg/internal/hub"
)

const defaultNamespace = "crdfleet-system"

func newHubCommand() *cobra.Command {
	var (
		cluster      contextFlags
		settle       settleFlag
		tools        []string
		providerFile string
		opts         hub.Options
	)
	cmd := &cobra.Command{
		Use:   "hub",
		Short: "Run the controller that keeps the fleet in sync",
		Long: `Run the controller that keeps every CRDSet's CRDs on the clusters that it selects.

It runs until it gets SIGTERM or SIGINT. With no kubeconfig it uses its pod's service account.`,
		Example: `  crdfleet install --crds-only
  kubectl create namespace crdfleet-system
  crdfleet hub`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := validateHubOptions(opts); err != nil {
				return err
			}
			var err error
			if opts.Discover, err = discovery.ParseTools(tools); err != nil {
				return fmt.Errorf("--discover: %w", err)
			}
			if opts.Kubeconfig, err = opts.Kubeconfig.WithProviders(providerFile); err != nil {
				return err
			}
			if slices.Contains(opts.Discover, discovery.ClusterProfile) && providerFile == "" {
				return errors.New("--discover=cluster-profile needs --clusterprofile-provider-file, since a profile has no credentials")
			}
			if opts.MigrationSettle, err = settle.duration(); err != nil {
				return err
			}
			cfg, err := cluster.restConfig()
			if err != nil {
				return err
			}
			err = hub.Run(cmd.Context(), cfg, opts)
			if stopped := cmd.Context().Err(); stopped != nil && errors.Is(err, stopped) {
				return nil // asked to stop while still starting
			}
			return err
		},
	}
	cluster.addOneTo(cmd)
	settle.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&opts.Namespace, "namespace", "n", defaultNamespace, "namespace of the hub's Secrets, ConfigMaps and lease")
	flags.StringSliceVar(&opts.SecretNamespaces, "secret-namespaces", nil, "further namespaces that may hold kubeconfig Secrets and ClusterProfiles")
	flags.StringSliceVar(&tools, "discover", nil, "register the clusters that these list: argocd, cluster-api, cluster-profile, multicluster-runtime")
	flags.StringVar(&providerFile, "clusterprofile-provider-file", "", "JSON file that names the credential plugin for each of the ClusterProfiles' access providers")
	flags.StringVar(&opts.SourceRoot, "source-root", "", "folder beneath which directory sources lie (default: they are refused)")
	flags.StringVar(&opts.MetricsAddress, "metrics-bind-address", "127.0.0.1:8080", "address of /metrics; 0 turns it off")
	flags.BoolVar(&opts.MetricsSecure, "metrics-secure", false, "serve /metrics over TLS, to bearer tokens that the hub's cluster allows to get it")
	flags.StringVar(&opts.MetricsCertDir, "metrics-cert-dir", "", "folder with tls.crt and tls.key for --metrics-secure (default: a self-signed certificate)")
	flags.StringVar(&opts.HealthAddress, "health-probe-bind-address", "127.0.0.1:8081", "address of /healthz and /readyz; 0 turns them off")
	flags.StringVar(&opts.PprofAddress, "pprof-bind-address", "0", "address of /debug/pprof, which asks for no credentials, so keep it on loopback; 0 turns it off")
	flags.StringVar(&opts.ReceiverAddress, "receiver-bind-address", "0", "address for GitHub's and GitLab's push webhooks; 0 turns it off")
	flags.StringVar(&opts.ReceiverSecret, "receiver-secret", "crdfleet-receiver", "Secret in the hub's namespace whose key token authenticates webhooks")
	flags.StringVar(&opts.Shard, "shard", "", "run only the workers of the clusters labelled crdfleet.io/shard with this name, under a lease of their own")
	flags.BoolVar(&opts.LeaderElect, "leader-elect", false, "work only while holding a lease, so that several replicas may run")
	flags.StringSliceVar(&opts.Kubeconfig.AllowExec, "allow-exec", nil, "credential plugins on the hub's PATH that members' kubeconfigs may run, by name")
	flags.StringSliceVar(&opts.Kubeconfig.AllowExecEnv, "allow-exec-env", nil, "refused variables that members' kubeconfigs may set for a plugin, as NAME=VALUE or NAME")
	flags.BoolVar(&opts.Kubeconfig.AllowInsecureTLS, "allow-insecure-tls", false, "accept members' kubeconfigs that use plain HTTP or skip TLS verification")
	flags.DurationVar(&opts.Intervals.Probe, "probe-interval", 10*time.Second, "time between health probes of a member; it grows in proportion beyond 400 members")
	flags.DurationVar(&opts.Intervals.Guard, "guard-interval", time.Minute, "time between the dry runs that test a member's guard; it grows likewise")
	flags.DurationVar(&opts.ReleaseTimeout, "release-timeout", 90*time.Second, "how long an unreachable member holds up the deletion of a set")
	return cmd
}

func validateHubOptions(opts hub.Options) error {
	if err := validateSecretRules(opts.Namespace, opts.SecretNamespaces, opts.Kubeconfig); err != nil {
		return err
	}
	if len(validation.IsDNS1123Subdomain(opts.ReceiverSecret)) > 0 {
		return fmt.Errorf("--receiver-secret: %q is not a Secret's name", opts.ReceiverSecret)
	}
	if opts.Intervals.Probe <= 0 {
		return errors.New("--probe-interval must be above zero")
	}
	if opts.Intervals.Guard <= 0 {
		return errors.New("--guard-interval must be above zero")
	}
	if opts.ReleaseTimeout <= 0 {
		return errors.New("--release-timeout must be above zero")
	}
	return nil
}
