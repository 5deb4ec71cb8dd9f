package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/agent/wire"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/revision"
	"github.com/crdfleet/crdfleet/pkg/internal/metawatch"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// requestTimeout bounds a small request.
const requestTimeout = 10 * time.Second

// hubLink makes the agent's requests of the hub. Each names the one object that it is for.
type hubLink struct {
	cluster  string
	client   client.Client
	metadata metadata.Interface
}

func newHubLink(cfg *rest.Config, cluster string) (*hubLink, error) {
	h := &hubLink{cluster: cluster}
	connection, err := rest.HTTPClientFor(cfg)
	if err == nil {
		h.client, err = newClient(cfg, client.Options{HTTPClient: connection})
	}
	if err == nil {
		h.metadata, err = metadata.NewForConfigAndClient(cfg, connection)
	}
	return h, err
}

// newClient returns one that needs no discovery, whose answer grows with a cluster's CRDs.
func newClient(cfg *rest.Config, opts client.Options) (client.Client, error) {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("ConfigMap"), meta.RESTScopeNamespace)
	mapper.Add(v1alpha1.GroupVersion.WithKind("Assignment"), meta.RESTScopeRoot)
	opts.Mapper, opts.Scheme = mapper, runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(opts.Scheme), v1alpha1.AddToScheme(opts.Scheme)); err != nil {
		return nil, err
	}
	return client.New(cfg, opts)
}

func (h *hubLink) assignments() metadata.ResourceInterface {
	return h.metadata.Resource(v1alpha1.GroupVersion.WithResource("assignments"))
}

// follow calls changed whenever the assignment's spec may have, until ctx ends.
func (h *hubLink) follow(ctx context.Context, changed func()) {
	var generation int64
	failure := recurring{what: "Cannot follow the assignment"}
	metawatch.Follower{
		Resource: named{h.assignments(), h.cluster}, What: "the assignment", LongestPause: 5 * time.Second,
		Item:   func(assignment *metav1.ObjectMeta) { generation = assignment.Generation },
		Listed: changed,
		Changed: func(assignment *metav1.ObjectMeta, gone bool) {
			if gone || assignment.Generation != generation {
				changed()
			}
			if generation = assignment.Generation; gone {
				generation = 0
			}
		},
		Broken: func(err error) {
			generation = 0
			failure.note(ctx, err)
		},
	}.Run(ctx)
}

// named lists and watches one object, as a right that is granted by name allows.
type named struct {
	metadata.ResourceInterface
	name string
}

func (n named) List(ctx context.Context, opts metav1.ListOptions) (*metav1.PartialObjectMetadataList, error) {
	opts.FieldSelector = "metadata.name=" + n.name
	return n.ResourceInterface.List(ctx, opts)
}

func (n named) Watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	opts.FieldSelector = "metadata.name=" + n.name
	return n.ResourceInterface.Watch(ctx, opts)
}

func (h *hubLink) assignment(ctx context.Context) (*v1alpha1.Assignment, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	assignment := &v1alpha1.Assignment{}
	return assignment, h.client.Get(ctx, client.ObjectKey{Name: h.cluster}, assignment)
}

func (h *hubLink) revision(ctx context.Context, namespace string, set wire.Set, digest string) (*manifest.Bundle, error) {
	owner := &v1alpha1.CRDSet{ObjectMeta: metav1.ObjectMeta{Name: set.Name, UID: set.UID}}
	return revision.NewStore(h.client, nil, namespace).Get(ctx, owner, digest)
}

func (h *hubLink) report(ctx context.Context, text string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	patch, _ := json.Marshal(map[string]v1alpha1.AssignmentStatus{"status": {Report: text}}) // A string always encodes.
	if _, err := h.assignments().Patch(ctx, h.cluster, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: stamp.FieldManager}, "status"); err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	return nil
}

// renew applies the Lease, since no other way of creating one can be granted by name.
func (h *hubLink) renew(ctx context.Context, work wire.Work) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	lease := coordinationv1.Lease{
		TypeMeta:   metav1.TypeMeta{APIVersion: coordinationv1.SchemeGroupVersion.String(), Kind: "Lease"},
		ObjectMeta: metav1.ObjectMeta{Name: wire.LeasePrefix + h.cluster},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &h.cluster, RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(wire.LeaseDuration(work.Intervals).Seconds())),
		},
	}
	patch, _ := json.Marshal(lease) // Strings, numbers and times always encode.
	leases := h.metadata.Resource(coordinationv1.SchemeGroupVersion.WithResource("leases")).Namespace(work.Namespace)
	if _, err := leases.Patch(ctx, lease.Name, types.ApplyPatchType, patch, metav1.PatchOptions{FieldManager: stamp.FieldManager, Force: new(true)}); err != nil {
		return fmt.Errorf("renewing the Lease: %w", err)
	}
	return nil
}
