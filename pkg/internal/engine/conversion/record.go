package conversion

import (
	"bytes"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// trace covers the values that only the annotation could bring back.
func (p *passage) trace(groups []group) trace {
	groups = slices.Clip(groups)
	if p.goal == Copy && len(p.cut) == 0 {
		groups = nil
	}
	for _, w := range p.wins {
		groups = append(groups, group{fresh: tie{w.at}})
	}
	for _, field := range p.leavesOf(p.Former) {
		groups = append(groups, group{fresh: tie{field.at}})
	}
	t := p.writers.trace(groups)
	if len(p.saved.Owed) > 0 { // Their owners have yet to get them.
		t.Applied = slices.Compact(slices.Sorted(slices.Values(append(t.Applied, p.open.Applied...))))
	}
	return t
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
	c := change{Path: addressOf(d.at, before, after, p.live.Schema), Made: d.made}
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
