package suggest

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// likely is the likeness from which a move is drafted. A field reaches it with two
// good signs, or with its own name or description alone if nothing speaks against it.
const likely = 0.43

// likeness weighs the signs that a new field is an old one.
type likeness struct{ name, content, description, place float64 }

func (l likeness) total() float64 {
	return 0.4*l.name + 0.25*l.content + 0.3*l.description + 0.05*l.place
}

func (l likeness) String() string {
	var signs []string
	for _, sign := range []struct {
		what  string
		value float64
	}{{"name", l.name}, {"schema", l.content}, {"description", l.description}} {
		if sign.value == 1 {
			signs = append(signs, "the same "+sign.what)
		} else if sign.value > 0.5 {
			signs = append(signs, "a similar "+sign.what)
		}
	}
	if l.place == 1 {
		signs = append(signs, "the same place")
	}
	if len(signs) < 2 {
		return strings.Join(append(signs, "a type that fits"), " and ")
	}
	return strings.Join(signs[:len(signs)-1], ", ") + " and " + signs[len(signs)-1]
}

// compare takes held for the part of the new field's schema that would hold the old value.
func compare(from fieldpath.Path, old *shape.Schema, to fieldpath.Path, now, held *shape.Schema) likeness {
	a, b := from.Segments(), to.Segments()
	shared := 0
	for shared < min(len(a), len(b))-1 && a[shared] == b[shared] {
		shared++
	}
	names := func(segments []fieldpath.Segment) (all []string) {
		for _, segment := range segments {
			all = append(all, words(segment.Key)...)
		}
		// A unit may come, go or change.
		if last := len(all) - 1; last > 0 && units[all[last]].millis > 0 {
			return all[:last]
		}
		return all
	}
	// A description tends to begin with the field's name, which is weighed already.
	described := func(s *shape.Schema, name string) []string {
		return slices.DeleteFunc(strings.Fields(strings.ToLower(nonWord.ReplaceAllString(s.Description, " "))), func(word string) bool {
			return len(word) < 4 || strings.EqualFold(word, name) || word == "deprecated"
		})
	}
	name := 1.0
	if a[len(a)-1] != b[len(b)-1] {
		name = 0.99 * max(overlap(names(a[len(a)-1:]), names(b[len(b)-1:])), overlap(names(a[shared:]), names(b[shared:])))
	}
	return likeness{
		name:        name,
		content:     sameContent(old, held),
		description: overlap(described(old, a[len(a)-1].Key), described(now, b[len(b)-1].Key)),
		place:       float64(shared+1) / float64(max(len(a), len(b))),
	}
}

// sameContent is a half where neither schema says more than its type.
func sameContent(a, b *shape.Schema) float64 {
	if a.Type == "array" && b.Type == "array" {
		return sameContent(shape.Item(a), shape.Item(b))
	}
	type constraints struct {
		Pattern, Format  string
		Enum, Default    any
		Minimum, Maximum *float64
	}
	of := func(s *shape.Schema) constraints {
		return constraints{s.Pattern, s.Format, s.Enum, s.Default, s.Minimum, s.Maximum}
	}
	switch bare := of(&shape.Schema{}); {
	case a.Type != b.Type:
		return 0.4
	case len(a.Properties)+len(b.Properties) > 0:
		names := func(s *shape.Schema) (all []string) {
			for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
				all = append(all, words(name)...)
			}
			return all
		}
		return overlap(names(a), names(b))
	case !reflect.DeepEqual(of(a), of(b)):
		return 0.25
	case reflect.DeepEqual(of(a), bare):
		return 0.5
	}
	return 1
}

var (
	nonWord  = regexp.MustCompile(`[^\pL\pN]+`)
	boundary = regexp.MustCompile(`(\p{Ll})(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})`)
)

// words splits a name such as wellKnownCACerts.
func words(name string) []string {
	return strings.Fields(strings.ToLower(nonWord.ReplaceAllString(boundary.ReplaceAllString(name, "$1$3 $2$4"), " ")))
}

// overlap is the share of two lists' words that have a partner in the other.
func overlap(a, b []string) float64 {
	if len(a) == 0 || len(b) == 0 {
		return 0
	}
	total, paired, b := len(a)+len(b), 0.0, slices.Clone(b)
	for _, word := range a {
		weight, i := 2.0, slices.Index(b, word)
		if i < 0 {
			weight, i = 1.8, slices.IndexFunc(b, func(other string) bool { return akin(word, other) })
		}
		if i >= 0 {
			paired, b = paired+weight, slices.Delete(b, i, i+1)
		}
	}
	return paired / float64(total)
}

// akin reports whether two words differ by a plural, an abbreviation or a slip of the keys.
func akin(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	if stem := strings.TrimRight(a, "sy"); len(stem) >= 3 && strings.HasPrefix(b, stem) {
		return true
	}
	head, tail := 0, 0
	for head < len(a) && a[head] == b[head] {
		head++
	}
	for head+tail < len(a) && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return len(a) >= 5 && len(b)-head-tail <= 2
}
