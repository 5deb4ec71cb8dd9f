package conversion

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// Conversion is all that happens to a CRD's objects on the way to one revision.
type Conversion struct {
	// ID names the schema that is left behind, in the stamp and in each object.
	ID string
	// Undo has the IDs of earlier conversions that are taken back first, the oldest first.
	Undo  []string
	Rules Rules
	// Waived has fields that go because their loss is waived.
	Waived []fieldpath.Path
	// Fresh has fields that the old schema lacks, so any value in one is newer than
	// the conversion.
	Fresh []fieldpath.Path
	// Final is the revision's schema for stored objects.
	Final shape.Schema
	Save  bool
	// Passing says that the cut-over follows at once, so copies need not be disowned.
	Passing bool
}

// Goal is how far an object is to be taken.
type Goal int

const (
	// Copy gives it the new fields, and keeps the old.
	Copy Goal = iota + 1
	// Cut leaves it in the new shape alone.
	Cut
	// Close is Cut for the last time: the object keeps only what an undo needs.
	Close
)

// Converter works on objects as they read under one schema. It is safe for concurrent use.
//
// It never goes on from an earlier result. It works out from the annotation what the
// object would be had crdfleet not touched it, and converts that. So every step can be
// run twice, and a change of the rules or of an old field carries through.
type Converter struct {
	Conversion
	live, final form
	// status says that the status subresource is enabled.
	status bool
}

// Under returns the Converter for objects that are read and written under live.
func (c Conversion) Under(live shape.Schema, statusSubresource bool) (*Converter, error) {
	liveForm, errLive := newForm(live)
	finalForm, errFinal := newForm(c.Final)
	return &Converter{c, liveForm, finalForm, statusSubresource}, cmp.Or(errLive, errFinal)
}

// passage is one object on its way.
type passage struct {
	*Converter
	goal Goal
	// now is the object as it was read, less the annotation, which is in saved.
	now     Object
	saved   saved
	open    entry
	writers *writers

	// old is now, less what this conversion has done to it.
	old Object
	// cut has the old values that are in old alone, and copies the new ones in now alone.
	cut, copies []Location
	// thawed has the same by edit, for the owners of those that no rule makes any more.
	thawed []group
	// wins has what others have put into the new fields.
	wins   []winner
	strays strays

	// undone is old after any undo, whole is that after the rules, and converted is
	// that less what the final schema is allowed to prune.
	undone, whole, converted Object
	fired                    []Firing
	ties                     []tie
}

func (c *Converter) begin(obj Object, goal Goal, notes Notes) (*passage, error) {
	p := &passage{Converter: c, goal: goal, now: runtime.DeepCopyJSON(obj)}
	var err error
	if p.saved, err = readSaved(p.now); err != nil {
		return nil, err
	}
	if p.writers, err = writersOf(p.now, c.live); err != nil {
		return nil, err
	}
	if p.open = p.saved.entry(c.ID); notes.taken {
		p.open.Wins, p.open.Seen = notes.wins, notes.seen
	}
	p.recover()
	return p, p.convert()
}

// convert works out the new shape of old.
func (p *passage) convert() (err error) {
	p.undone = runtime.DeepCopyJSON(p.old)
	for _, id := range slices.Backward(p.Undo) {
		p.ties = append(p.ties, p.saved.entry(id).undo(p.undone, p.yields)...)
	}
	if p.whole, p.fired, err = p.Rules.apply(p.undone, p.Final, p.yields); err != nil {
		return err
	}
	written := slices.Concat(p.ties...)
	var moved tie
	for _, f := range p.fired {
		p.ties = append(p.ties, slices.DeleteFunc(tie{f.From, f.To}, func(at Location) bool { return at == nil }))
		if f.To != nil && !slices.Equal(f.From, f.To) {
			moved = append(moved, f.To)
			if f.From != nil {
				written = append(written, f.To)
			}
		}
	}
	p.converted = runtime.DeepCopyJSON(p.whole)
	if len(moved)+len(p.Waived) > 0 {
		for _, at := range p.final.pruned(p.whole) {
			if moved.touches(at) || slices.ContainsFunc(p.Waived, func(waived fieldpath.Path) bool { return waived.Covers(at.path()) }) {
				at.remove(p.converted)
				p.ties = append(p.ties, tie{at})
			}
		}
	}
	p.contest(written)
	return nil
}

// yields reports whether a value makes way for one that the conversion writes.
func (p *passage) yields(at Location, value any) bool {
	return p.writers.defaulted(at, value) || p.goal == Close && !p.Save && p.fresh(at) ||
		slices.ContainsFunc(p.wins, func(w winner) bool { return w.at.overlaps(at) })
}

func (c *Converter) fresh(at Location) bool {
	path := at.path()
	return slices.ContainsFunc(c.Fresh, func(fresh fieldpath.Path) bool { return fresh.Covers(path) })
}
