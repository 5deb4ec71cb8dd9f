package join

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// member is a cluster, reached as someone who may grant rights on it.
type member struct {
	// ID is the UID of its kube-system namespace.
	ID string

	typed   kubernetes.Interface
	generic client.Client
}

// reach connects to a member and learns which cluster it is.
func reach(ctx context.Context, cfg *rest.Config) (*member, error) {
	typed, err := kubernetes.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	generic, err := client.New(cfg, client.Options{})
	if err != nil {
		return nil, err
	}
	system, err := typed.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reaching the member: %w", err)
	}
	return &member{ID: string(system.UID), typed: typed, generic: generic}, nil
}

// grant makes the account for a name, or gives it exactly these rights. It changes
// nothing if one of the objects exists and is somebody else's, or if try, which runs
// as soon as the account exists, fails.
func (m *member) grant(ctx context.Context, name string, rights Rights, try func() error) error {
	if err := m.checkGroups(ctx, rights.Groups); err != nil {
		return err
	}
	objects := ownObjects(name, rights)
	for _, object := range objects {
		live, found, err := m.find(ctx, object)
		if err != nil {
			return err
		}
		if found && live.Labels[labelManagedBy] != managerName {
			return fmt.Errorf("the member has a %s that join did not make; remove it, or join under another name", describe(object))
		}
		if found {
			object.SetResourceVersion(live.ResourceVersion)
		}
	}
	if err := m.openAccount(ctx, objects[0], try); err != nil {
		return err
	}
	for _, object := range objects[1:] {
		if err := m.write(ctx, object); err != nil {
			return err
		}
	}
	granted, err := m.publishing(ctx, name)
	if err != nil {
		return err
	}
	withdrawn := slices.DeleteFunc(granted, func(namespace string) bool { return slices.Contains(rights.Publish, namespace) })
	return m.remove(ctx, publisherObjects(name, withdrawn))
}

// openAccount makes the ServiceAccount if there is none, and takes it back if try fails.
func (m *member) openAccount(ctx context.Context, account client.Object, try func() error) error {
	if account.GetResourceVersion() != "" {
		return try()
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace}}
	if err := m.generic.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("creating namespace %s on the member: %w", Namespace, err)
	}
	// The write replaces its argument with the server's answer, which has no kind.
	if err := m.write(ctx, account.DeepCopyObject().(client.Object)); err != nil {
		return err
	}
	err := try()
	if err != nil {
		// It may have failed by running out of time.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), trialTimeout)
		defer cancel()
		err = errors.Join(err, m.remove(ctx, []client.Object{account}))
	}
	return err
}

func (m *member) write(ctx context.Context, object client.Object) (err error) {
	what := describe(object)
	if object.GetResourceVersion() == "" {
		err = m.generic.Create(ctx, object)
	} else {
		// A merge patch replaces rules and subjects whole, and keeps what others added to the metadata.
		err = m.generic.Patch(ctx, object, client.Merge)
	}
	if err != nil {
		return fmt.Errorf("writing %s to the member: %w", what, err)
	}
	return nil
}

// publishing returns the namespaces in which a name's account has a role for ConfigMaps.
func (m *member) publishing(ctx context.Context, name string) (namespaces []string, err error) {
	roles, err := m.typed.RbacV1().Roles("").List(ctx, metav1.ListOptions{LabelSelector: labelManagedBy + "=" + managerName})
	if err != nil {
		return nil, fmt.Errorf("listing the member's roles: %w", err)
	}
	for _, role := range roles.Items {
		if role.Name == publisher(name) {
			namespaces = append(namespaces, role.Namespace)
		}
	}
	return namespaces, nil
}

// joined reports whether the member has an account under any name.
func (m *member) joined(ctx context.Context) (bool, error) {
	accounts, err := m.typed.CoreV1().ServiceAccounts(Namespace).List(ctx, metav1.ListOptions{LabelSelector: labelManagedBy + "=" + managerName})
	if err != nil {
		return false, fmt.Errorf("listing the member's accounts: %w", err)
	}
	return len(accounts.Items) > 0, nil
}

// checkGroups catches what no list of built-in groups can: those of a later
// Kubernetes, of a distribution, or of an aggregated server.
func (m *member) checkGroups(ctx context.Context, groups []string) error {
	if len(groups) == 0 {
		return nil
	}
	var served metav1.APIGroupList
	if err := m.typed.Discovery().RESTClient().Get().AbsPath("/apis").Do(ctx).Into(&served); err != nil {
		return fmt.Errorf("listing the member's API groups: %w", err)
	}
	var crds metav1.PartialObjectMetadataList
	crds.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinitionList"))
	if err := m.generic.List(ctx, &crds); err != nil {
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

// revoke removes what grant made, the account first, which voids its tokens.
// The namespace stays, since deleting it would take whatever else is in it.
func (m *member) revoke(ctx context.Context, name string) error {
	granted, err := m.publishing(ctx, name)
	if err != nil {
		return err
	}
	return m.remove(ctx, ownObjects(name, Rights{Publish: granted}))
}

func (m *member) remove(ctx context.Context, objects []client.Object) error {
	for _, object := range objects {
		live, found, err := m.find(ctx, object)
		if err != nil {
			return err
		}
		if !found || live.Labels[labelManagedBy] != managerName {
			continue
		}
		if err := m.generic.Delete(ctx, object, client.Preconditions{UID: &live.UID}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting %s from the member: %w", describe(object), err)
		}
	}
	return nil
}

func (m *member) find(ctx context.Context, object client.Object) (live metav1.PartialObjectMetadata, found bool, err error) {
	live.SetGroupVersionKind(object.GetObjectKind().GroupVersionKind())
	if err := m.generic.Get(ctx, client.ObjectKeyFromObject(object), &live); apierrors.IsNotFound(err) {
		return live, false, nil
	} else if err != nil {
		return live, false, fmt.Errorf("reading %s on the member: %w", describe(object), err)
	}
	return live, true, nil
}

func describe(object client.Object) string {
	return object.GetObjectKind().GroupVersionKind().Kind + " " + object.GetName()
}
