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
	p, err := c.begin(obj, goal, *notes)
	if err != nil {
		return nil, err
	}
	content, record, groups := p.aim()
	if goal == Close && c.status && !equal(content["status"], p.now["status"]) {
		return c.Next(obj, Cut, notes) // What the status needs of the annotation has to outlast its write.
	}
	*notes = Notes{true, record.entry(c.ID).Wins, p.writers.marks()}
	record.Owed = p.writers.handOver(content, groups, p.saved.Owed, goal, c.Passing)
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
	open := entry{Schema: p.ID}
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
	}
	if !p.Save && p.goal != Copy {
		open.Edits = nil
	}
	open.Wins = p.recordedWins()
	if len(open.Edits)+len(open.Wins) == 0 {
		return content, record, groups
	}
	// Who has written is not worth a write by itself, unless an apply would later be
	// taken for the one that removed a value which only this entry has.
	open.Seen = p.open.Seen
	outdated := p.goal == Copy && len(open.Wins)+len(p.cut) > 0 && p.writers.appliedSince(open.Seen)
	if outdated || !equal(content, p.now) || !bytes.Equal(encode(open), encode(p.open)) {
		open.Seen = p.writers.marks()
	}
	record.Entries = append(record.Entries, open)
	return content, record, groups
}

// edits records how converted differs from a form before it, and where each change lies.
func (p *passage) edits(before Object) (edits []edit, fields []tie) {
	if equal(before, p.converted) {
		return nil, nil
	}
	// The final defaults come with the conversion, and have to go with its undo.
	after := p.converted
	if p.goal != Copy {
		after = p.final.defaulted(after)
		if status, set := p.converted["status"]; p.status && set {
			after["status"] = status
		} else if p.status {
			delete(after, "status")
		}
	}
	for _, differences := range gather(diff(before, after, inside(p.ties)), p.ties) {
		var e edit
		var at tie
		for _, d := range differences {
			e, at = append(e, p.change(d, before, after)), append(at, d.at)
		}
		edits, fields = append(edits, e), append(fields, at)
	}
	return edits, fields
}

func (p *passage) change(d difference, before, after Object) change {
	c := change{Path: addressOf(d.at, before, after), Made: d.made}
	if old, had := d.at.get(before); had {
		c.Pending, c.Unsaved = p.goal == Copy && !tie(p.cut).touches(d.at), !p.Save
		if p.Save {
			c.Old = encode(old)
		}
	}
	if c.Wrote = slices.Compact([]string{hash(d.at.get(after)), hash(d.at.get(p.converted))}); slices.Equal(c.Wrote, []string{absent}) {
		c.Wrote = nil
	}
	if !p.status || !d.at.inStatus() || !c.adds() {
		return c
	}
	// The status is written after the annotation, so the last copy has to stay known.
	if last := hash(d.at.get(p.now)); tie(p.copies).touches(d.at) && last != c.Wrote[0] {
		c.Wrote = append(c.Wrote, last)
	}
	for _, recorded := range slices.Concat(p.open.Edits...) {
		if len(c.Wrote) == 1 && len(recorded.Wrote) > 1 && recorded.Wrote[0] == c.Wrote[0] {
			c.Wrote = recorded.Wrote
		}
	}
	return c
}

// copy returns old with the changes that do not wait for the cut-over.
func (p *passage) copy(edits []edit, fields []tie) Object {
	content := runtime.DeepCopyJSON(p.old)
	unchanged := bytes.Equal(encode(edits), encode(p.open.Edits))
	for i, e := range edits {
		for j, c := range e {
			at := fields[i][j]
			value, set := at.get(p.converted)
			_, there := at.get(p.now)
			switch {
			case c.Pending:
			case !set:
				at.remove(content)
			case unchanged && !there && p.writers.appliesWhole(at):
				// Each apply of the list takes the copy out, and a fight would gain nothing.
			default:
				at.set(content, value)
			}
		}
	}
	return content
}
