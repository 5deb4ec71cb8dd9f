package schemadiff

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// implicit holds the fields that every resource has, whether or not its schema
// names them.
var implicit = map[string]schema{
	"apiVersion": {Type: "string"},
	"kind":       {Type: "string"},
	"metadata":   {Type: "object"},
}

func typeName(s *schema) string {
	if s.XIntOrString {
		return "int-or-string"
	}
	return cmp.Or(s.Type, "any")
}

// retyped reports a change of type, beside which other differences say nothing.
func (n *node) retyped() bool {
	before, after := typeName(&n.before), typeName(&n.after)
	if before == after {
		n.before.XIntOrString, n.after.XIntOrString = false, false
		return false
	}
	risk := Invalidates
	if before == "object" || before == "array" || before == "any" || n.before.Nullable {
		risk = Loses
	}
	n.changed(risk|Reshapes, "type changes from %s to %s", before, after)
	return true
}

func (n *node) nullable() {
	switch before, after := take(&n.before.Nullable, &n.after.Nullable); {
	case before && !after:
		n.changed(Loses, "null is no longer allowed")
	case after && !before:
		n.changed(Harmless, "null is now allowed")
	}
}

// topology compares how lists and maps are keyed and merged.
func (n *node) topology() {
	b, a := take(&n.before.XListType, &n.after.XListType)
	beforeKeys, afterKeys := take(&n.before.XListMapKeys, &n.after.XListMapKeys)
	if before, after := ptr.Deref(b, "atomic"), ptr.Deref(a, "atomic"); before != after {
		n.changed(Invalidates|Reshapes, "list type changes from %s to %s", before, after)
	} else if !slices.Equal(beforeKeys, afterKeys) {
		n.changed(Invalidates|Reshapes, "list keys change from %v to %v", beforeKeys, afterKeys)
	}
	b, a = take(&n.before.XMapType, &n.after.XMapType)
	if before, after := ptr.Deref(b, "granular"), ptr.Deref(a, "granular"); before != after {
		risk := Alters
		if after == "atomic" {
			risk = Reshapes
		}
		n.changed(risk, "map type changes from %s to %s", before, after)
	}
}

func (n *node) children() {
	switch before, after := take(&n.before.XPreserveUnknownFields, &n.after.XPreserveUnknownFields); {
	case isSet(before) && !isSet(after):
		n.changed(Loses, "unknown fields are no longer preserved")
	case isSet(after) && !isSet(before):
		n.changed(Harmless, "unknown fields are now preserved")
	}
	before, after := take(&n.before.XEmbeddedResource, &n.after.XEmbeddedResource)
	switch {
	case before && !after:
		n.changed(Loses, "it is no longer an embedded resource")
	case after && !before:
		n.changed(Loses, "it becomes an embedded resource")
	}
	n.properties(before || n.path == fieldpath.Root)
	n.mapValues()
	n.items()
}

func (n *node) properties(resource bool) {
	before, after := take(&n.before.Properties, &n.after.Properties)
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		path := n.path.Child(name)
		b, was := before[name]
		a, is := after[name]
		given, isImplicit := implicit[name]
		switch {
		case resource && isImplicit:
			if !was {
				b = given
			}
			if !is {
				a = given
			}
			child := n.child(path, b, a)
			child.open = true // The server keeps metadata that the schema does not name.
			child.compare()
		case !is:
			n.report(Difference{Path: path, Kind: Removed, Risk: Loses, Summary: "the field is removed"})
		case !was:
			n.added(path, &a)
		default:
			n.child(path, b, a).compare()
		}
	}
}

// added judges a new property. It is harmless only if no object can have it,
// since then nothing inside it applies, and no rule or limit above it sees it.
func (n *node) added(path fieldpath.Path, s *schema) {
	d := Difference{Path: path, Kind: Added, Summary: typeName(s)}
	switch {
	case n.open || n.before.AdditionalProperties != nil:
		d.Risk, d.Summary = Loses|Reshapes, "a field that was free-form now has a schema"
	case s.Default != nil:
		d.Risk, d.Summary, d.Values = Invalidates, "a new field has a default", canonical(*s.Default)
	}
	n.report(d)
}

func (n *node) mapValues() {
	switch before, after := take(&n.before.AdditionalProperties, &n.after.AdditionalProperties); {
	case before != nil && after != nil && before.Schema != nil && after.Schema != nil:
		n.child(n.path.Each(), *before.Schema, *after.Schema).compare()
	case reflect.DeepEqual(before, after):
	case before == nil && !n.open && !n.ruled && (after.Allows || after.Schema != nil):
		n.report(Difference{Path: n.path.Each(), Kind: Added, Summary: "any key is now allowed"})
	case after == nil:
		n.report(Difference{Path: n.path.Each(), Kind: Removed, Risk: Loses, Summary: "additional properties are removed"})
	default:
		n.changed(Loses|Reshapes, "additionalProperties changes")
	}
}

// items leaves tuples, and items that come or go, as unrecognised.
func (n *node) items() {
	if b, a := n.before.Items, n.after.Items; b == nil || a == nil || b.Schema == nil || a.Schema == nil {
		return
	}
	before, after := take(&n.before.Items, &n.after.Items)
	child := n.child(n.path.Each(), *before.Schema, *after.Schema)
	child.open = n.open // A list that preserves unknown fields does so in its items.
	child.compare()
}
