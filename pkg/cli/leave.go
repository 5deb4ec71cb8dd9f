package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/connect/join"
)

func newLeaveCommand() *cobra.Command {
	var run leaveRun
	cmd := &cobra.Command{
		Use:   "leave NAME",
		Short: "Undo join, and leave the cluster its CRDs",
		Long: `Remove the account that join made on a cluster, and the cluster's Secret on the hub.

The cluster keeps its CRDs and their objects.`,
		Example: `  crdfleet leave prod-eu-1 --context hub
  crdfleet leave torn-down --context hub --hub-only`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return run.leave(cmd, args[0]) },
	}
	run.addTo(cmd, "kubeconfig context of the cluster that leaves (default: the one that it joined with)")
	cmd.Flags().BoolVar(&run.hubOnly, "hub-only", false, "do not contact the cluster, and leave the account on it")
	cmd.MarkFlagsMutuallyExclusive("hub-only", "member-context")
	return cmd
}

type leaveRun struct {
	membershipFlags
	hubOnly bool
}

func (r *leaveRun) leave(cmd *cobra.Command, name string) error {
	ctx, cancel, err := r.timeout.start(cmd.Context())
	if err != nil {
		return err
	}
	defer cancel()
	hub, err := newHubClient(&r.hub)
	if err != nil {
		return err
	}
	secret, err := r.joinedSecret(ctx, hub, name)
	if err != nil {
		return err
	}
	joinedFrom, joined := join.Context(&secret.ObjectMeta)
	if !joined && r.memberContext == "" {
		printNote(cmd, "the hub has no Secret %s/%s, so there is nothing to undo there; --member-context removes an account that was left behind", r.namespace, name)
		return nil
	}
	r.memberContext = cmp.Or(r.memberContext, joinedFrom)

	// The Secret goes last, since a second attempt needs it to find the member.
	if !r.hubOnly {
		if err := r.revoke(ctx, secret); err != nil {
			return fmt.Errorf("%w\nName the cluster with --member-context, or if it is out of reach, deregister it with --hub-only", err)
		}
	}
	if joined {
		err := hub.core.Secrets(r.namespace).Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(string(secret.UID)))
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("deleting Secret %s/%s from the hub: %w", r.namespace, name, err)
		}
	}
	if r.hubOnly {
		printNote(cmd, "ServiceAccount %s/%s and its roles remain on the cluster; crdfleet leave %s --member-context CONTEXT removes them",
			join.Namespace, join.Account(name), name)
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s has left, and keeps its CRDs.\n", name)
	return err
}

func (r *leaveRun) revoke(ctx context.Context, secret *corev1.Secret) error {
	cfg, err := r.memberConfig()
	if err != nil {
		return err
	}
	member, err := join.Reach(ctx, cfg)
	if err != nil {
		return err
	}
	if !member.Matches(&secret.ObjectMeta) {
		return fmt.Errorf("context %s leads to another cluster than the one that joined as %s", r.memberContext, secret.Name)
	}
	return member.Revoke(ctx, secret.Name)
}
