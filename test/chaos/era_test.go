package chaos

import (
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// A shape is the name of the field that holds a widget's paint. A conversion moves
// the paint from colour to tint, and its rollback moves it back.
type shape string

const (
	colour shape = "colour"
	tint   shape = "tint"
)

func (s shape) other() shape {
	if s == colour {
		return tint
	}
	return colour
}

// shapesOf returns those that a version has, and whether it has begun to refuse one.
func shapesOf(version apiextensionsv1.CustomResourceDefinitionVersion) (shapes []shape, fenced bool) {
	for _, s := range []shape{colour, tint} {
		if field, known := version.Schema.OpenAPIV3Schema.Properties["spec"].Properties[string(s)]; known {
			shapes, fenced = append(shapes, s), fenced || len(field.XValidations) > 0
		}
	}
	return shapes, fenced
}

// An era is a time in which a member's CRD has one shape, or in which it has both.
type era struct {
	number int
	both   bool
	// old is the shape that the CRD had alone when it last had only one.
	old shape
	// turns is how often the commits had changed shape when the era began. Once they
	// have done so again, the era is reversed, and neither field is the new one.
	turns    int
	reversed bool
}

// A heading is the shape of the newest commit, and how often that has changed.
type heading struct {
	shape shape
	turns int
}

func (e era) next(crd *apiextensionsv1.CustomResourceDefinition, to heading) era {
	var shapes []shape
	for _, version := range crd.Spec.Versions {
		own, _ := shapesOf(version)
		shapes = append(shapes, own...)
	}
	both := slices.Contains(shapes, colour) && slices.Contains(shapes, tint)
	switch {
	case both && !e.both:
		e = era{number: e.number + 1, both: true, old: e.old, turns: to.turns}
	case !both && (e.both || e.old != shapes[0]):
		e = era{number: e.number + 1, old: shapes[0]}
	}
	e.reversed = e.both && (e.reversed || e.turns != to.turns || e.old == to.shape)
	return e
}

// A coat is one write of a widget's paint. No two have the same value.
type coat struct {
	value string
	shape shape
	era   era
}

// A finish has the coats of which one has to be on a widget. It is the oracle's model
// of a conversion, and has several only where the outcome of a write is not known, or
// where the design leaves it open.
type finish []coat

// with returns the finish after a write that has landed.
func (f finish) with(c coat) (next finish) {
	replaces := false
	for _, last := range f {
		contested := c.era.both && last.era.number == c.era.number && last.shape != c.shape
		// An edit of the new field wins over later edits of the old one.
		if contested && (c.era.reversed || c.shape == c.era.old) {
			next = append(next, last)
		}
		replaces = replaces || !contested || c.era.reversed || c.shape != c.era.old
	}
	if replaces {
		next = append(next, c)
	}
	return next
}

// perhapsWith returns the finish after a write that got no answer.
func (f finish) perhapsWith(c coat) finish {
	if slices.Contains(f.with(c), c) {
		return append(slices.Clone(f), c)
	}
	return f
}

func (f finish) values() (values []string) {
	for _, c := range f {
		values = append(values, c.value)
	}
	return values
}

func TestWhichWriteHasToSurvive(t *testing.T) {
	var (
		before   = era{number: 1, old: colour}
		hold     = era{number: 2, old: colour, both: true}
		reversed = era{number: 2, old: colour, both: true, reversed: true}
		back     = era{number: 4, old: tint, both: true}
		start    = finish{{"first", colour, before}}
		edited   = start.with(coat{"new", tint, hold})
	)
	for name, test := range map[string]struct {
		have finish
		want []string
	}{
		"an edit of the old field":              {start.with(coat{"old", colour, hold}), []string{"old"}},
		"the new field after the old":           {start.with(coat{"old", colour, hold}).with(coat{"new", tint, hold}), []string{"new"}},
		"the old field after the new":           {edited.with(coat{"old", colour, hold}), []string{"new"}},
		"the new field twice":                   {edited.with(coat{"newer", tint, hold}), []string{"newer"}},
		"the old field on the way back":         {edited.with(coat{"old", colour, back}).with(coat{"newer", tint, back}), []string{"old"}},
		"both fields in an overtaken Hold":      {edited.with(coat{"old", colour, reversed}), []string{"new", "old"}},
		"no answer":                             {start.perhapsWith(coat{"new", tint, hold}), []string{"first", "new"}},
		"no answer, and then the old field":     {start.perhapsWith(coat{"new", tint, hold}).with(coat{"old", colour, hold}), []string{"new", "old"}},
		"no answer to a write that cannot win":  {edited.perhapsWith(coat{"old", colour, hold}), []string{"new"}},
		"no answer, and then an answered write": {start.perhapsWith(coat{"old", colour, hold}).with(coat{"new", tint, hold}), []string{"new"}},
	} {
		if have := test.have.values(); !slices.Equal(have, test.want) {
			t.Errorf("%s: want %v, have %v", name, test.want, have)
		}
	}
}
