package source

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

type configMapSource struct {
	name string
	env  Env
}

func (c configMapSource) Poll(ctx context.Context) (fetch.Offer, error) {
	var meta metav1.PartialObjectMetadata
	meta.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	if err := c.env.Get(ctx, "ConfigMap", c.name, &meta); err != nil {
		return fetch.Offer{}, err
	}
	return fetch.Offer{
		Version:  string(meta.UID) + "/" + meta.ResourceVersion,
		Download: func() (fetch.Download, error) { return c.download(ctx) },
	}, nil
}

func (c configMapSource) download(ctx context.Context) (fetch.Download, error) {
	var configMap corev1.ConfigMap
	if err := c.env.Get(ctx, "ConfigMap", c.name, &configMap); err != nil {
		return fetch.Download{}, err
	}
	return filesOf(&configMap), nil
}

func filesOf(configMap *corev1.ConfigMap) fetch.Download {
	var files []manifest.File
	for key, text := range configMap.Data {
		files = append(files, manifest.File{Name: key, Data: []byte(text)})
	}
	for key, data := range configMap.BinaryData {
		files = append(files, manifest.File{Name: key, Data: data})
	}
	slices.SortFunc(files, func(a, b manifest.File) int { return strings.Compare(a.Name, b.Name) })
	return fetch.Download{
		Files:       files,
		Origin:      "configmap/" + configMap.Name,
		ChangeCause: configMap.Annotations[v1alpha1.AnnotationChangeCause],
	}
}
