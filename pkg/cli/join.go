package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/pkg/internal/connect/join"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/guard"
)

func newJoinCommand() *cobra.Command {
	var run joinRun
	cmd := &cobra.Command{
		Use:   "join NAME --member-context CONTEXT",
		Short: "Register a cluster, with an account that has only the rights it needs",
		Long: `Make a ServiceAccount for the hub on a cluster, guard the cluster's managed CRDs against deletion,
and register the cluster on the hub as NAME.

The account may write CRDs but not delete them, and list, watch and patch custom resources only in --groups.
The hub renews its token. Running join again sets the rights and labels to those given, and says what
that takes away. With --add-groups it keeps all that it is not given.`,
		Example: `  crdfleet join prod-eu-1 --context hub --member-context prod-eu-1 --label env=prod --groups gateway.networking.k8s.io
  crdfleet join prod-eu-1 --context hub --add-groups cert-manager.io`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return run.join(cmd, args[0]) },
	}
	run.addTo(cmd, "kubeconfig context of the cluster that joins")
	flags := cmd.Flags()
	flags.StringToStringVar(&run.labels, "label", nil, "label for sets to select the cluster by, as key=value; may be repeated")
	flags.StringSliceVar(&run.rights.Groups, "groups", nil, "API groups whose objects the hub may list, watch and patch, to check, migrate and convert them")
	flags.StringSliceVar(&run.addGroups, "add-groups", nil, "API groups to add for a cluster that has joined, which keeps its other rights, labels and address")
	flags.BoolVar(&run.rights.Delete, "allow-delete", false, "let the hub delete CRDs, as deletion: IfEmpty needs")
	flags.StringSliceVar(&run.rights.Publish, "publish-namespaces", []string{join.Namespace}, "namespaces whose ConfigMaps the hub may write, as a set's spec.publish needs")
	flags.StringVar(&run.server, "server", "", "address at which the hub reaches the cluster (default: the context's)")
	flags.StringVar(&run.serverCA, "server-ca", "", "file with the certificate authority of that address (default: the context's)")
	flags.DurationVar(&run.tokenLife, "token-life", join.DefaultTokenLife, "how long each token lasts; the hub renews it halfway")
	flags.BoolVar(&run.dryRun, "dry-run", false, "print the YAML, with no credential, and contact no cluster")
	cmd.MarkFlagsOneRequired("member-context", "add-groups")
	cmd.MarkFlagsMutuallyExclusive("add-groups", "groups")
	cmd.MarkFlagsMutuallyExclusive("add-groups", "dry-run")
	return cmd
}

type joinRun struct {
	membershipFlags
	labels    map[string]string
	rights    join.Rights
	addGroups []string
	server    string
	serverCA  string
	tokenLife time.Duration
	dryRun    bool
	// kept is the endpoint of the last join, if this one leaves it as it is.
	kept *clientcmdapi.Cluster
}

func (r *joinRun) validate(name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 || len(validation.IsDNS1123Subdomain(join.Account(name))) > 0 {
		return fmt.Errorf("%q is not a name for a cluster; use lower-case letters, digits, '-' and '.'", name)
	}
	if err := r.rights.Validate(); err != nil {
		return fmt.Errorf("--groups: %w", err)
	}
	if err := (join.Rights{Groups: r.addGroups}).Validate(); err != nil {
		return fmt.Errorf("--add-groups: %w", err)
	}
	for _, namespace := range r.rights.Publish {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return fmt.Errorf("--publish-namespaces: %q is not a namespace's name", namespace)
		}
	}
	if r.tokenLife < join.MinTokenLife {
		return fmt.Errorf("--token-life: API servers grant no less than %s", join.MinTokenLife)
	}
	return metavalidation.ValidateLabels(r.labels, field.NewPath("--label")).ToAggregate()
}

func (r *joinRun) registration() join.Registration {
	return join.Registration{Context: r.memberContext, Labels: r.labels, TokenLife: r.tokenLife}
}

func (r *joinRun) join(cmd *cobra.Command, name string) error {
	if err := r.validate(name); err != nil {
		return err
	}
	if r.dryRun {
		return r.printObjects(cmd.OutOrStdout(), name)
	}
	ctx, cancel, err := r.timeout.start(cmd.Context())
	if err != nil {
		return err
	}
	defer cancel()
	membership, err := r.membership(cmd, name)
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("add-groups") {
		if err := r.inherit(ctx, cmd, membership); err != nil {
			return err
		}
	}
	cfg, err := r.memberConfig(r.memberContext)
	if err != nil {
		return err
	}
	// The context knows best how to recognise its own address, and nothing of another's.
	endpoint := r.kept
	if endpoint == nil || endpoint.Server == cfg.Host {
		if endpoint, err = join.Endpoint(cfg, r.server, r.serverCA); err != nil {
			return err
		}
	}
	if err := membership.Join(ctx, cfg, endpoint, r.registration(), r.rights); err != nil {
		return err
	}
	if endpoint.InsecureSkipTLSVerify {
		printNote(cmd, "the context skips TLS verification, so the hub refuses it unless it has --allow-insecure-tls")
	}
	if len(r.rights.Groups) == 0 {
		printNote(cmd, "without --groups the hub cannot read objects, so it can neither verify a breaking change nor migrate")
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s has joined, at %s. crdfleet status shows whether the hub reaches it there.\n", name, endpoint.Server)
	return err
}

// inherit fills in the flags that were not given from the last join.
func (r *joinRun) inherit(ctx context.Context, cmd *cobra.Command, membership join.Membership) error {
	last, err := membership.Terms(ctx, func(joinedFrom string) (*rest.Config, error) {
		r.memberContext = cmp.Or(r.memberContext, joinedFrom)
		return r.memberConfig(r.memberContext)
	})
	if errors.Is(err, join.ErrNotJoined) {
		return fmt.Errorf("%s was not registered by join; join it with --member-context and --groups, or give its own account list, watch and patch in those groups", membership.Name)
	} else if err != nil {
		return err
	}
	maps.Copy(last.Labels, r.labels)
	r.labels, r.rights.Groups = last.Labels, slices.Concat(last.Groups, r.addGroups)
	if r.server == "" && last.Endpoint != nil {
		if r.server = last.Endpoint.Server; r.serverCA == "" {
			r.kept = last.Endpoint
		}
	}
	given := cmd.Flags().Changed
	if !given("allow-delete") {
		r.rights.Delete = last.Delete
	}
	if !given("publish-namespaces") {
		r.rights.Publish = last.Publish
	}
	if !given("token-life") {
		r.tokenLife = last.TokenLife
	}
	return nil
}

func (r *joinRun) printObjects(w io.Writer, name string) error {
	secret := &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: name},
	}
	r.registration().Mark(&secret.ObjectMeta)
	for _, object := range append(join.Objects(name, r.rights), secret) {
		where := "On the member."
		if object == secret {
			where = "On the hub, where it also holds a kubeconfig with the account's token."
		}
		document, err := yaml.Marshal(object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "---\n# %s\n%s", where, document); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintf(w, "---\n# On the member, if it runs Kubernetes 1.30 or later.\n%s", guard.Manifest)
	return err
}
