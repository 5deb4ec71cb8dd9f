package join

import (
	"context"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/agent/wire"
)

// uplink names an agent's account on the hub. It is none that a member can have, since
// the hub's cluster may be one.
func uplink(member string) string { return "crdfleet.uplink." + member }

// uplinkObjects returns that account, followed by its rights.
func (m Membership) uplinkObjects() []client.Object {
	name, itsOwn, group := uplink(m.Name), []string{m.Name}, []string{v1alpha1.GroupVersion.Group}
	subjects := subjectsOf(m.Namespace, name)
	return append([]client.Object{
		&corev1.ServiceAccount{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"}, ObjectMeta: own(m.Namespace, name)},
		&rbacv1.ClusterRole{TypeMeta: rbacKind("ClusterRole"), ObjectMeta: own("", name), Rules: []rbacv1.PolicyRule{
			{APIGroups: group, Resources: []string{"assignments"}, ResourceNames: itsOwn, Verbs: []string{"get", "list", "watch"}},
			{APIGroups: group, Resources: []string{"assignments/status"}, ResourceNames: itsOwn, Verbs: []string{"patch"}},
		}},
		&rbacv1.ClusterRoleBinding{TypeMeta: rbacKind("ClusterRoleBinding"), ObjectMeta: own("", name), RoleRef: roleRef("ClusterRole", name), Subjects: subjects},
	}, boundRole(m.Namespace, name, subjects,
		rbacv1.PolicyRule{
			APIGroups: []string{coordinationv1.GroupName}, Resources: []string{"leases"},
			ResourceNames: []string{wire.LeasePrefix + m.Name}, Verbs: []string{"create", "patch"},
		},
		// The names of revisions to come are not known.
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get"}},
		renewal(name),
	)...)
}

// closeUplink removes the account, which voids its tokens, runs handOver, and deletes the
// agent's Lease. Until the hub stops looking at that, its absence would say AgentDown.
func (m Membership) closeUplink(ctx context.Context, handOver func() error) error {
	hub, err := reach(ctx, Hub, m.HubConfig)
	if err != nil {
		return err
	}
	if err := hub.remove(ctx, m.uplinkObjects()); err != nil {
		return err
	}
	if err := handOver(); err != nil {
		return err
	}
	err = hub.typed.CoordinationV1().Leases(m.Namespace).Delete(ctx, wire.LeasePrefix+m.Name, metav1.DeleteOptions{})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting the agent's Lease from the hub: %w", err)
	}
	return nil
}
