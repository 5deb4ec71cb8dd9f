// Package compat tells what replacing one CustomResourceDefinition by another
// would do to the objects in a cluster. It is pure: the caller does the reading.
//
// There are two stages. [Compare] looks at the two CRDs alone, and is sound: a
// difference that it cannot prove harmless leaves a doubt. A [Check] settles the
// doubts for one cluster, by putting its objects through the new schema with the
// API server's own code. [Decide] then applies a policy and waivers.
//
// No finding holds a value or a map key from an object.
package compat

import (
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat/internal/judge"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Comparison is what can be known about a change from the two CRDs alone. It is
// safe for concurrent use.
type Comparison struct {
	desired       *manifest.CRD
	before, after definition
	// findings are those that no object can change.
	findings []v1alpha1.Finding
	doubts   []doubt
	concerns []concern
}

// Compare compares old, which is a live CRD or an earlier release's, with desired.
// It changes neither, and old must not change while the Comparison is in use.
// Validators are built only once an object has to be judged.
func Compare(old *apiextensionsv1.CustomResourceDefinition, desired *manifest.CRD) *Comparison {
	c := &Comparison{desired: desired, before: newDefinition(old), after: newDefinition(desired.Object())}
	c.findings = OlderRelease(&old.ObjectMeta, desired)
	c.compareIdentity()
	c.compareSchemas()
	c.chooseVersions()
	c.compareServing()
	return c
}

// Converting returns the comparison for objects whose content is changed on the way.
// The schemas then prove nothing harmless, and every object has to be judged.
func (c *Comparison) Converting() *Comparison {
	converting := *c
	from, to := c.before.storage, c.after.storage
	converting.doubts = slices.DeleteFunc(slices.Clone(c.doubts), func(d doubt) bool { return d.from == from && d.to == to })
	converting.doubts = append(converting.doubts, doubt{from: from, to: to, validity: true, reshaped: true})
	for i := range converting.doubts {
		converting.doubts[i].through = ""
	}
	converting.chooseVersions()
	return &converting
}

// Findings returns what the CRDs alone show, blockers first. As the objects are
// unknown, all but ImmutableChange are warnings.
func (c *Comparison) Findings() []v1alpha1.Finding {
	findings := slices.Clone(c.findings)
	for _, concern := range c.concerns {
		findings = append(findings, c.uncounted(concern))
	}
	return sorted(findings)
}

// VersionsToRead returns the versions of the old CRD through which objects have to be
// read and given to [Check.Add]. It is empty for a harmless change. A version that
// is not served is named only if no served one shows all of its fields.
func (c *Comparison) VersionsToRead() []string {
	var versions []string
	for _, d := range c.doubts {
		versions = append(versions, d.through)
	}
	for _, n := range c.concerns {
		if n.readsStatus {
			versions = append(versions, n.version)
		}
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}

// NeedsMetadata reports whether the metadata of every object has to be given to
// [Check.AddMetadata].
func (c *Comparison) NeedsMetadata() bool { return len(c.concerns) > 0 }

// NeedsServerVersion reports whether [Check.OnServer] can make a difference.
func (c *Comparison) NeedsServerVersion() bool {
	return slices.ContainsFunc(c.doubts, func(d doubt) bool { return d.validity || d.reshaped })
}

func (c *Comparison) compareIdentity() {
	refuse := func(path, what, before, after string) {
		if before != after {
			c.findings = append(c.findings, NewFinding(c.desired, v1alpha1.RuleImmutableChange, v1alpha1.SeverityBlocker, "", path,
				"the "+what+" changes from "+before+" to "+after+", which no API server allows; keep it, or publish a CRD of another name"))
		}
	}
	before, after := &c.before.crd.Spec, &c.after.crd.Spec
	refuse(".spec.scope", "scope", string(before.Scope), string(after.Scope))
	refuse(".spec.names.kind", "kind", before.Names.Kind, after.Names.Kind)
}

// definition is a CRD with its versions at hand.
type definition struct {
	crd      *apiextensionsv1.CustomResourceDefinition
	versions map[string]*version
	storage  string
}

type version struct {
	*apiextensionsv1.CustomResourceDefinitionVersion
	judge func() (*judge.Version, error)
}

func newDefinition(crd *apiextensionsv1.CustomResourceDefinition) definition {
	d := definition{crd: crd, versions: map[string]*version{}}
	for i := range crd.Spec.Versions {
		v := &crd.Spec.Versions[i]
		d.versions[v.Name] = &version{v, sync.OnceValues(func() (*judge.Version, error) { return judge.New(crd, v) })}
		if v.Storage {
			d.storage = v.Name
		}
	}
	return d
}

func (d definition) serves(name string) bool {
	return d.versions[name] != nil && d.versions[name].Served
}

// stores reports whether objects may be stored in a version.
func (d definition) stores(name string) bool {
	return name == d.storage || slices.Contains(d.crd.Status.StoredVersions, name)
}

func (d definition) hasWebhook() bool {
	conversion := d.crd.Spec.Conversion
	return conversion != nil && conversion.Strategy == apiextensionsv1.WebhookConverter
}

func (d definition) schema(name string) *apiextensionsv1.JSONSchemaProps {
	if v := d.versions[name]; v != nil && v.Schema != nil {
		return v.Schema.OpenAPIV3Schema
	}
	return nil
}

// keepsStatus reports whether the objects of a version can have a status.
func (d definition) keepsStatus(name string) bool {
	root := d.schema(name)
	if root == nil || d.crd.Spec.PreserveUnknownFields {
		return true
	}
	_, named := root.Properties["status"]
	return named || root.AdditionalProperties != nil || ptr.Deref(root.XPreserveUnknownFields, false)
}

func (d definition) subresources(name string) apiextensionsv1.CustomResourceSubresources {
	if v := d.versions[name]; v != nil && v.Subresources != nil {
		return *v.Subresources
	}
	return apiextensionsv1.CustomResourceSubresources{}
}
