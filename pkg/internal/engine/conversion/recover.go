package conversion

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// sighting is a recorded change, and what its field holds now.
type sighting struct {
	change
	// at is nil if the field lay in an item that is gone.
	at    Location
	sure  confidence
	value any
	set   bool
}

// ours reports whether the field holds a value that the conversion wrote, or would.
func (s sighting) ours() bool { return s.set && !s.removes() && s.wrote(s.value, true) }

func (s sighting) holdsOld() bool { return s.set && string(encode(s.value)) == string(s.Old) }

// stray is a copy in an item that may have moved, and is known by its value alone.
type stray struct {
	path fieldpath.Path
	hash string
}

// recover works out old, and what other writers have done since the last write.
func (p *passage) recover(notes Notes) {
	p.old = runtime.DeepCopyJSON(p.now)
	edits := p.sight()
	all := slices.Concat(edits...)
	p.recallWins(notes, all)
	p.refresh(edits, all)
	all = slices.Concat(edits...)

	// Old fields that went while the CRD hid them were removed by nobody.
	hidden := p.open.Epoch != p.Epoch
	replaced := map[string]bool{"": hidden || p.putByNewTypes(all, ""), "status": hidden || p.putByNewTypes(all, "status")}
	adopted := func(e []sighting) bool {
		return p.adopted(e) || slices.ContainsFunc(e, func(s sighting) bool { return s.at != nil && replaced[p.subresource(s.at)] })
	}
	if !replaced[""] {
		p.noteStrays(edits)
	}

	// A value that was filled in or dropped goes the way of the moves beside it.
	isMove := func(e []sighting) bool {
		return slices.ContainsFunc(e, sighting.removes) && slices.ContainsFunc(e, func(s sighting) bool { return !s.removes() })
	}
	anyAdopted, anyTheirs := slices.ContainsFunc(edits, p.adopted), false
	for _, e := range edits {
		if isMove(e) {
			theirs := p.outgrown(e, all, adopted(e))
			p.thaw(e, adopted(e), theirs)
			anyTheirs = anyTheirs || theirs
		}
	}
	for _, e := range edits {
		if !isMove(e) {
			adopted := anyAdopted || adopted(e)
			p.thaw(e, adopted, p.outgrown(e, all, adopted) || anyTheirs && slices.ContainsFunc(e, sighting.adds))
		}
	}
	p.findWins()
}

func (p *passage) sight() (edits [][]sighting) {
	for _, e := range p.open.Edits {
		sightings := make([]sighting, len(e))
		for i, c := range e {
			s := &sightings[i]
			s.change = c
			if s.at, s.sure = c.Path.resolve(p.now); s.at != nil {
				s.value, s.set = s.at.get(p.now)
			}
		}
		edits = append(edits, sightings)
	}
	return edits
}

// refresh brings the sightings of new fields up to date with the wins that were put
// back, and takes out the defaults that stand in for a missing copy.
func (p *passage) refresh(edits [][]sighting, all []sighting) {
	for _, e := range edits {
		for i := range e {
			if s := &e[i]; s.at != nil && s.adds() {
				if s.value, s.set = s.at.get(p.old); s.set && !s.ours() && !p.won(s.at) && p.refilled(all, s.at, s.value) {
					s.at.remove(p.old)
					s.value, s.set = nil, false
				} else if s.set && !s.ours() && p.writers.defaulted(s.at, s.value) {
					p.win(s.at, s.value, true)
				}
			}
		}
	}
}

func (p *passage) noteStrays(edits [][]sighting) {
	p.strays = map[stray]bool{}
	for _, e := range edits {
		if !slices.ContainsFunc(e, func(s sighting) bool { return s.Pending && s.sure != certain && !s.holdsOld() }) {
			continue
		}
		for _, s := range e {
			if s.adds() && len(s.Wrote) > 0 {
				p.strays[stray{s.Path.path(), s.Wrote[0]}] = true
			}
		}
	}
}

func (p *passage) isStray(at Location, value any) bool {
	return len(p.strays) > 0 && p.strays[stray{at.path(), hash(value, true)}] && !p.writers.declares(at)
}

// vanished reports whether an old field is gone, or shows only its default.
func (p *passage) vanished(s sighting) bool {
	return s.removes() && (!s.set || p.writers.defaulted(s.at, s.value) && (!s.Pending || !s.holdsOld()))
}

// adopted reports whether an old field went because its writer has moved on to the
// new one. That is no removal, and the copy must not follow it.
func (p *passage) adopted(e []sighting) bool {
	return slices.ContainsFunc(e, func(s sighting) bool { return s.Pending && p.vanished(s) }) &&
		slices.ContainsFunc(e, func(s sighting) bool {
			return s.set && !s.removes() && p.writers.declares(s.at) || s.ours() && !s.adds()
		})
}

func (p *passage) restores(s sighting, adopted bool) bool {
	return p.vanished(s) && (!s.Pending || adopted)
}

// outgrown reports whether an edit that has lost its old field cannot be taken back,
// as others have changed too much since. Its new fields are theirs from then on.
func (p *passage) outgrown(e, all []sighting, adopted bool) bool {
	return slices.ContainsFunc(e, func(s sighting) bool { return p.restores(s, adopted) }) && slices.ContainsFunc(e, func(s sighting) bool {
		switch {
		case s.at == nil || s.Unsaved:
			return true
		case s.adds():
			return !s.set && !s.wrote(nil, false) && (p.undeclared(s.at, p.open.trace) || !p.putByOldTypes(all, s.at))
		case s.removes():
			return !s.at.standing(p.now)
		}
		return !s.ours()
	})
}

// thaw takes an edit back out of old, unless it is theirs.
func (p *passage) thaw(e []sighting, adopted, theirs bool) {
	var back group
	for _, s := range e {
		switch {
		case s.at == nil, s.adds() && !s.set:
		case s.adds() && (theirs || !s.ours() && !p.isStray(s.at, s.value)):
			p.win(s.at, s.value, false)
		case s.adds():
			s.revert(p.old, s.at)
			p.copies, back.gone = append(p.copies, s.at), append(back.gone, s.at)
			p.wins = slices.DeleteFunc(p.wins, func(w winner) bool { return w.at.overlaps(s.at) })
		case !theirs && !s.Unsaved && (p.restores(s, adopted) || s.ours()):
			s.revert(p.old, s.at)
			p.cut, back.fresh = append(p.cut, s.at), append(back.fresh, s.at)
		}
	}
	p.thawed = append(p.thawed, back)
}
