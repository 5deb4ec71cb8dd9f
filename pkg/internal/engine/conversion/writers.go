package conversion

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/managed"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
)

// writers is what an object's metadata shows of who has written it.
type writers struct {
	obj      Object
	live     form
	managers []manager
	// entries are the managedFields as they were read.
	entries any
	leaves  func() []managed.Leaf
	// lastApplied is the manifest of a client-side apply, if there was one.
	lastApplied func() any
}

type manager struct {
	metav1.ManagedFieldsEntry
	owned *fieldpath.Set
}

func (m manager) own() bool { return m.Manager == stamp.FieldManager }

func (m manager) applies() bool { return m.Operation == metav1.ManagedFieldsOperationApply }

var managersAt = Location{{Key: "metadata"}, {Key: "managedFields"}}

// withoutManagers returns a copy of obj less its managedFields, which are often most of it.
func withoutManagers(obj Object) Object {
	obj = maps.Clone(obj)
	if meta, ok := obj["metadata"].(Object); ok {
		obj["metadata"] = maps.Clone(meta)
		managersAt.remove(obj)
	}
	return runtime.DeepCopyJSON(obj)
}

// writersOf returns those of an object, whose content is given apart.
func writersOf(obj, content Object, live form) (*writers, error) {
	w := &writers{obj: content, live: live, leaves: sync.OnceValue(func() []managed.Leaf { return managed.Leaves(content, live.Schema) })}
	w.lastApplied = sync.OnceValue(func() any {
		return decode([]byte((&unstructured.Unstructured{Object: content}).GetAnnotations()[corev1.LastAppliedConfigAnnotation]))
	})
	w.entries, _ = managersAt.get(obj)
	var entries []metav1.ManagedFieldsEntry
	if json.Unmarshal(encode(w.entries), &entries) != nil {
		return nil, &Failure{Reason: "its managedFields cannot be read"}
	}
	for _, entry := range entries {
		owned, err := managed.Fields(entry)
		if err != nil {
			return nil, &Failure{Reason: err.Error()}
		}
		w.managers = append(w.managers, manager{entry, owned})
	}
	return w, nil
}

// among returns the leaves that lie at, beneath or around any of these locations.
func among(leaves []managed.Leaf, locations ...Location) (found []managed.Leaf) {
	for _, leaf := range leaves {
		if slices.ContainsFunc(locations, func(at Location) bool {
			for i, step := range at[:min(len(at), len(leaf.Keys))] {
				if step.Item && leaf.Keys[i] != strconv.Itoa(step.Index) || !step.Item && leaf.Keys[i] != step.Key {
					return false
				}
			}
			return true
		}) {
			found = append(found, leaf)
		}
	}
	return found
}

func (w *writers) applied(leaf managed.Leaf) bool {
	return slices.ContainsFunc(w.managers, func(m manager) bool { return m.applies() && m.owned.Has(leaf.Path) })
}

// declares reports whether a manifest that was applied sets a field. Other writes
// prove nothing, since they come to own the defaults too.
func (w *writers) declares(at Location) bool {
	_, set := at.get(w.lastApplied())
	return set || slices.ContainsFunc(among(w.leaves(), at), w.applied)
}

// appliesWhole reports whether a field lies in an atomic value that somebody applies.
func (w *writers) appliesWhole(at Location) bool {
	return slices.ContainsFunc(among(w.leaves(), at), func(leaf managed.Leaf) bool {
		return len(leaf.Keys) < len(at) && !hollow(leaf.Value) && w.applied(leaf)
	})
}

// defaulted reports whether a value is only there because the server fills it in.
func (w *writers) defaulted(at Location, value any) bool {
	return w.live.isDefault(at, value) && (!w.declares(at) || w.appliesWhole(at))
}

// of names the other managers that own a value in any of these fields.
func (w *writers) of(fields tie) (names []string) {
	for _, at := range fields {
		if value, set := at.get(w.obj); !set || w.defaulted(at, value) {
			continue
		}
		for _, m := range w.managers {
			if !m.own() && m.ownsAny(among(w.leaves(), at)) {
				names = append(names, m.Manager)
			}
		}
	}
	return names
}
