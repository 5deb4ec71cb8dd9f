// Package schemadiff lists the differences between two OpenAPI schemas, and says
// what each may do to an object that was stored, valid, under the first.
//
// It is sound. Each rule clears the keywords that it understood from its copy of
// a node, and a difference in whatever is left is taken to risk everything.
package schemadiff

import (
	"fmt"
	"reflect"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

type schema = apiextensionsv1.JSONSchemaProps

// Risk is a set of things that a difference may do.
type Risk uint8

// Harmless is the empty Risk.
const Harmless Risk = 0

const (
	// Alters changes how objects behave, and harms none.
	Alters Risk = 1 << iota
	// Invalidates may make a valid object invalid.
	Invalidates
	// Loses may prune a field, which may in turn make the object invalid.
	Loses
	// Reshapes changes how the field manager reads a value, or shares it out among
	// its owners.
	Reshapes
)

// Kind says what happened to a field.
type Kind uint8

// The kinds of difference.
const (
	Changed Kind = iota
	Added
	Removed
	// Reworded is a change of documentation.
	Reworded
)

// Difference is one way in which a field differs.
type Difference struct {
	Path fieldpath.Path
	Kind Kind
	Risk Risk
	// Summary describes the difference without any value that an object may hold.
	Summary string
	// Values spells out the enum values, defaults, patterns or rules concerned.
	Values string
}

// Compare returns the differences between two root schemas, in a stable order.
// A nil schema accepts and keeps everything.
func Compare(before, after *schema) []Difference {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	anything := &schema{Type: "object", XPreserveUnknownFields: new(true)}
	if before == nil {
		before = anything
	}
	if after == nil {
		after = anything
	}
	var found []Difference
	node{before: *before, after: *after, path: fieldpath.Root, found: &found}.compare()
	return found
}

// Risks returns all that the differences may do.
func Risks(differences []Difference) Risk {
	var all Risk
	for _, d := range differences {
		all |= d.Risk
	}
	return all
}

// node is one field in both schemas. It holds shallow copies: rules may clear
// keywords, but not write through them.
type node struct {
	before, after schema
	path          fieldpath.Path
	// open is set where objects may hold fields that the old schema does not name.
	open bool
	// ruled is set at and beneath CEL rules, which see values through their types.
	ruled bool
	// inBranch is set inside a combinator, where every node is open.
	inBranch bool
	found    *[]Difference
}

func (n node) compare() {
	n.open = n.open || n.inBranch || isSet(n.before.XPreserveUnknownFields)
	n.ruled = n.ruled || len(n.after.XValidations) > 0
	if n.retyped() {
		return
	}
	n.documentation()
	n.required()
	n.enum()
	n.bounds()
	n.pattern()
	n.format()
	n.nullable()
	n.defaults()
	n.topology()
	n.rules()
	n.combinators()
	n.children()
	if !reflect.DeepEqual(&n.before, &n.after) {
		n.changed(Loses, "the schema changes in a way that is not recognised")
	}
}

// child returns the node for a field beneath n.
func (n *node) child(path fieldpath.Path, before, after schema) node {
	return node{before: before, after: after, path: path, ruled: n.ruled, inBranch: n.inBranch, found: n.found}
}

func (n *node) report(d Difference) {
	if d.Path == "" {
		d.Path = n.path
	}
	*n.found = append(*n.found, d)
}

func (n *node) changed(risk Risk, format string, args ...any) {
	n.report(Difference{Risk: risk, Summary: fmt.Sprintf(format, args...)})
}

// take returns a keyword's two values and clears it, as understood.
func take[T any](before, after *T) (T, T) {
	var zero T
	b, a := *before, *after
	*before, *after = zero, zero
	return b, a
}

func isSet(flag *bool) bool { return flag != nil && *flag }

// riskIf is Invalidates if a constraint became tighter.
func riskIf(tighter bool) Risk {
	if tighter {
		return Invalidates
	}
	return Harmless
}

func (n *node) documentation() {
	docs := func(s *schema) schema {
		d := schema{Description: s.Description, Title: s.Title, Example: s.Example, ExternalDocs: s.ExternalDocs}
		s.Description, s.Title, s.Example, s.ExternalDocs = "", "", nil, nil
		return d
	}
	b, a := docs(&n.before), docs(&n.after)
	if b.Description != a.Description || b.Title != a.Title || !sameJSON(b.Example, a.Example) ||
		!reflect.DeepEqual(b.ExternalDocs, a.ExternalDocs) {
		n.report(Difference{Kind: Reworded, Summary: "description changes"})
	}
}
