package conversion

// undo takes back each edit whose fields are all as it left them.
func (e entry) undo(obj Object, unset replaceable) (undone []tie) {
	var edits []edit
	for _, edit := range e.Edits {
		var fields tie
		for _, c := range edit {
			if at, found := c.Path.resolve(obj); found && c.untouched(obj, at, unset) {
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

func (c change) untouched(obj Object, at Location, unset replaceable) bool {
	value, set := at.get(obj)
	if c.removes() {
		return !c.Unsaved && at.standing(obj) && (!set || unset(at, value))
	}
	return !c.Unsaved && c.wrote(value, set)
}
