// Package suggest follows the fields of a CRD through its conversion rules, and drafts
// rules for those that would be lost. It sees only schemas, and is pure.
package suggest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// field is a field of the earlier storage version.
type field struct {
	// path is where the rules so far leave it, or "" if they drop it.
	origin, path fieldpath.Path
	schema       *shape.Schema
	parent       *field
	// computed is set once an expression has replaced it, or what holds it.
	computed bool
	// deeds say what rules do to the field itself.
	deeds []string
}

// Trace is what a CRD's rules do to the fields of an earlier release.
type Trace struct {
	before, after shape.Schema
	fields        []*field
	rules         []v1alpha1.ConversionRule
	// filled has the number of the first rule that writes each field.
	filled map[fieldpath.Path]int
}

// Follow traces the storage version of earlier to that of desired.
func Follow(earlier, desired *manifest.CRD) *Trace {
	t := &Trace{before: storageSchema(earlier), after: storageSchema(desired), filled: map[fieldpath.Path]int{}}
	t.fields = flatten(nil, fieldpath.Root, &t.before)
	for _, rule := range desired.Rules() {
		t.add(rule)
	}
	return t
}

func storageVersion(crd *manifest.CRD) string {
	version, _ := apihelpers.GetCRDStorageVersion(crd.Object()) // A bundle's CRDs all have one.
	return version
}

func storageSchema(crd *manifest.CRD) shape.Schema {
	return shape.Of(&crd.Object().Spec, storageVersion(crd))
}

// flatten lists the fields beneath a schema, each before its own.
func flatten(parent *field, path fieldpath.Path, s *shape.Schema) (all []*field) {
	add := func(path fieldpath.Path, s *shape.Schema) {
		f := &field{origin: path, path: path, schema: s, parent: parent}
		all = append(append(all, f), flatten(f, path, s)...)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if parent != nil || !slices.Contains([]string{"apiVersion", "kind", "metadata"}, name) {
			add(path.Child(name), new(s.Properties[name]))
		}
	}
	if s.Items != nil && s.Items.Schema != nil {
		add(path.Each(), s.Items.Schema)
	} else if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		add(path.Each(), s.AdditionalProperties.Schema)
	}
	return all
}

// wrapped is the one expression whose result is known well enough to follow its fields.
const wrapped = "[self]"

func (t *Trace) add(given v1alpha1.ConversionRule) {
	t.rules = append(t.rules, given)
	parsed, _ := conversion.Parse([]v1alpha1.ConversionRule{given})
	if parsed == nil {
		return // A draft for a field that no rule can name.
	}
	from, to, number := parsed[0].From, parsed[0].To, len(t.rules)
	if _, known := t.filled[to]; !known && to != "" && from != to {
		t.filled[to] = number
	}
	deed := fmt.Sprintf("rule %d moves it to %s", number, to)
	switch to {
	case "":
		deed = fmt.Sprintf("rule %d drops it and saves its value", number)
	case from:
		deed = fmt.Sprintf("rule %d converts its value", number)
	}
	partly := given.When != "" && from != to
	if partly {
		deed += " where its condition holds"
	}
	for _, f := range t.fields {
		if from == "" || f.path == "" || !from.Contains(f.path) {
			continue
		}
		rest := fieldpath.Path(strings.TrimPrefix(string(f.path), string(from)))
		if rest == "" {
			f.deeds = append(f.deeds, deed)
		}
		switch {
		case partly:
		case to == "":
			f.path = ""
		case given.Value == wrapped:
			f.path = to.Each() + rest
		default:
			f.path, f.computed = to+rest, f.computed || given.Value != ""
		}
	}
}

// lost returns the topmost fields that the new storage version would prune.
func (t *Trace) lost() (lost []*field) {
	for _, f := range t.fields {
		covered := len(lost) > 0 && lost[len(lost)-1].path.Contains(f.path)
		if f.path != "" && !f.computed && !covered && shape.At(t.after, f.path) == nil && !t.emptied(f) {
			lost = append(lost, f)
		}
	}
	return lost
}

// parts returns the fields that a field has held, and those of them that it still does.
func (t *Trace) parts(whole *field) (all, left []*field) {
	for _, f := range t.fields {
		if f.parent == whole {
			if all = append(all, f); f.path != "" && whole.path.Contains(f.path) {
				left = append(left, f)
			}
		}
	}
	return all, left
}

// emptied reports whether the rules take all that a field holds. They then remove it too.
func (t *Trace) emptied(f *field) bool {
	all, left := t.parts(f)
	return all != nil && !slices.ContainsFunc(left, func(part *field) bool { return !t.emptied(part) })
}

// Loses reports whether any field is left that the new storage version would prune.
func (t *Trace) Loses() bool { return len(t.lost()) > 0 }

// Fate says what the rules do about a field, or "" if nothing.
func (t *Trace) Fate(path fieldpath.Path) string {
	i := slices.IndexFunc(t.fields, func(f *field) bool { return f.origin == path })
	var deeds, missed []string
	switch {
	case i >= 0 && t.fields[i].deeds != nil:
		deeds = t.fields[i].deeds
	case i >= 0 && shape.At(t.after, path) == nil:
		if slices.ContainsFunc(t.fields, func(f *field) bool { return f.deeds != nil && f.origin.Overlaps(path) }) {
			deeds = []string{"the rules take care of what it holds"}
		}
	case t.filled[path] > 0:
		deeds = []string{fmt.Sprintf("rule %d sets it", t.filled[path])}
	}
	if deeds == nil {
		return ""
	}
	for _, f := range t.lost() {
		if _, left := t.parts(f); path.Contains(f.origin) && f.deeds == nil && left != nil && f.origin == path {
			for _, part := range left {
				missed = append(missed, string(part.origin))
			}
		} else if path.Contains(f.origin) && f.origin != path {
			missed = append(missed, string(f.origin))
		}
	}
	if missed != nil {
		return strings.Join(deeds, ", and ") + ", but not " + excerpt.List(missed, 5)
	}
	return strings.Join(deeds, ", and ")
}
