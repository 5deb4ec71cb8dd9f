package yamledit

import (
	"cmp"
	"maps"
	"math"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
)

// slot is a value to write, and the old text that it may be written with.
type slot struct {
	at   Path
	want any
	// place is the old child that it stands in place of. If gone is set, nothing does.
	place *child
	gone  bool
	// was is the old child that it comes from.
	was *child
	// spare are old children that it, or some part of it, may turn out to be.
	spare []*child
}

func (s slot) step() Step { return s.at[len(s.at)-1] }

// untouched reports whether the old text can stay where it is, as it is.
func (s slot) untouched() bool {
	return s.was != nil && s.was == s.place && (s.was.merge || (s.was.step.Item || s.was.step == s.step()) && reflect.DeepEqual(s.was.value, s.want))
}

// fits reports whether a value is a collection of the node's kind.
func (n *node) fits(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return n.Kind == yaml.MappingNode && (len(value) > 0 || n.isFlow())
	case []any:
		return n.Kind == yaml.SequenceNode && (len(value) > 0 || n.isFlow())
	}
	return false
}

// arrange lays the parts of a map or a list over the old children, in the order in
// which they are to be written.
func (e *editor) arrange(old *node, whole slot) (slots []slot) {
	if old == nil {
		old = &node{}
	}
	if list, isList := whole.want.([]any); isList {
		slots = e.arrangeItems(old, list, whole.at)
	} else {
		slots = e.arrangeEntries(old, whole.want.(map[string]any), whole.at)
	}
	for i := range slots {
		s := &slots[i]
		if s.gone || s.untouched() {
			continue
		}
		s.spare = slices.Concat(e.arriving[s.at.id()], whole.spare)
		if arriving := e.arriving[s.at.id()]; s.was == nil && arriving != nil {
			s.was = arriving[0]
		} else if s.was == nil {
			s.was = e.likeliest(s.spare, s.want)
		}
		if s.was != nil {
			e.reused[s.was] = true
		}
	}
	return slots
}

func (e *editor) arrangeEntries(old *node, want map[string]any, at Path) (slots []slot) {
	added := maps.Clone(want)
	held, _ := old.value.(map[string]any)
	maps.DeleteFunc(added, func(key string, value any) bool {
		inherited, has := held[key]
		return has && old.find(Path{{Key: key}}) == nil && reflect.DeepEqual(inherited, value)
	})
	for _, c := range old.children {
		value, stays := want[c.step.Key]
		if stays = c.merge || stays && !e.leaving[c]; stays {
			slots = append(slots, slot{at: at.then(c.step), want: value, place: c, was: c})
			delete(added, c.step.Key)
		} else {
			slots = append(slots, slot{place: c, gone: true})
		}
	}
	origin := func(key string) *child {
		id := at.then(Step{Key: key}).id()
		return cmp.Or(cmp.Or(e.arriving[id]...), e.beneath[id], &child{from: math.MaxInt})
	}
	for _, key := range slices.SortedFunc(maps.Keys(added), func(a, b string) int {
		return cmp.Or(cmp.Compare(origin(a).from, origin(b).from), cmp.Compare(a, b))
	}) {
		s, from := slot{at: at.then(Step{Key: key}), want: want[key]}, origin(key)
		// What comes out of an entry that goes takes that entry's place.
		i := slices.IndexFunc(slots, func(s slot) bool { return s.gone && s.place.from <= from.from && from.from < s.place.end })
		if i < 0 {
			slots = append(slots, s)
			continue
		}
		if s.place = slots[i].place; !e.leaving[s.place] && s.place.fits(s.want) && e.arriving[s.at.id()] == nil {
			s.was = s.place
		}
		slots[i] = s
	}
	return slots
}

// arrangeItems pairs the items that are equal, and the rest in order if as many are left of each.
func (e *editor) arrangeItems(old *node, want []any, at Path) []slot {
	free, paired := map[string][]*child{}, map[*child]bool{}
	for _, c := range old.children {
		if _, leaves := e.leaving[c]; !leaves {
			key := encodeJSON(c.value)
			free[key] = append(free[key], c)
		}
	}
	slots := make([]slot, len(want))
	var open []*slot
	for i, item := range want {
		slots[i] = slot{at: at.then(Step{Index: i, Item: true}), want: item}
		if key := encodeJSON(item); len(free[key]) > 0 {
			c := free[key][0]
			slots[i].place, slots[i].was, paired[c], free[key] = c, c, true, free[key][1:]
		} else {
			open = append(open, &slots[i])
		}
	}
	left := slices.DeleteFunc(slices.Clone(old.children), func(c *child) bool {
		_, leaves := e.leaving[c]
		return leaves || paired[c]
	})
	if len(left) == len(open) {
		for i, c := range left {
			open[i].place, open[i].was, paired[c] = c, c, true
		}
	}
	for _, c := range old.children {
		if !paired[c] {
			i := slices.IndexFunc(slots, func(s slot) bool { return s.place != nil && s.place.from > c.from })
			if i < 0 {
				i = len(slots)
			}
			slots = slices.Insert(slots, i, slot{place: c, gone: true})
		}
	}
	return slots
}

// likeliest returns the spare child, or the part of one, that has this value. Failing
// that, it returns one of the same kind, or nil.
func (e *editor) likeliest(spare []*child, want any) *child {
	unused := slices.DeleteFunc(slices.Clone(spare), func(c *child) bool { return e.reused[c] })
	for queue := slices.Clone(unused); len(queue) > 0; queue = queue[1:] {
		if c := queue[0]; !e.reused[c] {
			if reflect.DeepEqual(c.value, want) {
				return c
			}
			queue = append(queue, c.children...)
		}
	}
	if i := slices.IndexFunc(unused, func(c *child) bool { return c.fits(want) }); i >= 0 {
		return unused[i]
	}
	return nil
}

// reshaped hands the old child of a slot on to the parts of a value that is of
// another kind. If the value is one of its parts instead, it returns that part.
func (e *editor) reshaped(s slot) (_ slot, part *child) {
	if s.was == nil {
		return s, nil
	}
	if part = e.likeliest(s.was.children, s.want); part != nil && (s.was.Kind == yaml.SequenceNode || reflect.DeepEqual(part.value, s.want)) {
		e.reused[part] = true
		return s, part
	}
	e.reused[s.was], s.spare = false, append([]*child{s.was}, s.spare...)
	return s, nil
}
