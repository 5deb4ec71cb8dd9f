package conversion

import (
	"maps"
	"slices"
)

// difference is a field in which two forms of an object differ.
type difference struct {
	at Location
	// made is the number of maps around an added field that were added with it.
	made int
}

// diff compares two forms of an object. What was added comes leaf by leaf, so that
// each can be edited by itself. A list is one value unless enter picks it.
func diff(before, after Object, enter func(Location) bool) (all []difference) {
	var compare func(at Location, a, b any)
	compare = func(at Location, a, b any) {
		fieldsA, mapA := a.(Object)
		fieldsB, mapB := b.(Object)
		itemsA, listA := a.([]any)
		itemsB, listB := b.([]any)
		switch {
		case equal(a, b):
		case mapA && mapB:
			keys := slices.AppendSeq(slices.Collect(maps.Keys(fieldsA)), maps.Keys(fieldsB))
			slices.Sort(keys)
			for _, key := range slices.Compact(keys) {
				child := at.then(Step{Key: key})
				was, had := fieldsA[key]
				is, has := fieldsB[key]
				switch {
				case !had:
					for _, leaf := range child.leaves(is) {
						all = append(all, difference{leaf, len(leaf) - len(child)})
					}
				case !has && len(child) == 2 && child[0].Key == "metadata":
					compare(child, was, Object{})
				case !has:
					all = append(all, difference{at: child})
				default:
					compare(child, was, is)
				}
			}
		case listA && listB && len(itemsA) == len(itemsB) && enter(at):
			for i := range itemsA {
				compare(at.then(Step{Index: i, Item: true}), itemsA[i], itemsB[i])
			}
		default:
			all = append(all, difference{at: at})
		}
	}
	compare(nil, before, after)
	return all
}

// tie has locations that one rule has changed together.
type tie []Location

func (t tie) touches(at Location) bool { return slices.ContainsFunc(t, at.overlaps) }

// inside returns the test that picks the lists within which something was tied.
func inside(ties []tie) func(Location) bool {
	return func(list Location) bool {
		return slices.ContainsFunc(ties, func(t tie) bool {
			return slices.ContainsFunc(t, func(at Location) bool { return len(at) > len(list) && list.contains(at) })
		})
	}
}

// gather sorts differences into groups that chains of ties connect.
func gather(differences []difference, ties []tie) (groups [][]difference) {
	nodes := make([]tie, 0, len(differences)+len(ties))
	for _, d := range differences {
		nodes = append(nodes, tie{d.at})
	}
	nodes = append(nodes, ties...)
	taken := make([]bool, len(nodes))
	for first := range differences {
		if taken[first] {
			continue
		}
		taken[first] = true
		members := []int{first}
		for next := 0; next < len(members); next++ {
			for other := first + 1; other < len(nodes); other++ {
				if !taken[other] && slices.ContainsFunc(nodes[other], nodes[members[next]].touches) {
					taken[other], members = true, append(members, other)
				}
			}
		}
		slices.Sort(members)
		var group []difference
		for _, member := range members {
			if member < len(differences) {
				group = append(group, differences[member])
			}
		}
		groups = append(groups, group)
	}
	return groups
}
