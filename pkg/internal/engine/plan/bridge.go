package plan

import (
	"maps"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// bridge returns a spec that has all of the revision and loses nothing of the live
// CRD. It stores in one version, and serves the given ones besides the desired.
//
// The fields that the revision drops are lent to its versions, so no write prunes
// them, and fenced, so no client starts to use them. Once requests in flight have
// landed, a check of the objects is therefore final.
func (r route) bridge(storage string, serve ...string) crdSpec {
	live, final := lifted(r.Live.Spec), shape.Of(&r.want, r.to)
	return shape.Map(r.skeleton(storage, serve...), func(version string, s shape.Schema) shape.Schema {
		if slices.Contains(r.lacking, version) {
			s = shape.Of(&live, version)
		}
		own := s
		if len(r.defaults[version]) > 0 {
			s, _ = shape.KeepDefaults(s, shape.Of(&live, version), r.spare(v1alpha1.RuleUnverified, version))
		}
		for _, donor := range r.donors(version) {
			s = shape.Widen(s, r.offered(&live, donor, version), r.spare(v1alpha1.RuleDataLoss, version, r.to))
		}
		if !r.converts() {
			if slices.Contains(r.retiring, version) {
				s = shape.Widen(s, final, nil) // An old client's write keeps the new fields.
			}
			s = shape.Fence(s, final, r.doomed[r.to], r.rules.Destination)
		}
		return shape.Fence(s, own, r.doomed[version], r.rules.Destination)
	})
}

// skeleton is a bridge whose versions have only their own fields.
func (r route) skeleton(storage string, serve ...string) crdSpec {
	spec := r.want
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

// donors returns the live versions whose fields a version has to hold for now. A
// webhook may rename fields, so under one a version keeps only its own.
func (r route) donors(version string) []string {
	var donors []string
	if slices.Contains(union(ServedVersions(&r.Live.Spec), r.Live.Status.StoredVersions), version) || version == r.to && findVersion(&r.Live.Spec, version) != nil {
		donors = []string{version}
	}
	if r.converts() || version != r.to && !slices.Contains(r.retiring, version) {
		return donors
	}
	sources := []string{r.from}
	if r.rewrites {
		sources = union(sources, r.stale, r.lacking)
	}
	return append(donors, without(sources, version)...)
}

// offered returns what a donor can bring into a version. Until its objects are
// rewritten, that includes the fields which the revision adds to the donor.
func (r route) offered(live *crdSpec, donor, version string) shape.Schema {
	if donor == version || !r.rewrites || findVersion(&r.want, donor) == nil {
		return shape.Of(live, donor)
	}
	return shape.Widen(shape.Of(live, donor), shape.Of(&r.want, donor), nil)
}

func (r route) doomedFields() map[string][]fieldpath.Path {
	doomed := map[string][]fieldpath.Path{}
	for _, version := range versionNames(&r.want) {
		if slices.Contains(r.retiring, version) {
			continue // Nothing is written through it in the end, nor stored in it.
		}
		for _, donor := range r.donors(version) {
			if dropped := shape.Dropped(r.offered(&r.Live.Spec, donor, version), shape.Of(&r.want, version), r.spare(v1alpha1.RuleDataLoss, version, r.to)); len(dropped) > 0 {
				doomed[version] = union(doomed[version], dropped)
			}
		}
	}
	return doomed
}

// changingDefaults finds the defaults that stored objects may show without holding them.
func (r route) changingDefaults() map[string][]fieldpath.Path {
	changing := map[string][]fieldpath.Path{}
	for _, version := range intersect(r.Live.Status.StoredVersions, versionNames(&r.want)) {
		if _, kept := shape.KeepDefaults(shape.Of(&r.want, version), shape.Of(&r.Live.Spec, version), r.spare(v1alpha1.RuleUnverified, version)); len(kept) > 0 {
			changing[version] = kept
		}
	}
	return changing
}

// fence lets the doomed fields go only once none can be set any more.
func (r route) fence() *stop {
	if len(r.doomed) == 0 {
		return nil
	}
	spec := r.bridge(r.to)
	if r.bridged() && r.Timing.Settling <= 0 && len(without(fences(spec), fences(r.Live.Spec)...)) == 0 {
		return nil
	}
	return &stop{stage: Bridge, spec: spec, work: r.settled(nil), cause: Fencing, subject: fields(allPaths(r.doomed))}
}

func lifted(spec crdSpec) crdSpec {
	return shape.Map(spec, func(_ string, s shape.Schema) shape.Schema {
		s, _ = shape.Lift(s)
		return s
	})
}

// fences returns the fields that any version of a spec refuses on crdfleet's behalf.
func fences(spec crdSpec) []fieldpath.Path {
	var all []fieldpath.Path
	for _, version := range versionNames(&spec) {
		_, paths := shape.Lift(shape.Of(&spec, version))
		all = union(all, paths)
	}
	return all
}

func allPaths(byVersion map[string][]fieldpath.Path) []fieldpath.Path {
	return union(slices.Collect(maps.Values(byVersion))...)
}

// keepsWebhook reports whether the revision drops a conversion webhook that the
// stored objects still need. Without it they would be read as if they were in
// the new version already, and lose every field that has moved.
func (r route) keepsWebhook() bool { return r.rewrites && r.dropsWebhook() }

// dropsWebhook reports whether the revision drops a webhook that knows the new version.
func (r route) dropsWebhook() bool {
	return usesWebhook(&r.Live.Spec) && !usesWebhook(&r.want) && findVersion(&r.Live.Spec, r.to) != nil
}

func (r route) converts() bool { return usesWebhook(&r.want) || r.keepsWebhook() }
