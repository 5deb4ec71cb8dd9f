package migrate

import (
	"context"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/objects"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// fallBack rewrites an object that the storage version finds invalid through an
// old version, where that costs it neither a field nor an owner.
func (r *run) fallBack(ctx context.Context, views *views, patch []byte, invalid error) (*metav1.PartialObjectMetadata, error) {
	r.mu.Lock()
	r.outcome.NeedsOld = true
	r.mu.Unlock()

	whole, err := views.through(ctx, r.Storage)
	if err != nil {
		return nil, err
	}
	for _, version := range r.Old {
		if !r.fits[version](whole) {
			continue
		}
		sent, err := views.through(ctx, version)
		if err != nil {
			return nil, err
		}
		answer, err := r.Kind.DryRun(ctx, version, views.name(), patch)
		if objects.CauseOf(err) == objects.Schema || err == nil && !keepsManagers(sent.GetManagedFields(), answer.GetManagedFields()) {
			continue
		}
		if err == nil {
			err = r.blame(sent, stamp.Admission, r.Storage, views.unreturned(sent, answer))
		}
		if err != nil {
			return nil, err
		}
		return r.Kind.Patch(ctx, version, views.name(), patch)
	}
	return nil, invalid
}

// fitsBack returns for each old version a test of whether an object survives a write
// through it. That is a migration backwards, and is judged as one. Few sweeps ever ask.
func fitsBack(live *apiextensionsv1.CustomResourceDefinition, versions []string) map[string]func(*unstructured.Unstructured) bool {
	fits := map[string]func(*unstructured.Unstructured) bool{}
	for _, version := range versions {
		compare := sync.OnceValues(func() (*compat.Comparison, error) {
			back, err := manifest.New(&apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: live.Name}, Spec: plan.WithStorage(live.Spec, version)})
			if err != nil {
				return nil, err
			}
			return compat.Compare(live, back.CRDs()[0]), nil
		})
		fits[version] = func(obj *unstructured.Unstructured) bool {
			comparison, err := compare()
			return err == nil && !slices.ContainsFunc(comparison.Losses(obj), func(f v1alpha1.Finding) bool {
				return f.Severity == v1alpha1.SeverityBlocker || strings.HasPrefix(f.Path, ".status")
			})
		}
	}
	return fits
}
