package compat

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat/internal/schemadiff"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// doubt is a passage from an old version to a new one that may harm objects.
type doubt struct {
	from, to string
	// through is the old version to read: from, or one that shows all of its fields.
	through string
	// validity is set if objects may become invalid, besides losing fields.
	validity bool
	// reshaped is set if the field manager may read them, or share them out, differently.
	reshaped bool
	// beside is set if objects do not move to the new version, but can be written
	// through it. What the storage version drops anyway is no harm of that.
	beside bool
}

// place is what a finding is about.
type place struct {
	version string
	path    fieldpath.Path
}

// changes collects what happens to the schema at each place.
type changes map[place][]string

func (all changes) add(version string, d schemadiff.Difference) {
	if at := (place{version, d.Path}); !slices.Contains(all[at], d.Summary) {
		all[at] = append(all[at], d.Summary)
	}
}

// compareSchemas follows each version to its new self, and each stored version to
// the new storage version and to every version that opens a new way to its objects.
func (c *Comparison) compareSchemas() {
	changes := changes{}
	follow := func(from, to string, warn, validate bool) {
		differences := c.differences(from, to)
		for _, difference := range differences {
			if warn && difference.Risk != schemadiff.Harmless {
				changes.add(to, difference)
			}
		}
		risks := schemadiff.Risks(differences)
		d := doubt{
			from: from, to: to,
			validity: validate && risks&(schemadiff.Loses|schemadiff.Invalidates) != 0,
			reshaped: validate && risks&schemadiff.Reshapes != 0,
		}
		if risks&schemadiff.Loses != 0 || d.validity || d.reshaped {
			c.doubts = append(c.doubts, d)
		}
	}

	storage := c.after.storage
	for _, v := range c.before.crd.Spec.Versions {
		stored := c.before.stores(v.Name)
		inUse := stored || v.Served && (c.after.serves(v.Name) || v.Name == storage)
		if inUse && c.after.versions[v.Name] != nil {
			follow(v.Name, v.Name, true, v.Served && c.after.serves(v.Name))
		}
		if stored && v.Name != storage && !c.after.hasWebhook() {
			// Once the storage version has moved, objects that were written in the new
			// one show through the old one too, pruned, and would seem to be invalid.
			moves := v.Name == c.before.storage
			follow(v.Name, storage, moves, moves && c.after.serves(storage))
		}
	}
	// If no version that clients know stays, and the storage version is hidden, they
	// can reach their objects only through a new one, and each write prunes by that.
	if next := c.after.newest(); next != "" && !c.after.serves(storage) && !c.after.hasWebhook() &&
		!slices.ContainsFunc(c.after.crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
			return v.Served && c.before.serves(v.Name)
		}) {
		follow(c.before.storage, next, true, true)
	}
	for _, v := range c.after.crd.Spec.Versions {
		if v.Served && v.Name != storage && !c.after.hasWebhook() && (!c.before.serves(v.Name) || c.before.hasWebhook()) {
			c.followBeside(v.Name, changes)
		}
	}

	for at, summaries := range changes {
		c.findings = append(c.findings, NewFinding(c.desired, v1alpha1.RuleSchemaChange, v1alpha1.SeverityWarning, at.version, string(at.path),
			fmt.Sprintf("%s in %s: %s; make sure that its clients are ready", subject(at.path), at.version, strings.Join(summaries, ", and "))))
	}
	if c.before.hasWebhook() && !c.after.hasWebhook() && len(c.after.versions) > 1 {
		c.findings = append(c.findings, NewFinding(c.desired, v1alpha1.RuleSchemaChange, v1alpha1.SeverityWarning, "", "",
			"the conversion webhook is removed, so objects pass between versions unconverted; make sure that the versions agree"))
	}
}

