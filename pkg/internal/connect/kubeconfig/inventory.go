package kubeconfig

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Profile is a ClusterProfile of SIG Multicluster, in any version.
type Profile struct{ unstructured.Unstructured }

// ErrProfilesNotServed says that a cluster lacks ClusterProfile's CRD, or serves
// no known version of it. Its profiles may exist all the same.
var ErrProfilesNotServed = errors.New("the hub's cluster serves neither v1alpha1 nor v1alpha2 of clusterprofiles.multicluster.x-k8s.io")

// ProfileResources lists the versions of ClusterProfile in the order to try them.
// The older comes first, since only it shows status.credentialProviders.
func ProfileResources() []schema.GroupVersionResource {
	profiles := schema.GroupResource{Group: "multicluster.x-k8s.io", Resource: "clusterprofiles"}
	return []schema.GroupVersionResource{profiles.WithVersion("v1alpha1"), profiles.WithVersion("v1alpha2")}
}

// ProfileGetter returns a [Secrets.GetProfile] for the hub's cluster. It remembers
// nothing of what is served, so the CRD may come and change at any time.
func ProfileGetter(hub *rest.Config) (func(context.Context, types.NamespacedName) (*Profile, error), error) {
	hub = rest.CopyConfig(hub)
	// Each answer in v1alpha1 says that it is deprecated.
	hub.WarningHandlerWithContext = rest.NoWarnings{}
	client, err := dynamic.NewForConfig(hub)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, key types.NamespacedName) (*Profile, error) {
		for _, resource := range ProfileResources() {
			object, err := client.Resource(resource).Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
			if err == nil {
				return &Profile{*object}, nil
			} else if !unserved(err, key.Name) {
				return nil, err
			}
		}
		return nil, ErrProfilesNotServed
	}, nil
}

// unserved tells a 404 for the resource from one in which the server names the object.
func unserved(err error, name string) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(err) {
		return false
	}
	details := status.ErrStatus.Details
	// client-go makes up the details of an answer that is no Status.
	return details == nil || details.Name != name || apierrors.IsUnexpectedServerError(err)
}
