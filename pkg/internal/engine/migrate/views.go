package migrate

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"
)

// views has one state of an object, as seen through each version that was asked for.
type views struct {
	run  *run
	obj  metav1.Object
	seen map[string]*unstructured.Unstructured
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
