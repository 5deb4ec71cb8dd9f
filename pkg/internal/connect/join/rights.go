// Package join gives a hub an account of its own on a member, with no more
// rights than it needs, or else installs an agent there, with an account on the hub.
package join

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// Namespace holds the account on the member.
	Namespace = "crdfleet-system"

	labelManagedBy, managerName = "app.kubernetes.io/managed-by", "crdfleet-join"

	groupCRDs = "apiextensions.k8s.io"
)

// Rights are what the hub may do on a member, beyond writing CRDs.
type Rights struct {
	// Groups are the API groups whose objects it may list, watch and patch.
	Groups []string
	// Delete lets it delete CRDs.
	Delete bool
	// Publish has the namespaces in which it may keep sets' ConfigMaps.
	Publish []string
}

// Validate refuses groups that would reach more than custom resources.
func (r Rights) Validate() error {
	for _, group := range r.Groups {
		builtIn := scheme.Scheme.IsGroupRegistered(group) || group == groupCRDs || group == "apiregistration.k8s.io"
		if builtIn || !strings.Contains(group, ".") || len(validation.IsDNS1123Subdomain(group)) > 0 {
			return fmt.Errorf("%q is not a group of custom resources; name each group in full, as in gateway.networking.k8s.io", group)
		}
	}
	return nil
}

func (r Rights) rules() []rbacv1.PolicyRule {
	onCRDs := []string{"get", "list", "watch", "create", "update", "patch"}
	if r.Delete {
		onCRDs = append(onCRDs, "delete")
	}
	rules := []rbacv1.PolicyRule{
		{APIGroups: []string{groupCRDs}, Resources: []string{"customresourcedefinitions"}, Verbs: onCRDs},
		// A migration ends by trimming status.storedVersions.
		{APIGroups: []string{groupCRDs}, Resources: []string{"customresourcedefinitions/status"}, Verbs: []string{"update"}},
		// The UID of this namespace is the cluster's identity.
		{APIGroups: []string{""}, Resources: []string{"namespaces"}, ResourceNames: []string{metav1.NamespaceSystem}, Verbs: []string{"get"}},
		// A status gate or a cut-over may name any workload.
		{APIGroups: []string{"apps"}, Resources: []string{"daemonsets", "deployments", "statefulsets"}, Verbs: []string{"get"}},
		// Where nothing can change an object on its way in, a rewrite needs fewer dry runs.
		{APIGroups: []string{"admissionregistration.k8s.io"}, Resources: []string{"mutatingadmissionpolicies", "mutatingwebhookconfigurations"}, Verbs: []string{"list"}},
		// So does a conversion, where nothing can refuse an object either.
		{APIGroups: []string{"admissionregistration.k8s.io"}, Resources: []string{"validatingadmissionpolicies", "validatingwebhookconfigurations"}, Verbs: []string{"list"}},
	}
	if len(r.Groups) > 0 {
		// The resources cannot be named, since a later revision may add some. The star
		// covers their status too.
		groups := slices.Compact(slices.Sorted(slices.Values(r.Groups)))
		rules = append(rules, rbacv1.PolicyRule{APIGroups: groups, Resources: []string{rbacv1.ResourceAll}, Verbs: []string{"list", "watch", "patch"}})
	}
	return rules
}

// Account returns the name of a member's ServiceAccount, roles and bindings.
func Account(member string) string { return "crdfleet-" + member }

// publisher names the roles for ConfigMaps. No member's name has a colon.
func publisher(account string) string { return account + ":publish" }

// Objects returns all that a member needs, in the order in which to create it.
func Objects(member string, rights Rights) []client.Object {
	namespace := &corev1.Namespace{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
		ObjectMeta: metav1.ObjectMeta{Name: Namespace},
	}
	return append([]client.Object{namespace}, ownObjects(member, rights)...)
}

// ownObjects returns the objects that serve this member's name alone, the account first.
func ownObjects(member string, rights Rights) []client.Object {
	name, subjects := Account(member), subjectsOf(Namespace, Account(member))
	return slices.Concat([]client.Object{
		&corev1.ServiceAccount{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"}, ObjectMeta: own(Namespace, name)},
		&rbacv1.ClusterRole{TypeMeta: rbacKind("ClusterRole"), ObjectMeta: own("", name), Rules: rights.rules()},
		&rbacv1.ClusterRoleBinding{TypeMeta: rbacKind("ClusterRoleBinding"), ObjectMeta: own("", name), RoleRef: roleRef("ClusterRole", name), Subjects: subjects},
	}, boundRole(Namespace, name, subjects, renewal(name)), publisherObjects(name, rights.Publish))
}

// renewal is for a Role. In a ClusterRole, it would cover namesakes in every namespace.
func renewal(account string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"serviceaccounts/token"}, ResourceNames: []string{account}, Verbs: []string{"create"}}
}

func publisherObjects(account string, namespaces []string) (objects []client.Object) {
	// RBAC matches no prefix, so the ConfigMaps of sets to come cannot be singled out.
	rule := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get", "list", "watch", "create", "update", "delete"}}
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		objects = append(objects, boundRole(namespace, publisher(account), subjectsOf(Namespace, account), rule)...)
	}
	return objects
}

func boundRole(namespace, name string, subjects []rbacv1.Subject, rules ...rbacv1.PolicyRule) []client.Object {
	return []client.Object{
		&rbacv1.Role{TypeMeta: rbacKind("Role"), ObjectMeta: own(namespace, name), Rules: rules},
		&rbacv1.RoleBinding{TypeMeta: rbacKind("RoleBinding"), ObjectMeta: own(namespace, name), RoleRef: roleRef("Role", name), Subjects: subjects},
	}
}

func subjectsOf(namespace, account string) []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: account}}
}

func own(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{labelManagedBy: managerName}}
}

func rbacKind(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
}

func roleRef(kind, name string) rbacv1.RoleRef {
	return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name}
}
