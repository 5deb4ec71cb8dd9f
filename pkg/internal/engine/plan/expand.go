package plan

import (
	"fmt"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// reshape returns the form of a stage of a conversion, which stores what the live CRD
// does. change makes the schema of each version that objects can pass through. Under a
// webhook that is the storage version alone, and all else waits.
func (r route) reshape(change func(version string, live shape.Schema) shape.Schema) crdSpec {
	live := lifted(r.Live.Spec)
	spec, inPlay := r.skeleton(r.from, r.open()...), []string{r.from}
	if r.webhookInvolved() {
		spec = WithStorage(live, r.from)
		findVersion(&spec, r.from).Served = true
	} else {
		inPlay = union(ServedVersions(&spec), r.Live.Status.StoredVersions)
	}
	return shape.Map(spec, func(version string, s shape.Schema) shape.Schema {
		switch {
		case !slices.Contains(inPlay, version):
			return s
		case findVersion(&live, version) == nil:
			return change(version, shape.Of(&live, r.from))
		}
		return change(version, shape.Of(&live, version))
	})
}

// expanded returns the spec that holds the old shape and the new in every version.
func (r route) expanded() crdSpec {
	c, live, want := r.conversion, lifted(r.Live.Spec), lifted(r.want)
	return r.reshape(func(version string, s shape.Schema) shape.Schema {
		if !r.webhookInvolved() {
			for _, stored := range without(union(r.Live.Status.StoredVersions, []string{r.from}), version) {
				s = shape.Merge(s, shape.Of(&live, stored), c.touched())
			}
			if version != r.to && findVersion(&want, version) != nil {
				s = shape.Merge(s, shape.Of(&want, version), c.touched())
			}
		}
		s = shape.Merge(s, c.Final, c.touched())
		for _, path := range c.record.Sources {
			s = shape.Admit(s, path) // Somebody may have applied the revision itself meanwhile.
		}
		return s
	})
}

// cutOver returns the live spec without the defaults that would bring old fields back.
func (r route) cutOver() crdSpec {
	return shape.Map(r.Live.Spec, func(version string, s shape.Schema) shape.Schema {
		if version == r.from || !r.webhookInvolved() {
			s, _ = shape.Undefault(s, r.conversion.Final, r.conversion.leaving())
		}
		return s
	})
}

// fenced returns the spec that takes only the new shape, and still shows an object that
// has slipped in with the old one.
func (r route) fenced() crdSpec {
	c := r.conversion
	doomed := shape.Dropped(shape.Of(&r.Live.Spec, r.from), c.Final, r.spare(v1alpha1.RuleDataLoss))
	return r.reshape(func(version string, live shape.Schema) shape.Schema {
		s := c.Final
		if version != r.from && findVersion(&r.want, version) != nil {
			s = shape.Of(&r.want, version)
		}
		return shape.Fence(shape.Widen(shape.Yield(s, live, c.touched()), live, nil), c.Final, doomed, r.rules.Destination)
	})
}

// oldShaped returns the revision's versions that stay in use without a webhook, and
// whose schema is from before its rules. Any write through one would erase what they make.
func (r route) oldShaped() (versions []string) {
	if len(r.rules) == 0 || usesWebhook(&r.want) {
		return nil
	}
	inUse := ServedVersions(&r.want)
	if established(r.Live) {
		inUse = union(inUse, ServedVersions(&r.Live.Spec), r.Live.Status.StoredVersions)
	}
	final := shape.Of(&r.want, r.to)
	for _, version := range without(intersect(versionNames(&r.want), inUse), r.to) {
		own := shape.Of(&r.want, version)
		for _, rule := range r.rules {
			left := rule.From != "" && shape.At(own, rule.From) != nil && shape.At(final, rule.From) == nil
			if left || rule.To != "" && shape.At(final, rule.To) != nil &&
				(shape.At(own, rule.To) == nil || rule.InPlace() && shape.Differ(own, final, []fieldpath.Path{rule.To})) {
				versions = union(versions, []string{version})
			}
		}
	}
	return versions
}

// keeping returns spec with the old-shaped versions as the storage version is, and
// their old fields fenced.
func (r route) keeping(spec crdSpec) crdSpec {
	if len(r.kept) == 0 {
		return spec
	}
	final, reported := shape.Of(&spec, r.to), hasStatus(findVersion(&spec, r.to))
	sources, _ := r.rules.Paths()
	return shape.Map(spec, func(version string, s shape.Schema) shape.Schema {
		if !slices.Contains(r.kept, version) {
			return s
		}
		gone := slices.DeleteFunc(shape.Dropped(s, final, nil), func(path fieldpath.Path) bool {
			return reported && path.InStatus() || !slices.ContainsFunc(sources, path.Overlaps)
		})
		s, _ = shape.Undefault(shape.Widen(final, s, nil), final, gone)
		return shape.Fence(s, final, gone, r.rules.Destination)
	})
}

// KeptFindings says how the CRD differs from its manifest in these versions.
func KeptFindings(desired *manifest.CRD, versions []string) (findings []v1alpha1.Finding) {
	for _, version := range versions {
		findings = append(findings, compat.NewFinding(desired, v1alpha1.RuleConversion, v1alpha1.SeverityWarning, version, "", fmt.Sprintf(
			"%s differs from its manifest: it has the converted fields, which any write through it would erase, and refuses the old ones; move its clients to %s",
			version, StorageVersion(&desired.Object().Spec))))
	}
	return findings
}
