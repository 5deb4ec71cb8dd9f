package conversion

import (
	"bytes"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// Next returns the object as its next write is to leave it, or nil if it has reached
// the goal. If that write meets a conflict, notes go with the newer object into the
// next call. The error is a [*Failure].
func (c *Converter) Next(obj Object, goal Goal, notes *Notes) (Object, error) {
	if goal != Copy && len(notes.wins) == 0 && c.done(obj) {
		return nil, nil
	}
	p, err := c.begin(obj, goal, *notes)
	if err != nil {
		return nil, err
	}
	content, record, groups := p.aim()
	if goal == Close && c.status && !equal(content["status"], p.now["status"]) {
		// What the status needs of the annotation has to outlast its write.
		content, err = c.Next(obj, Cut, notes)
		notes.Last = false
		return content, err
	}
	*notes = Notes{taken: true, wins: p.recordedWins(Copy), trace: p.trace(groups)}
	record.Owed, notes.Last = p.writers.handOver(content, groups, p.saved.Owed, goal, c.Passing)
	if err := record.writeTo(content); err != nil || equal(content, obj) {
		return nil, err
	}
	return content, nil
}

// Forecast is what a conversion will make of one object.
type Forecast struct {
	// Object is the converted one, and Final is that less what it is allowed to lose.
	Object, Final Object
	Changes       bool
	// Rules has the numbers of those that fire, and Undoes says that saved values come back.
	Rules  []int
	Undoes bool
	// Writers has the field managers that own one of its old fields.
	Writers []string
}

// Forecast tells what the cut-over will do. The error is a [*Failure].
func (c *Converter) Forecast(obj Object) (Forecast, error) {
	if c.done(obj) {
		return Forecast{Object: obj, Final: obj}, nil
	}
	p, err := c.begin(obj, Cut, Notes{})
	if err != nil {
		return Forecast{}, err
	}
	content, record, groups := p.aim()
	f := Forecast{Object: p.overlay(p.whole), Final: p.overlay(p.converted), Undoes: !equal(p.old, p.undone)}
	if f.Changes = !equal(f.Final, p.now); !f.Changes {
		return f, nil
	}
	for _, firing := range p.fired {
		f.Rules = append(f.Rules, firing.Rule)
	}
	slices.Sort(f.Rules)
	f.Rules = slices.Compact(f.Rules)
	for _, g := range groups {
		f.Writers = append(f.Writers, p.writers.of(g.gone)...)
	}
	return f, record.writeTo(content)
}

// group has the fields of one edit that a write takes from their owners, and those
// that stand for them.
type group struct{ gone, fresh tie }

// aim returns the content that the goal calls for, and the annotation to go with it.
func (p *passage) aim() (content Object, record saved, groups []group) {
	open := entry{Schema: p.ID, Rules: p.rules, Epoch: p.Epoch}
	var fields []tie
	open.Edits, fields = p.edits(p.old)
	content = runtime.DeepCopyJSON(p.converted)
	if p.goal == Copy {
		content = p.copy(open.Edits, fields)
	}
	content = p.live.defaulted(p.overlay(content))
	trimMetadata(content)
	for i, e := range open.Edits {
		var g group
		for j, c := range e {
			if at := fields[i][j]; !c.adds() && !c.Pending && !tie(p.cut).touches(at) {
				g.gone = append(g.gone, at)
			}
			if !c.removes() {
				g.fresh = append(g.fresh, fields[i][j])
			}
		}
		groups = append(groups, g)
	}
	for _, g := range p.thawed {
		if slices.ContainsFunc(g.fresh, func(at Location) bool { return hash(at.get(content)) != hash(at.get(p.now)) }) {
			groups = append(groups, g)
		}
	}

	record = p.saved.without(p.ID)
	if p.goal == Close && len(p.Undo) > 0 {
		record = record.without(p.Undo...)
		open.Edits, _ = p.edits(p.undone)
		record.Entries = append(record.Entries, p.homeless...)
	}
	if !p.Save && p.goal != Copy {
		open.Edits = nil
	}
	// The status is written after the annotation, so a copy there has to stay known until it is gone.
	for _, at := range p.copies {
		if _, stays := at.get(content); !stays && p.subresource(at) != "" {
			open.Edits = append(open.Edits, edit{{Path: addressOf(at, p.old, p.old, p.live.Schema), Wrote: []string{hash(at.get(p.now))}, Made: len(at) - 2}})
		}
	}
	open.Wins = p.recordedWins(p.goal)
	if len(open.Edits)+len(open.Wins) == 0 {
		return content, record, groups
	}
	// Who has written is not worth a write by itself, unless an apply would later be
	// taken for the one that removed a value which only this entry has.
	open.trace = p.open.trace
	last := p.latest("", open.trace)
	outdated := p.goal == Copy && len(open.Wins)+len(p.cut) > 0 && last != nil && last.declarative()
	if outdated || !equal(content, p.now) || !bytes.Equal(encode(open), encode(p.open)) {
		open.trace = p.trace(groups)
	}
	record.Entries = append(record.Entries, open)
	return content, record, groups
}
