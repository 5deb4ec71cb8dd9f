package conversion

import "slices"

// replaceable reports whether a value is one that no user has set.
type replaceable func(Location, any) bool

// undo takes back each edit whose fields are all as it left them.
func (e entry) undo(obj Object, unset replaceable) (undone []tie) {
	var edits []edit
	for _, edit := range e.Edits {
		var fields tie
		for _, c := range edit {
			if at, sure := c.Path.resolve(obj); sure >= edit.needs() && c.untouched(obj, at, unset) {
				fields = append(fields, at)
			}
		}
		if len(fields) == len(edit) {
			edits, undone = append(edits, edit), append(undone, fields)
		}
	}
	for i, edit := range edits {
		for j, c := range edit {
			c.revert(obj, undone[i][j])
		}
	}
	return undone
}

// needs says how sure an undo has to be of an item. A value that was written there is
// evidence of its own, and one that was dropped has left none.
func (e edit) needs() confidence {
	if slices.ContainsFunc(e, func(c change) bool { return !c.removes() }) {
		return guessed
	}
	return alike
}

// homeless returns the entry with only those dropped values whose items cannot be
// found, under a name that no conversion has.
func (e entry) homeless(obj Object) entry {
	return entry{Schema: e.Schema + "-left", Edits: slices.DeleteFunc(slices.Clone(e.Edits), func(e edit) bool {
		_, sure := e[0].Path.resolve(obj)
		return e.needs() == guessed || sure >= alike
	})}
}

func (c change) untouched(obj Object, at Location, unset replaceable) bool {
	value, set := at.get(obj)
	if c.removes() {
		return !c.Unsaved && at.standing(obj) && (!set || unset(at, value))
	}
	return !c.Unsaved && c.wrote(value, set)
}
