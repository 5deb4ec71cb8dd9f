package migrate

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// views has one state of an object, as seen through each version that was asked for.
type views struct {
	run  *run
	obj  metav1.Object
	seen map[string]*unstructured.Unstructured
	// spared has the values that a dry run through each version has lost under a waiver.
	spared map[string][]fieldpath.Path
}

func (v *views) name() cache.ObjectName { return cache.MetaObjectToName(v.obj) }

func (v *views) through(ctx context.Context, version string) (*unstructured.Unstructured, error) {
	if whole, ok := v.obj.(*unstructured.Unstructured); ok && version == v.run.Storage {
		return whole, nil
	}
	if view := v.seen[version]; view != nil {
		return view, nil
	}
	view, err := v.run.Kind.Find(ctx, version, v.name())
	if err != nil {
		return nil, err
	}
	if view == nil || view.GetResourceVersion() != v.obj.GetResourceVersion() {
		return nil, errChanged
	}
	if v.seen == nil {
		v.seen = map[string]*unstructured.Unstructured{}
	}
	v.seen[version] = view
	return view, nil
}

// unreturned returns the values that did not come back, but for the spare ones.
func (v *views) unreturned(sent, answer *unstructured.Unstructured) []fieldpath.Path {
	version := sent.GroupVersionKind().Version
	return slices.DeleteFunc(shape.Unreturned(sent, answer, shape.Of(&v.run.CRD.Spec, version)), func(path fieldpath.Path) bool {
		spare := v.run.Spare != nil && v.run.Spare(path)
		if spare && v.run.Save && !path.InStatus() {
			if v.spared == nil {
				v.spared = map[string][]fieldpath.Path{}
			}
			v.spared[version] = append(v.spared[version], path)
		}
		return spare
	})
}

// saved returns the annotation that saves the spare values, or nil if none is lost.
func (v *views) saved(ctx context.Context) (annotations map[string]string, _ error) {
	for _, version := range slices.Sorted(maps.Keys(v.spared)) {
		view, err := v.through(ctx, version)
		if err != nil {
			return nil, err
		}
		holder := view.DeepCopy()
		if annotations != nil {
			holder.SetAnnotations(annotations)
		}
		text, err := conversion.Keep(holder.Object, view.Object, v.spared[version])
		if err != nil {
			return nil, objectError{err}
		}
		annotations = map[string]string{v1alpha1.AnnotationSaved: text}
	}
	return annotations, nil
}
