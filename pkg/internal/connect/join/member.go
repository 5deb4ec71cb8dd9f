package join

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// grant makes an account on a member, or gives it exactly these rights. The objects are
// the account and all that goes with it, as for put.
func (c *cluster) grant(ctx context.Context, objects []client.Object, rights Rights, try func() error) error {
	if err := c.checkGroups(ctx, rights.Groups); err != nil {
		return err
	}
	account := objects[0].GetName()
	if err := c.put(ctx, objects, try); err != nil {
		return err
	}
	granted, err := c.publishing(ctx, account)
	if err != nil {
		return err
	}
	withdrawn := slices.DeleteFunc(granted, func(namespace string) bool { return slices.Contains(rights.Publish, namespace) })
	return c.remove(ctx, publisherObjects(account, withdrawn))
}

// publishing returns the namespaces in which an account has a role for ConfigMaps.
func (c *cluster) publishing(ctx context.Context, account string) (namespaces []string, err error) {
	roles, err := c.typed.RbacV1().Roles("").List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + publisher(account)})
	if err != nil {
		return nil, fmt.Errorf("listing the member's roles: %w", err)
	}
	for _, role := range roles.Items {
		namespaces = append(namespaces, role.Namespace)
	}
	return namespaces, nil
}

// joined reports whether the member has an account under any name.
func (c *cluster) joined(ctx context.Context) (bool, error) {
	accounts, err := c.typed.CoreV1().ServiceAccounts(Namespace).List(ctx, metav1.ListOptions{LabelSelector: labelManagedBy + "=" + managerName})
	if err != nil {
		return false, fmt.Errorf("listing the member's accounts: %w", err)
	}
	// The hub's own cluster also has the accounts of agents that run elsewhere.
	return slices.ContainsFunc(accounts.Items, func(a corev1.ServiceAccount) bool { return !strings.HasPrefix(a.Name, uplink("")) }), nil
}

// checkGroups catches what no list of built-in groups can: those of a later
// Kubernetes, of a distribution, or of an aggregated server.
func (c *cluster) checkGroups(ctx context.Context, groups []string) error {
	if len(groups) == 0 {
		return nil
	}
	var served metav1.APIGroupList
	if err := c.typed.Discovery().RESTClient().Get().AbsPath("/apis").Do(ctx).Into(&served); err != nil {
		return fmt.Errorf("listing the member's API groups: %w", err)
	}
	var crds metav1.PartialObjectMetadataList
	crds.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinitionList"))
	if err := c.generic.List(ctx, &crds); err != nil {
		return fmt.Errorf("listing the member's CRDs: %w", err)
	}
	custom := map[string]bool{}
	for _, crd := range crds.Items {
		_, group, _ := strings.Cut(crd.Name, ".")
		custom[group] = true
	}
	for _, group := range served.Groups {
		if slices.Contains(groups, group.Name) && !custom[group.Name] {
			return fmt.Errorf("the member serves %s, but not from CRDs; leave it out of --groups", group.Name)
		}
	}
	return nil
}

// revoke removes the hub's account for a name, the account first, which voids its tokens.
// The namespace stays, since deleting it would take whatever else is in it.
func (c *cluster) revoke(ctx context.Context, name string) error {
	granted, err := c.publishing(ctx, Account(name))
	if err != nil {
		return err
	}
	return c.remove(ctx, ownObjects(name, Rights{Publish: granted}))
}
