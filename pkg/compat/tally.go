package compat

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

const sampleSize = 5

// sample keeps the first few distinct strings in sorted order, so that it depends
// neither on how many were added nor on their order.
type sample struct {
	first []string
	more  bool
}

func (s *sample) add(item string) {
	if i, found := slices.BinarySearch(s.first, item); !found {
		s.first = slices.Insert(s.first, i, item)
	}
	if len(s.first) > sampleSize {
		s.first, s.more = s.first[:sampleSize], true
	}
}

func (s sample) String() string {
	if s.more {
		return strings.Join(s.first, ", ") + ", …"
	}
	return strings.Join(s.first, ", ")
}

// tally counts objects and remembers a few of their names.
type tally struct {
	count    int64
	examples sample
	// backs has the IDs of the findings that count these objects, and tap hears of each
	// further one. Both are for [Check.Trace].
	backs []string
	tap   func(name string)
}

func (t *tally) add(name string) {
	t.count++
	if t.examples.add(name); t.tap != nil {
		t.tap(name)
	}
}

// objects starts a clause with the count, and the form of a verb that agrees.
func (t *tally) objects(singular, plural string) string {
	if t.count == 1 {
		return "1 object " + singular
	}
	return fmt.Sprintf("%d objects %s", t.count, plural)
}

func (t *tally) attach(f v1alpha1.Finding) v1alpha1.Finding {
	f.Objects, f.Examples = t.count, slices.Clone(t.examples.first)
	t.backs = append(t.backs, f.ID)
	return f
}

// sightings is a tally of objects that may each be seen from several versions.
// Telling them apart would take memory for each, so the count is that of the
// version that saw the most: a field shows in every version that has it.
type sightings struct {
	tally
	byVersion map[string]int64
	// through has the served version that each of those was read through.
	through map[string]string
	// tapped is the version whose objects go to the tap.
	tapped string
}

func (s *sightings) add(d doubt, name string) {
	if s.byVersion == nil {
		s.byVersion, s.through = map[string]int64{}, map[string]string{}
	}
	version := d.from
	s.through[version] = d.through
	s.byVersion[version]++
	if s.examples.add(name); s.tap != nil && version == s.tapped {
		s.tap(name)
	}
	s.count = max(s.count, s.byVersion[version], int64(len(s.examples.first)))
}

// attach also names the version that saw the most.
func (s *sightings) attach(f v1alpha1.Finding) v1alpha1.Finding {
	var most int64
	for _, version := range slices.Sorted(maps.Keys(s.byVersion)) {
		if s.byVersion[version] >= most {
			most, f.ExamplesVersion = s.byVersion[version], s.through[version]
		}
	}
	return s.tally.attach(f)
}

func objectName(obj metav1.Object) string {
	if obj.GetNamespace() == "" {
		return obj.GetName()
	}
	return obj.GetNamespace() + "/" + obj.GetName()
}

// them is the pronoun for the objects.
func (t *tally) them() string {
	if t.count == 1 {
		return "it"
	}
	return "them"
}
