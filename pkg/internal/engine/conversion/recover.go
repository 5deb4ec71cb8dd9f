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
	value any
	set   bool
}

// ours reports whether the field holds a value that the conversion wrote, or would.
func (s sighting) ours() bool { return s.set && !s.removes() && s.wrote(s.value, true) }

func (s sighting) waits() bool { return s.Pending }

// strays has the copies in items that cannot be told for certain, by path and hash.
type strays map[stray]bool

type stray struct {
	path fieldpath.Path
	hash string
}

// recover works out old, and what other writers have done since the last write.
func (p *passage) recover() {
	p.old = runtime.DeepCopyJSON(p.now)
	p.recallWins()
	edits := p.sight()
	replaced := p.putByNewTypes(edits)
	if !replaced {
		p.noteStrays(edits)
	}

	// A value that was filled in or dropped goes the way of the moves beside it.
	isMove := func(e []sighting) bool {
		return slices.ContainsFunc(e, sighting.removes) && slices.ContainsFunc(e, func(s sighting) bool { return !s.removes() })
	}
	anyAdopted, anyTheirs := replaced || slices.ContainsFunc(edits, p.adopted), false
	for _, e := range edits {
		if isMove(e) {
			adopted := replaced || p.adopted(e)
			theirs := p.outgrown(e, adopted)
			p.thaw(e, adopted, theirs)
			anyTheirs = anyTheirs || theirs
		}
	}
	for _, e := range edits {
		if !isMove(e) {
			p.thaw(e, anyAdopted, p.outgrown(e, anyAdopted) || anyTheirs && slices.ContainsFunc(e, sighting.adds))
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
			if at, found := c.Path.resolve(p.now); found {
				s.at = at
				s.value, s.set = at.get(p.old)
			}
			if s.set && s.adds() && !s.ours() && p.writers.defaulted(s.at, s.value) {
				s.at.remove(p.old) // The copy is gone, and the Fence's default shows in its place.
				s.value, s.set = nil, false
			}
		}
		edits = append(edits, sightings)
	}
	return edits
}

func (p *passage) noteStrays(edits [][]sighting) {
	p.strays = strays{}
	for _, e := range edits {
		for _, s := range e {
			if s.adds() && len(s.Wrote) > 0 && (s.at == nil || !s.Path.certain()) && slices.ContainsFunc(e, sighting.waits) {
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
	return s.removes() && (!s.set || p.writers.defaulted(s.at, s.value) && (!s.Pending || string(encode(s.value)) != string(s.Old)))
}

// adopted reports whether an old field went because its writer has moved on to the
// new one. That is no removal, and the copy must not follow it.
func (p *passage) adopted(e []sighting) bool {
	return slices.ContainsFunc(e, func(s sighting) bool { return s.Pending && p.vanished(s) }) &&
		slices.ContainsFunc(e, func(s sighting) bool {
			return s.set && !s.removes() && p.writers.declares(s.at) || s.ours() && !s.adds()
		})
}

// putByNewTypes reports whether a client that lacks the old fields seems to have
// replaced the object: all of them are gone, in what was more than one removal.
func (p *passage) putByNewTypes(edits [][]sighting) bool {
	gone, unset, copied := 0, false, false
	for _, s := range slices.Concat(edits...) {
		switch {
		case s.at == nil:
		case s.Pending && p.vanished(s):
			gone, unset = gone+1, unset || !s.set
		case s.Pending && s.removes() && !p.writers.defaulted(s.at, s.value):
			return false
		case s.adds() && s.set:
			copied = true
		}
	}
	return copied && !p.writers.appliedSince(p.open.Seen) && (gone > 1 || unset && p.writers.updatedSince(p.open.Seen))
}

func (p *passage) restores(s sighting, adopted bool) bool {
	return p.vanished(s) && (!s.Pending || adopted)
}

// outgrown reports whether an edit that has lost its old field cannot be taken back,
// as others have changed too much since. Its new fields are theirs from then on.
func (p *passage) outgrown(e []sighting, adopted bool) bool {
	return slices.ContainsFunc(e, func(s sighting) bool { return p.restores(s, adopted) }) && slices.ContainsFunc(e, func(s sighting) bool {
		switch {
		case s.at == nil || s.Unsaved:
			return true
		case s.adds():
			return !s.set && !s.wrote(nil, false) && p.writers.appliedSince(p.open.Seen)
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
