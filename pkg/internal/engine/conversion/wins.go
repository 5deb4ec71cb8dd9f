package conversion

import (
	"bytes"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// winner is a value that somebody else has put into a new field. It stands, whatever
// the rules make of the old one.
type winner struct {
	at      Location
	value   any
	address address
	// known says that the annotation has it, and overrides that a rule has another value for it.
	known, overrides bool
}

// Notes has the wins that were seen in an object and could not be written down, as it
// had changed again. That very change may have dropped them. The zero value has none.
type Notes struct {
	// Last says that the object is at its goal once the server has taken the write as it is.
	Last bool

	taken bool
	wins  []win
	trace trace
}

func (p *passage) won(at Location) bool {
	return slices.ContainsFunc(p.wins, func(w winner) bool { return w.at.overlaps(at) })
}

func (p *passage) win(at Location, value any, known bool) {
	if p.final.holds(at) && !p.won(at) {
		p.wins = append(p.wins, winner{at: at, value: value, known: known})
	}
}

// recallWins puts back what a client with the old types has dropped.
func (p *passage) recallWins(notes Notes, all []sighting) {
	for _, w := range notes.wins {
		at, _ := w.Path.resolve(p.now)
		if at == nil {
			continue
		}
		value, set := at.get(p.now)
		if !set || !equal(value, decode(w.Value)) && p.refilled(all, at, value) {
			if value = decode(w.Value); p.undeclared(at, notes.trace) || !at.set(p.old, value) {
				continue
			}
		}
		p.win(at, value, true)
	}
}

// findWins looks through the new fields for what the annotation does not account for.
func (p *passage) findWins() {
	for _, field := range p.leavesOf(p.Fresh) {
		if value, _ := field.at.get(p.old); p.isStray(field.at, value) {
			change{Made: field.made}.revert(p.old, field.at)
		} else if p.chosen(field.at) && (p.Save || p.goal != Close) {
			p.win(field.at, value, false)
		}
	}
}

// leavesOf returns what old holds in these fields, as if all of it had been added.
func (p *passage) leavesOf(paths []fieldpath.Path) (all []difference) {
	for _, path := range paths {
		for _, root := range find(p.old, path.Segments()) {
			content, _ := root.get(p.old)
			for _, at := range root.leaves(content) {
				all = append(all, difference{at, len(at) - len(root)})
			}
		}
	}
	return all
}

// chosen reports whether old holds a value there that somebody has set.
func (p *passage) chosen(at Location) bool {
	value, set := at.get(p.old)
	return set && !hollow(value) && !p.writers.defaulted(at, value)
}

// contest finds the wins in fields that the conversion writes too. One that agrees
// with it is a copy like any other.
func (p *passage) contest(written tie) {
	// An item has to be found again when its wins have been dropped.
	bare := p.old
	if len(p.wins) > 0 {
		bare = runtime.DeepCopyJSON(p.old)
		for _, w := range p.wins {
			w.at.remove(bare)
		}
	}
	var wins []winner
	for _, w := range p.wins {
		w.address = addressOf(w.at, bare, p.converted, p.live.Schema)
		if written.touches(w.at) {
			computed, set := w.at.get(p.converted)
			w.overrides = !set || !equal(computed, w.value)
			for _, obj := range []Object{p.old, p.undone} {
				w.at.remove(obj)
				for at := w.at.parent(); p.fresh(at); at = at.parent() {
					removeEmpty(obj, at, 1)
				}
			}
			if !w.overrides {
				continue
			}
		}
		wins = append(wins, w)
	}
	p.wins = wins
}

// overlay puts the wins into a form of the object.
func (p *passage) overlay(obj Object) Object {
	for _, w := range p.wins {
		if at, _ := w.address.resolve(obj); at != nil && w.overrides {
			at.set(obj, w.value)
		}
	}
	return obj
}

// recordedWins returns those that the annotation is to keep at a goal. One in a field that the
// old types have is in no danger.
func (p *passage) recordedWins(goal Goal) (wins []win) {
	for _, w := range p.wins {
		if p.fresh(w.at) && (goal == Copy || goal == Cut && (w.known || w.overrides)) {
			wins = append(wins, win{w.address, encode(w.value)})
		}
	}
	// What others have put into the fields of an overtaken revision is an old value by now,
	// and is dropped by the same clients.
	for _, field := range p.leavesOf(p.Former) {
		if goal == Copy && !tie(p.cut).touches(field.at) && p.chosen(field.at) {
			value, _ := field.at.get(p.old)
			wins = append(wins, win{addressOf(field.at, p.old, p.converted, p.live.Schema), encode(value)})
		}
	}
	slices.SortFunc(wins, func(a, b win) int { return bytes.Compare(encode(a.Path), encode(b.Path)) })
	return wins
}
