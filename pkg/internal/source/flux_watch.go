package source

import (
	"cmp"
	"context"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/metawatch"
)

// WatchFlux calls changed whenever a Flux source may have changed, until ctx
// ends. The source is in namespace unless ref names another.
//
// It keeps trying while Flux is not installed or the watch is refused. It
// reports neither, since loading the source says what is wrong.
func WatchFlux(ctx context.Context, cfg *rest.Config, ref v1alpha1.FluxSource, namespace string, changed func()) {
	broken := func(err error) {
		logr.FromContextOrDiscard(ctx).V(2).Info("Cannot watch a Flux source", "kind", ref.Kind, "name", ref.Name, "err", err)
	}
	client, err := metadata.NewForConfig(cfg)
	if err != nil {
		broken(err)
		return
	}
	ref.Namespace = cmp.Or(ref.Namespace, namespace)
	metawatch.Follower{
		Resource: &oneFluxSource{client: client, ref: ref}, What: ref.Kind, LongestPause: 30 * time.Second,
		Listed: changed, Changed: func(*metav1.ObjectMeta, bool) { changed() }, Broken: broken,
	}.Run(ctx)
}

// oneFluxSource lists and watches one Flux source, at the first version that is served.
type oneFluxSource struct {
	// ResourceInterface is the version that the last List tried.
	metadata.ResourceInterface
	client metadata.Interface
	ref    v1alpha1.FluxSource
}

func (o *oneFluxSource) List(ctx context.Context, opts metav1.ListOptions) (list *metav1.PartialObjectMetadataList, err error) {
	for _, version := range fluxVersions {
		resource, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Group: fluxGroup, Version: version, Kind: o.ref.Kind})
		o.ResourceInterface = o.client.Resource(resource).Namespace(o.ref.Namespace)
		if list, err = o.ResourceInterface.List(ctx, o.narrow(opts)); !apierrors.IsNotFound(err) {
			break
		}
	}
	return list, err
}

func (o *oneFluxSource) Watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	return o.ResourceInterface.Watch(ctx, o.narrow(opts))
}

func (o *oneFluxSource) narrow(opts metav1.ListOptions) metav1.ListOptions {
	opts.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, o.ref.Name).String()
	return opts
}
