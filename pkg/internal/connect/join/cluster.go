package join

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// cluster is a member or the hub's own, reached as someone who may grant rights on it.
type cluster struct {
	// ID is the UID of its kube-system namespace.
	ID string

	side    Side
	config  *rest.Config
	typed   kubernetes.Interface
	generic client.Client
}

// reach connects, and learns which cluster it is.
func reach(ctx context.Context, side Side, cfg *rest.Config) (*cluster, error) {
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
		return nil, fmt.Errorf("reaching the %s: %w", side.name, err)
	}
	return &cluster{ID: string(system.UID), side: side, config: cfg, typed: typed, generic: generic}, nil
}

// put writes objects, of which the first is an account. It changes nothing if one of them
// exists and is somebody else's, or if try, which runs as soon as the account exists, fails.
func (c *cluster) put(ctx context.Context, objects []client.Object, try func() error) error {
	for _, object := range objects {
		live, found, err := c.find(ctx, object)
		if err != nil {
			return err
		}
		if found && live.Labels[labelManagedBy] != managerName {
			return fmt.Errorf("the %s has a %s that join did not make; remove it, or join under another name", c.side.name, describe(object))
		}
		if found {
			object.SetResourceVersion(live.ResourceVersion)
		}
	}
	if err := c.openAccount(ctx, objects[0], try); err != nil {
		return err
	}
	for _, object := range objects[1:] {
		if err := c.write(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

// openAccount makes the ServiceAccount if there is none, and takes it back if try fails.
func (c *cluster) openAccount(ctx context.Context, account client.Object, try func() error) error {
	if account.GetResourceVersion() != "" {
		return try()
	}
	// The hub's namespace is there already, unless it is misspelt.
	if c.side == Member {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace}}
		if err := c.generic.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("creating namespace %s on the member: %w", Namespace, err)
		}
	}
	// The write replaces its argument with the server's answer, which has no kind.
	if err := c.write(ctx, account.DeepCopyObject().(client.Object)); err != nil {
		return err
	}
	err := try()
	if err != nil {
		// It may have failed by running out of time.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), trialTimeout)
		defer cancel()
		err = errors.Join(err, c.remove(ctx, []client.Object{account}))
	}
	return err
}

func (c *cluster) write(ctx context.Context, object client.Object) (err error) {
	what := describe(object)
	if object.GetResourceVersion() == "" {
		err = c.generic.Create(ctx, object)
	} else {
		// A merge patch replaces rules and subjects whole, and keeps what others added to the metadata.
		err = c.generic.Patch(ctx, object, client.Merge)
	}
	if err != nil {
		return fmt.Errorf("writing %s to the %s: %w", what, c.side.name, err)
	}
	return nil
}

func (c *cluster) remove(ctx context.Context, objects []client.Object) error {
	for _, object := range objects {
		live, found, err := c.find(ctx, object)
		if err != nil {
			return err
		}
		if !found || live.Labels[labelManagedBy] != managerName {
			continue
		}
		if err := c.generic.Delete(ctx, object, client.Preconditions{UID: &live.UID}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting %s from the %s: %w", describe(object), c.side.name, err)
		}
	}
	return nil
}

func (c *cluster) find(ctx context.Context, object client.Object) (live metav1.PartialObjectMetadata, found bool, err error) {
	live.SetGroupVersionKind(object.GetObjectKind().GroupVersionKind())
	if err := c.generic.Get(ctx, client.ObjectKeyFromObject(object), &live); apierrors.IsNotFound(err) {
		return live, false, nil
	} else if err != nil {
		return live, false, fmt.Errorf("reading %s on the %s: %w", describe(object), c.side.name, err)
	}
	return live, true, nil
}

func describe(object client.Object) string {
	return object.GetObjectKind().GroupVersionKind().Kind + " " + object.GetName()
}