// followBeside follows the stored versions to one that is newly served unconverted.
// Any write through it, even of a label, prunes the object by its schema.
func (c *Comparison) followBeside(to string, changes changes) {
	const harm = schemadiff.Loses | schemadiff.Reshapes
	beyondStorage := schemadiff.Compare(c.after.schema(c.after.storage), c.after.schema(to))
	if schemadiff.Risks(beyondStorage)&harm == 0 {
		return
	}
	for _, v := range c.before.crd.Spec.Versions {
		followed := slices.ContainsFunc(c.doubts, func(d doubt) bool { return d.from == v.Name && d.to == to })
		if !c.before.stores(v.Name) || v.Name == to || followed {
			continue
		}
		risks := schemadiff.Risks(c.differences(v.Name, to))
		if risks&harm == 0 {
			continue
		}
		c.doubts = append(c.doubts, doubt{from: v.Name, to: to, beside: true, reshaped: risks&schemadiff.Reshapes != 0})
		for _, difference := range beyondStorage {
			if difference.Risk&harm != 0 {
				changes.add(to, difference)
			}
		}
	}
}

// differences compares two versions' schemas, and whatever else in the CRDs bears
// on what is kept and what is valid.
func (c *Comparison) differences(from, to string) []schemadiff.Difference {
	differences := schemadiff.Compare(c.before.schema(from), c.after.schema(to))
	add := func(path fieldpath.Path, risk schemadiff.Risk, summary string) {
		differences = append(differences, schemadiff.Difference{Path: path, Risk: risk, Summary: summary})
	}
	if c.before.crd.Spec.PreserveUnknownFields && !c.after.crd.Spec.PreserveUnknownFields {
		add(fieldpath.Root, schemadiff.Loses, "spec.preserveUnknownFields is turned off")
	}
	before, after := c.before.subresources(from), c.after.subresources(to)
	if after.Scale != nil && !reflect.DeepEqual(before.Scale, after.Scale) {
		add(fieldpath.Path(after.Scale.SpecReplicasPath), schemadiff.Invalidates, "the scale subresource reads new fields")
	}
	if root := c.after.schema(to); root != nil && before.Status == nil && after.Status != nil &&
		(slices.Contains(root.Required, "status") || len(root.XValidations) > 0) {
		add(fieldpath.Root, schemadiff.Invalidates, "its constraints no longer see the status on create")
	}
	return differences
}

// chooseVersions picks the version to read for each doubt. Without a webhook, one
// that keeps all of another's fields can stand in for it, which saves a walk over
// the objects, and reaches those of a version that is not served.
func (c *Comparison) chooseVersions() {
	var served, chosen []string
	for _, v := range c.before.crd.Spec.Versions {
		if v.Served {
			served = append(served, v.Name)
		}
	}
	choose := func(d *doubt, candidates []string) {
		i := slices.IndexFunc(candidates, func(name string) bool {
			return name == d.from || !c.before.hasWebhook() &&
				schemadiff.Risks(schemadiff.Compare(c.before.schema(d.from), c.before.schema(name)))&schemadiff.Loses == 0
		})
		d.through = d.from
		if i >= 0 {
			d.through = candidates[i]
		}
		if c.before.serves(d.through) && !slices.Contains(chosen, d.through) {
			chosen = append(chosen, d.through)
		}
	}
	// The storage version goes first: it is the one most likely to show everything.
	for i := range c.doubts {
		if d := &c.doubts[i]; d.from == c.before.storage && c.before.serves(d.from) {
			choose(d, nil)
		}
	}
	for i := range c.doubts {
		if d := &c.doubts[i]; c.before.serves(d.from) {
			choose(d, chosen)
		}
	}
	for i := range c.doubts {
		if d := &c.doubts[i]; d.through == "" {
			choose(d, slices.Concat(chosen, served))
		}
	}
}

// subject names a path in a sentence.
func subject(path fieldpath.Path) string {
	if path == fieldpath.Root {
		return "the object's root"
	}
	return string(path)
}
