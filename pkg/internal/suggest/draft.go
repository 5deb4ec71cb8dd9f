package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// draft is a rule that may be needed, and why.
type draft struct {
	rule v1alpha1.ConversionRule
	why  string
	// open is set if only a person can decide on it, or complete it.
	open bool
}

// drafts adds the likely rules to the trace, and returns them with the open ones. Each
// is drafted on the result of the last, so that a rename inside a move is found too.
func (t *Trace) drafts() (all []draft) {
	targets := flatten(nil, fieldpath.Root, &t.after)
	for len(t.rules) < conversion.MaxRules {
		best, found := t.likeliestMove(targets)
		if !found {
			break
		}
		t.add(best.rule)
		all = append(all, best)
	}
	for _, f := range t.fields {
		for _, d := range t.changes(f) {
			if d.open = d.open || len(t.rules) >= conversion.MaxRules; !d.open {
				t.add(d.rule)
			}
			all = append(all, d)
		}
	}
	for _, f := range t.lost() {
		why := fmt.Sprintf("Nothing new looks like %s. To drop it is to save its value in the object, where nothing acts on it.", f.origin)
		if f.deeds != nil {
			why = fmt.Sprintf("%s is left where no rule's condition holds.", f.origin)
		}
		all = append(all, draft{v1alpha1.ConversionRule{From: string(f.path), Drop: true}, why, true})
	}
	return append(all, t.requirements(targets)...)
}

// holder returns the field that the rules leave at a path, or nil.
func (t *Trace) holder(path fieldpath.Path) *field {
	if i := slices.IndexFunc(t.fields, func(f *field) bool { return f.path == path }); i >= 0 {
		return t.fields[i]
	}
	return nil
}

func (t *Trace) likeliestMove(targets []*field) (best draft, found bool) {
	most := likely
	held := map[fieldpath.Path]bool{}
	for _, f := range t.fields {
		held[f.path] = true
	}
	for _, whole := range t.lost() {
		for _, f := range t.fields {
			if !whole.path.Contains(f.path) || f.deeds != nil || f.computed || t.emptied(f) {
				continue
			}
			for _, target := range targets {
				taken := held[target.path] || t.filled[target.path] > 0
				if !pairs(f.path, target.path) || taken && target.schema.Type != "array" {
					continue
				}
				d, like := move(f, target, taken)
				// One rule for all of a field is better than one for each of its parts.
				if f == whole && like >= likely {
					like++
				}
				if like > most {
					best, most, found = d, like, true
				}
			}
		}
	}
	return best, found
}

// pairs reports whether two named fields lie in the same list or map, and on the same side of the status.
func pairs(from, to fieldpath.Path) bool {
	within := func(path fieldpath.Path) fieldpath.Path { return path[:strings.LastIndex(string(path), "[*]")+1] }
	return within(from) == within(to) && from.InStatus() == to.InStatus() && !strings.HasSuffix(string(from), "[*]") && !strings.HasSuffix(string(to), "[*]")
}

// move drafts the rule that takes f to target, which may be a list that is in use.
func move(f, target *field, taken bool) (_ draft, like float64) {
	value, held := adapt("self", f.schema, target.schema)
	if held == nil {
		return draft{}, 0
	}
	signs := compare(f.path, f.schema, target.path, target.schema, held)
	d := draft{
		rule: v1alpha1.ConversionRule{From: string(f.path), To: string(target.path)},
		why:  fmt.Sprintf("%s has %s.", target.path, signs),
	}
	if value = inUnit(value, f.path, target.path, f.schema); taken {
		present, nameable := optional(f.path, target.path)
		if !nameable || signs.name < 0.85 || signs.place < 0.6 {
			return draft{}, 0
		}
		value, d.rule.Overwrite = fmt.Sprintf("%s + %s.orValue([])", value, present), true
		d.why += " It may be set already, so the old value goes in front."
	}
	if strings.HasSuffix(value, "[0]") {
		d.rule.When = "size(self) == 1"
	}
	if value != "self" {
		d.rule.Value = value
	}
	return d, signs.total()
}

// optional writes the CEL that reads to, if that lies beside from or beneath what does.
func optional(from, to fieldpath.Path) (expression string, ok bool) {
	segments := from.Segments()
	if !fieldpath.Join(segments[:len(segments)-1]).Contains(to) {
		return "", false
	}
	expression = "parent"
	for _, segment := range to.Segments()[len(segments)-1:] {
		expression += "[?" + literal(segment.Key) + "]"
	}
	return expression, true
}
