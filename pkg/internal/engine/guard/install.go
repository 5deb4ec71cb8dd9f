// Package guard keeps the CRDs that a set controls from being deleted by accident.
// The guard is one admission policy on a member, the same for all sets. A user
// installs it; a hub only finds out whether it is in effect.
package guard

import (
	"context"
	_ "embed" // for the policy
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
)

// Name is that of the policy and of its binding.
const Name = "crdfleet-guard"

// Manifest is the policy and its binding, in the order of resources.
//
//go:embed policy.yaml
var Manifest string

var resources = []schema.GroupVersionResource{
	admissionv1.SchemeGroupVersion.WithResource("validatingadmissionpolicies"),
	admissionv1.SchemeGroupVersion.WithResource("validatingadmissionpolicybindings"),
}

const (
	// reload is how often an API server takes up changes to its policies.
	reload = time.Second
	// patience is how long a server gets to do so, under load.
	patience = 30 * time.Second
)

// ErrUnsupported says that a cluster is too old for the guard.
var ErrUnsupported = errors.New("the guard needs Kubernetes 1.30 or later")

// Install puts the guard on a cluster, or mends it, and returns once it is in effect.
func Install(ctx context.Context, cfg *rest.Config) error {
	cluster, err := metadata.NewForConfig(cfg)
	if err != nil {
		return err
	}
	for i, document := range strings.Split(Manifest, "\n---\n") {
		err := put(ctx, cluster.Resource(resources[i]), []byte(document))
		if apierrors.IsNotFound(err) {
			return ErrUnsupported
		} else if err != nil {
			return fmt.Errorf("installing the guard: %w", err)
		}
	}
	return await(ctx, cluster, InEffect)
}

// put replaces an object's whole spec. An apply would keep what others have added to
// it, such as an exemption.
func put(ctx context.Context, resource metadata.ResourceInterface, document []byte) error {
	var object struct{ Spec json.RawMessage }
	if err := yaml.Unmarshal(document, &object); err != nil {
		return err
	}
	options := metav1.PatchOptions{FieldManager: stamp.FieldManager}
	_, err := resource.Patch(ctx, Name, types.JSONPatchType, fmt.Appendf(nil, `[{"op":"replace","path":"/spec","value":%s}]`, object.Spec), options)
	if apierrors.IsNotFound(err) {
		_, err = resource.Patch(ctx, Name, types.ApplyYAMLPatchType, document, options)
	}
	return err
}

// Remove takes the guard off a cluster, and returns once it is no longer in effect.
func Remove(ctx context.Context, cfg *rest.Config) error {
	cluster, err := metadata.NewForConfig(cfg)
	if err != nil {
		return err
	}
	removed := false
	for _, resource := range resources {
		err := cluster.Resource(resource).Delete(ctx, Name, metav1.DeleteOptions{})
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("removing the guard: %w", err)
		}
		removed = removed || err == nil
	}
	if !removed {
		return nil
	}
	return await(ctx, cluster, Absent)
}

func await(ctx context.Context, cluster metadata.Interface, want Effect) error {
	crds := cluster.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	began := time.Now()
	err := wait.PollUntilContextTimeout(ctx, reload/5, patience, true, func(ctx context.Context) (bool, error) {
		some, err := crds.List(ctx, metav1.ListOptions{Limit: 1})
		if err == nil && len(some.Items) > 0 {
			if effect, _ := Probe(ctx, crds, some.Items[0].Name); effect != Unknown {
				return effect == want, nil
			}
		}
		// With no CRD to try it on, time has to do.
		return ctx.Err() == nil && time.Since(began) > 2*reload, nil
	})
	if err != nil {
		return fmt.Errorf("the API server has not taken up the change to the guard; check that its admission plugin ValidatingAdmissionPolicy is on: %w", err)
	}
	return nil
}
