package member

import (
	"context"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/migrate"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/ownership"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

const maxExamples = 5

// census counts a CRD's objects, and sees who wrote them through these versions.
// A mere count takes one request.
func (m *Member) census(ctx context.Context, live *apiextensionsv1.CustomResourceDefinition, ask plan.AskCensus) *plan.Census {
	versions := ask.Versions
	census := &plan.Census{Helm: map[string]plan.HelmUse{}}
	if len(versions) == 0 && !ask.Finalizers {
		var through string
		if through, census.Err = plan.ReadVersion(live); census.Err == nil {
			census.Objects, census.Err = m.objectsOf(live).Count(ctx, through)
		}
		return census
	}
	census.Err = m.eachMetadata(ctx, live, func(obj *metav1.ObjectMeta) {
		census.Objects++
		if ask.Finalizers && len(obj.Finalizers) > 0 {
			census.Finalizing.Add(cache.MetaObjectToName(obj).String())
			for _, finalizer := range obj.Finalizers {
				census.Finalizers = excerpt.First(census.Finalizers, excerpt.Text(finalizer, 100), maxExamples)
			}
		}
		for _, version := range versions {
			if migrate.Names(obj.ManagedFields, version) {
				census.Named = excerpt.First(census.Named, version, len(versions))
			}
		}
		if release, version := helmUse(obj); release != "" && slices.Contains(versions, version) {
			use := census.Helm[version]
			use.Objects++
			use.Releases = excerpt.First(use.Releases, release, maxExamples)
			use.Examples = excerpt.First(use.Examples, cache.MetaObjectToName(obj).String(), maxExamples)
			census.Helm[version] = use
		}
	})
	return census
}

// helmUse returns the Helm release that holds an object, if any, and in which version.
func helmUse(obj *metav1.ObjectMeta) (release, version string) {
	release, entry := ownership.HelmRelease(obj)
	return release, migrate.VersionOf(entry)
}

func (m *Member) eachMetadata(ctx context.Context, live *apiextensionsv1.CustomResourceDefinition, visit func(*metav1.ObjectMeta)) error {
	version, err := plan.ReadVersion(live)
	if err != nil {
		return err
	}
	return m.objectsOf(live).EachMetadata(ctx, version, func(obj *metav1.PartialObjectMetadata) error {
		visit(&obj.ObjectMeta)
		return nil
	})
}
