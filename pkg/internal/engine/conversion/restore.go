package conversion

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// Restorer puts saved values back outside any conversion.
type Restorer struct{ live form }

// NewRestorer returns the Restorer for objects that are read and written under live.
func NewRestorer(live shape.Schema) (Restorer, error) {
	f, err := newForm(live)
	return Restorer{f}, err
}

// Next is like [Converter.Next]. It brings back each saved value that the schema can
// hold and whose field is unset, and counts those and the others.
func (r Restorer) Next(obj Object) (restored Object, values, left int, err error) {
	restored = withoutManagers(obj)
	record, err := readSaved(restored)
	if err != nil {
		return nil, 0, 0, err
	}
	writers, err := writersOf(obj, runtime.DeepCopyJSON(restored), r.live)
	if err != nil {
		return nil, 0, 0, err
	}
	// The newest value of a field goes first, and so is the one that comes back.
	for i, e := range slices.Backward(record.Entries) {
		record.Entries[i].Edits = slices.DeleteFunc(e.Edits, func(e edit) bool {
			before := values
			for _, c := range e {
				switch {
				case !c.removes() || c.Pending:
				case r.restore(restored, c, writers):
					values++
				default:
					left++
				}
			}
			return values-before == len(e)
		})
	}
	record.Entries = slices.DeleteFunc(record.Entries, func(e entry) bool { return len(e.Edits)+len(e.Wins) == 0 })
	record.Owed, _ = writers.handOver(restored, nil, record.Owed, Close, false)
	if err := record.writeTo(restored); err != nil || equal(restored, obj) {
		return nil, 0, left, err
	}
	return restored, values, left, nil
}

func (r Restorer) restore(obj Object, c change, writers *writers) bool {
	at, sure := c.Path.resolve(obj)
	if sure < alike || !c.untouched(obj, at, writers.defaulted) {
		return false
	}
	trial := runtime.DeepCopyJSON(obj)
	if c.revert(trial, at); len(r.live.pruned(trial)) > 0 {
		return false
	}
	c.revert(obj, at)
	return true
}

// Keep returns an object's annotation with more values saved: those at these paths, in
// another version's view of it, which a webhook is about to lose under a waiver.
func Keep(obj, view Object, paths []fieldpath.Path) (string, error) {
	obj = runtime.DeepCopyJSON(obj)
	record, err := readSaved(obj)
	if err != nil {
		return "", err
	}
	kept := record.entry(fmt.Sprint(view["apiVersion"]))
	for _, path := range paths {
		for _, at := range find(view, path.Segments()) {
			value, _ := at.get(view)
			c := change{Path: addressOf(at, view, view, shape.Schema{}), Old: encode(value)}
			kept.Edits = slices.DeleteFunc(kept.Edits, func(e edit) bool { return bytes.Equal(encode(e[0].Path), encode(c.Path)) })
			if c.Path.valid() && !slices.Equal(at, savedAt) {
				kept.Edits = append(kept.Edits, edit{c})
			}
		}
	}
	record = record.without(kept.Schema)
	record.Entries = append(record.Entries, kept)
	return string(encode(record)), record.writeTo(obj)
}

// Discard returns obj without the annotation.
func Discard(obj Object) Object {
	obj = runtime.DeepCopyJSON(obj)
	savedAt.remove(obj)
	return obj
}

// Plain returns obj with no metadata but the labels and annotations that people have set.
func Plain(obj Object) Object {
	obj = Discard(obj)
	meta, _ := obj["metadata"].(Object)
	maps.DeleteFunc(meta, func(key string, _ any) bool { return key != "labels" && key != "annotations" })
	Location{{Key: "metadata"}, {Key: "annotations"}, {Key: corev1.LastAppliedConfigAnnotation}}.remove(obj)
	trimMetadata(obj)
	removeEmpty(obj, Location{{Key: "metadata"}}, 1)
	return obj
}
