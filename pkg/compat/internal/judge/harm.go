package judge

import "slices"

// NewFaults returns the faults of d that earlier, the same object under its old
// schema, did not have. Those that stop neither a create, nor an update that leaves
// the content alone, nor the field manager, are tolerated. A fault may come twice.
func (d Decoded) NewFaults(earlier func() Decoded, server Server) ([]Fault, error) {
	validators, err := d.version.validators()
	if err != nil {
		return nil, err
	}
	// Most objects have no fault at all, and cost this one pass.
	audited, err := d.faults(audit)
	if err != nil {
		return nil, err
	}
	faulty := len(audited) > 0
	var writes []write
	if faulty || validators.createDiffers {
		writes = append(writes, create)
	}
	if faulty && server.ratchets {
		writes = append(writes, ratchetedUpdate, audit)
	} else if faulty {
		writes = append(writes, update, audit)
	}

	var all []Fault
	for _, w := range writes {
		faults, err := onlyNew(d, earlier, func(d Decoded) ([]Fault, error) { return d.faults(w) })
		if err != nil {
			return nil, err
		}
		// What the rules make of an object of the wrong shape says nothing more.
		misshapen := slices.ContainsFunc(faults, func(f Fault) bool { return f.kind == fundamental })
		for _, f := range faults {
			if !misshapen || f.kind != ruleFails && f.kind != ruleCannotRun {
				f.Tolerated = w == audit || f.kind == overflowing && server.ignoresOverflow
				all = append(all, f)
			}
		}
	}
	if !faulty && !validators.mergeDiffers {
		return all, nil
	}
	unreadable, err := d.NewMergeFaults(earlier, server)
	return append(all, unreadable...), err
}

// NewMergeFaults returns the places at which the field manager could read earlier
// and cannot read d. Server-side apply then fails, and any other write wipes the
// object's managedFields.
func (d Decoded) NewMergeFaults(earlier func() Decoded, server Server) ([]Fault, error) {
	return onlyNew(d, earlier, func(d Decoded) ([]Fault, error) { return d.mergeFaults(server) })
}

func onlyNew(d Decoded, earlier func() Decoded, find func(Decoded) ([]Fault, error)) ([]Fault, error) {
	faults, err := find(d)
	if err != nil || len(faults) == 0 {
		return nil, err
	}
	old, err := find(earlier())
	if err != nil {
		return nil, err
	}
	byPlace := map[string][]Fault{}
	for _, f := range old {
		byPlace[f.place] = append(byPlace[f.place], f)
	}
	return slices.DeleteFunc(faults, func(f Fault) bool { return slices.ContainsFunc(byPlace[f.place], f.repeats) }), nil
}
