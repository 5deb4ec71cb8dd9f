package join

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/crdfleet/crdfleet/pkg/internal/connect/token"
)

// Terms are those on which a cluster has joined.
type Terms struct {
	Registration
	Rights
	// Endpoint is how the one side finds and recognises the other, or nil if the Secret no longer says.
	Endpoint *clientcmdapi.Cluster
	// Image is the agent's, if join installed one.
	Image string
}

// Terms returns what the last join of a kind left, or [ErrNotJoined]. config finds the member,
// from the name of the context that it joined with.
func (m Membership) Terms(ctx context.Context, kind Kind, config func(joinedFrom string) (*rest.Config, error)) (Terms, error) {
	r, err := m.record(ctx)
	if err != nil {
		return Terms{}, err
	}
	if !r.has(kind) {
		return Terms{}, ErrNotJoined
	}
	terms := Terms{Registration: registrationOf(r.of(kind))}
	cfg, err := config(terms.Context)
	if err != nil {
		return Terms{}, err
	}
	member, err := reach(ctx, Member, cfg)
	if err != nil {
		return Terms{}, err
	}
	if terms.Rights, err = member.granted(ctx, kind.account(m.Name)); err != nil {
		return Terms{}, err
	}
	if kind == Agent {
		terms.Image, terms.Endpoint, err = member.installed(ctx, m.Name)
	} else {
		terms.Endpoint = token.Endpoint(r.secret, Member.name)
	}
	return terms, err
}

// granted reads back the rights of an account.
func (c *cluster) granted(ctx context.Context, account string) (rights Rights, err error) {
	role, err := c.typed.RbacV1().ClusterRoles().Get(ctx, account, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return Rights{}, nil
	} else if err != nil {
		return Rights{}, fmt.Errorf("reading ClusterRole %s on the member: %w", account, err)
	}
	for _, rule := range role.Rules {
		if slices.Contains(rule.APIGroups, groupCRDs) {
			rights.Delete = rights.Delete || slices.Contains(rule.Verbs, "delete")
		} else if slices.Contains(rule.Resources, rbacv1.ResourceAll) {
			rights.Groups = append(rights.Groups, rule.APIGroups...)
		}
	}
	rights.Publish, err = c.publishing(ctx, account)
	return rights, err
}

// beyond names what t has and next lacks, by the flags that would keep it.
func (t Terms) beyond(next Terms) (flags []string) {
	lost := func(flag string, had, has []string) {
		if gone := slices.DeleteFunc(slices.Clone(had), func(item string) bool { return slices.Contains(has, item) }); len(gone) > 0 {
			flags = append(flags, flag+" "+strings.Join(gone, ","))
		}
	}
	lost("--groups", t.Groups, next.Groups)
	lost("--publish-namespaces", t.Publish, next.Publish)
	if t.Delete && !next.Delete {
		flags = append(flags, "--allow-delete")
	}
	for _, key := range slices.Sorted(maps.Keys(t.Labels)) {
		if value, kept := next.Labels[key]; !kept || value != t.Labels[key] {
			flags = append(flags, "--label "+key+"="+t.Labels[key])
		}
	}
	return flags
}
