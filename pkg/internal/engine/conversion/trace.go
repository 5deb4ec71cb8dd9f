package conversion

import (
	"crypto/sha256"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/managed"
)

// trace is what tells later who has written an object since crdfleet last did. A field
// that is missing then was either removed on purpose, or dropped by a client whose types
// lack it, and the server keeps no record of either.
type trace struct {
	// Seen has a mark for each entry of managedFields.
	Seen []string `json:"seen,omitempty"`
	// Applied has a mark for each new field and each manager that has it in its manifest.
	Applied []string `json:"applied,omitempty"`
}

func mark(parts ...any) string { return fmt.Sprintf("%.3x", sha256.Sum256(encode(parts))) }

var lastAppliedPath = fieldpath.MakePathOrDie("metadata", "annotations", corev1.LastAppliedConfigAnnotation)

// declarative reports whether a manager applies manifests, on the server's side or its own.
func (m manager) declarative() bool { return m.applies() || m.owned.Has(lastAppliedPath) }

func (w *writers) markOf(m manager) string {
	if !m.applies() && m.declarative() {
		return mark(m.Manager, w.lastApplied())
	}
	return mark(m.Manager, m.Operation, m.Subresource, m.Time)
}

// trace returns the present one, for the fresh fields of these groups.
func (w *writers) trace(groups []group) (t trace) {
	for _, m := range w.managers {
		if m.own() {
			continue
		}
		t.Seen = append(t.Seen, w.markOf(m))
		for _, g := range groups {
			if !m.declarative() || !m.ownsAny(among(w.leaves(), slices.Concat(g.gone, g.fresh)...)) && !slices.ContainsFunc(g.fresh, func(at Location) bool {
				_, set := at.get(w.lastApplied())
				return set && !m.applies()
			}) {
				continue
			}
			for _, at := range g.fresh {
				t.Applied = append(t.Applied, mark(m.Manager, at.path()))
			}
		}
	}
	slices.Sort(t.Seen)
	slices.Sort(t.Applied)
	t.Applied = slices.Compact(t.Applied)
	return t
}

func (m manager) ownsAny(leaves []managed.Leaf) bool {
	return slices.ContainsFunc(leaves, func(leaf managed.Leaf) bool { return m.owned.Has(leaf.Path) })
}

// ownsOnly reports whether a manager has written nothing but these leaves.
func (m manager) ownsOnly(leaves []managed.Leaf) bool {
	rest := m.owned.Leaves()
	for _, leaf := range leaves {
		rest = rest.Difference(fieldpath.NewSet(leaf.Path))
	}
	return rest.Empty()
}

// subresource returns the one that a field is written through.
func (p *passage) subresource(at Location) string {
	if p.status && at.inStatus() {
		return "status"
	}
	return ""
}

// latest returns the last of the others to have written through a subresource since
// a trace was made, or nil. An update that only removes fields does not show.
func (p *passage) latest(subresource string, since trace) (last *manager) {
	for i, m := range p.writers.managers {
		if m.own() || m.Subresource != subresource || slices.Contains(since.Seen, p.writers.markOf(m)) {
			continue
		}
		if last == nil || last.Time.Before(m.Time) || last.Time.Equal(m.Time) && !m.declarative() {
			last = &p.writers.managers[i]
		}
	}
	return last
}

// undeclared reports whether a new field is missing since it has left the manifest
// that had it.
func (p *passage) undeclared(at Location, since trace) bool {
	last := p.latest(p.subresource(at), since)
	return last != nil && last.declarative() && slices.Contains(since.Applied, mark(last.Manager, at.path()))
}

// putByNewTypes reports whether a client that lacks the old fields seems to have
// replaced a subresource: all of them are gone, in what was more than one removal.
func (p *passage) putByNewTypes(all []sighting, subresource string) bool {
	var vanished tie
	copied := false
	for _, s := range all {
		switch {
		case s.at == nil || p.subresource(s.at) != subresource:
		case s.Pending && p.vanished(s):
			vanished = append(vanished, s.at)
		case s.Pending && s.removes() && !p.writers.defaulted(s.at, s.value) && !p.final.holds(s.at):
			return false
		case s.adds() && s.set:
			copied = true
		}
	}
	last := p.latest(subresource, p.open.trace)
	if !copied || last != nil && last.declarative() {
		return false
	}
	// One that sets an old field to its default, and nothing else, has edited it.
	return len(vanished) > 1 || len(vanished) == 1 && last != nil && !last.ownsOnly(among(p.writers.leaves(), vanished...))
}

// putByOldTypes reports whether a new field can have been dropped by a client that lacks
// it. Such a client drops all the others too.
func (p *passage) putByOldTypes(all []sighting, at Location) bool {
	return p.fresh(at) && !slices.ContainsFunc(all, func(s sighting) bool {
		return s.set && s.adds() && p.subresource(s.at) == p.subresource(at) && p.fresh(s.at) && !p.writers.defaulted(s.at, s.value)
	})
}

// refilled reports whether a new field shows its default for having lost its value,
// and not because somebody chose that.
func (p *passage) refilled(all []sighting, at Location, value any) bool {
	if !p.writers.defaulted(at, value) {
		return false
	}
	leaves := among(p.writers.leaves(), at)
	return !slices.ContainsFunc(p.writers.managers, func(m manager) bool {
		return !m.own() && m.ownsAny(leaves) && !slices.Contains(p.open.Seen, p.writers.markOf(m)) && (m.ownsOnly(leaves) || !p.putByOldTypes(all, at))
	})
}
