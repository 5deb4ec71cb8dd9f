package conversion

import (
	"bytes"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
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
	for _, path := range p.Fresh {
		for _, root := range find(p.old, path.Segments()) {
			content, _ := root.get(p.old)
			for _, at := range root.leaves(content) {
				if value, _ := at.get(p.old); p.isStray(at, value) {
					change{Made: len(at) - len(root)}.revert(p.old, at)
				} else if !hollow(value) && !p.writers.defaulted(at, value) && (p.Save || p.goal != Close) {
					p.win(at, value, false)
				}
			}
		}
	}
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
	slices.SortFunc(wins, func(a, b win) int { return bytes.Compare(encode(a.Path), encode(b.Path)) })
	return wins
}
