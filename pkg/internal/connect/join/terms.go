package join

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Terms are those on which a cluster has joined.
type Terms struct {
	Registration
	Rights
	// Endpoint is how the hub finds and recognises it, or nil if the Secret no longer says.
	Endpoint *clientcmdapi.Cluster
}

// Terms returns what the last join left, or [ErrNotJoined]. config finds the member,
// from the name of the context that it joined with.
func (m Membership) Terms(ctx context.Context, config func(joinedFrom string) (*rest.Config, error)) (Terms, error) {
	secret, err := m.secret(ctx)
	if err != nil {
		return Terms{}, err
	}
	if secret.UID == "" {
		return Terms{}, ErrNotJoined
	}
	terms := Terms{Registration: registrationOf(secret)}
	if file, err := clientcmd.Load(secret.Data[keyKubeconfig]); err == nil {
		terms.Endpoint = file.Clusters["member"]
	}
	cfg, err := config(terms.Context)
	if err != nil {
		return Terms{}, err
	}
	member, err := reach(ctx, cfg)
	if err != nil {
		return Terms{}, err
	}
	terms.Rights, err = member.granted(ctx, m.Name)
	return terms, err
}

func registrationOf(secret *corev1.Secret) Registration {
	r := Registration{Context: secret.Annotations[annotationContext], Labels: map[string]string{}, TokenLife: DefaultTokenLife}
	if life, err := time.ParseDuration(secret.Annotations[annotationTokenLife]); err == nil {
		r.TokenLife = life
	}
	for key := range strings.SplitSeq(secret.Annotations[annotationLabels], ",") {
		if value, set := secret.Labels[key]; set {
			r.Labels[key] = value
		}
	}
	return r
}

// granted reads back the rights of a name's account.
func (m *member) granted(ctx context.Context, name string) (rights Rights, err error) {
	role, err := m.typed.RbacV1().ClusterRoles().Get(ctx, Account(name), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return Rights{}, nil
	} else if err != nil {
		return Rights{}, fmt.Errorf("reading ClusterRole %s on the member: %w", Account(name), err)
	}
	for _, rule := range role.Rules {
		if slices.Contains(rule.APIGroups, groupCRDs) {
			rights.Delete = rights.Delete || slices.Contains(rule.Verbs, "delete")
		} else if slices.Contains(rule.Resources, rbacv1.ResourceAll) {
			rights.Groups = append(rights.Groups, rule.APIGroups...)
		}
	}
	rights.Publish, err = m.publishing(ctx, name)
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
