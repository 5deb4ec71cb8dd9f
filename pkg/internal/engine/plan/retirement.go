package plan

import (
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
)

// retirement is how a revision changes the versions of an established CRD.
type retirement struct {
	Input
	want *apiextensionsv1.CustomResourceDefinitionSpec
	// from and to are the live and the desired storage version.
	from, to string
	// stale versions may hold objects, and are not to.
	stale []string
	// lacking versions are live and not desired.
	lacking []string
	// retiring versions are those, and the ones that stop being served.
	retiring []string
	// migrates says that every object is to be rewritten.
	migrates bool
	// lossy versions are the stale ones whose objects can lose a field on being
	// rewritten. Only Decide looks for them, since that compares the schemas.
	lossy []string
}

func newRetirement(in Input) retirement {
	r := retirement{Input: in, want: &in.Desired.Object().Spec}
	r.to = storageVersion(r.want)
	r.from = r.to
	if in.Live == nil || !established(in.Live) {
		return r
	}
	r.from = storageVersion(&in.Live.Spec)
	r.stale = slices.DeleteFunc(slices.Clone(in.Live.Status.StoredVersions), func(v string) bool { return v == r.to })
	// Midway, a version may be unserved only because it is being retired.
	midway := stamp.Read(&in.Live.ObjectMeta).Unfinished == stamp.Migrating
	for _, live := range in.Live.Spec.Versions {
		wanted := findVersion(r.want, live.Name)
		if wanted == nil {
			r.lacking = append(r.lacking, live.Name)
		}
		if wanted == nil || !wanted.Served && !wanted.Storage && (live.Served || midway) {
			r.retiring = append(r.retiring, live.Name)
		}
	}
	switch in.Set.Policy.Migration {
	case v1alpha1.MigrationNever:
	case v1alpha1.MigrationOnRemoval:
		// Moving an object's managedFields stores it anew, and has to be judged as that.
		r.migrates = len(intersect(r.stale, r.retiring)) > 0 || len(r.stale) > 0 && len(in.Facts.Named) > 0
	default:
		r.migrates = len(r.stale) > 0
	}
	return r
}

// keepsWebhook reports whether the revision drops a conversion webhook that the
// stored objects still need. Without it they would be read as if they were in
// the new version already, and lose every field that has moved.
func (r retirement) keepsWebhook() bool { return r.migrates && r.dropsWebhook() }

// dropsWebhook reports whether the revision drops a webhook that knows the new version.
func (r retirement) dropsWebhook() bool {
	return usesWebhook(&r.Live.Spec) && !usesWebhook(r.want) && findVersion(&r.Live.Spec, r.to) != nil
}

func (r retirement) converts() bool { return usesWebhook(r.want) || r.keepsWebhook() }

// bridge returns the desired spec with the lacking versions kept, the given
// storage version, and the given versions served besides the desired ones.
func (r retirement) bridge(storage string, serve ...string) apiextensionsv1.CustomResourceDefinitionSpec {
	spec := *r.want
	spec.Versions = slices.Clone(spec.Versions)
	for _, name := range r.lacking {
		kept := *findVersion(&r.Live.Spec, name)
		kept.Served = false
		spec.Versions = append(spec.Versions, kept)
	}
	for i := range spec.Versions {
		v := &spec.Versions[i]
		v.Storage = v.Name == storage
		v.Served = v.Served || v.Storage || v.Name == r.to || slices.Contains(serve, v.Name)
	}
	// A write through an old version needs the webhook as much as a stored object does.
	if r.keepsWebhook() || len(serve) > 0 && r.dropsWebhook() {
		spec.Conversion = r.Live.Spec.Conversion
	}
	return spec
}

// open returns the retiring versions that clients can still write through.
func (r retirement) open() []string {
	return slices.DeleteFunc(slices.Clone(r.retiring), func(v string) bool { return !apihelpers.HasServedCRDVersion(r.Live, v) })
}

func (r retirement) findLossy() []string {
	if !r.migrates || r.converts() {
		return nil
	}
	comparison := Compare(r.baseline(), r.Desired)
	return slices.DeleteFunc(slices.Clone(r.stale), func(v string) bool { return !comparison.MayLose(v) })
}

// baseline returns the live CRD as the desired one is to be compared with it.
func (r retirement) baseline() *apiextensionsv1.CustomResourceDefinition {
	baseline := *r.Live
	switch {
	case r.keepsWebhook():
		// By the time that the webhook goes, it will have converted every object.
		baseline.Spec = WithStorage(baseline.Spec, r.to)
		baseline.Status.StoredVersions = []string{r.to}
	case r.from == r.to && !r.migrates && !usesWebhook(&baseline.Spec):
		// Objects that an earlier change left in an old version are no harm of
		// this one, unless it changes that version.
		baseline.Status.StoredVersions = slices.DeleteFunc(slices.Clone(baseline.Status.StoredVersions), func(v string) bool {
			live, want := findVersion(&baseline.Spec, v), findVersion(r.want, v)
			return v != r.to && live != nil && want != nil && live.Served == want.Served && equality.Semantic.DeepEqual(live.Schema, want.Schema)
		})
	}
	return &baseline
}

// Baseline returns the live CRD as the desired one is to be compared with it.
func Baseline(in Input) *apiextensionsv1.CustomResourceDefinition {
	return newRetirement(in).baseline()
}

// WithStorage returns spec with another storage version.
func WithStorage(spec apiextensionsv1.CustomResourceDefinitionSpec, storage string) apiextensionsv1.CustomResourceDefinitionSpec {
	spec.Versions = slices.Clone(spec.Versions)
	for i := range spec.Versions {
		spec.Versions[i].Storage = spec.Versions[i].Name == storage
	}
	return spec
}

func intersect(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(v string) bool { return !slices.Contains(b, v) })
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
