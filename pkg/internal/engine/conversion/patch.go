package conversion

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// operation is one of a JSON patch. A merge patch could not write a null.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value *any   `json:"value,omitempty"`
}

// Write is the difference between an object and what it is to become.
type Write struct {
	operations []operation
	// Content says that more than the metadata changes.
	Content bool
}

// Writes returns the write for the main resource and, if status is a subresource,
// the one for that. Either is nil if it has nothing to change.
func Writes(obj, next Object, statusSubresource bool) (main, status *Write) {
	var last Location
	for _, d := range diff(obj, next, func(Location) bool { return false }) {
		at := d.at[:len(d.at)-d.made]
		if _, set := at.parent().get(next); !set {
			at = at.parent() // The last label or annotation goes.
		}
		if last != nil && last.contains(at) {
			continue
		}
		last = at
		write := &main
		if statusSubresource && at.inStatus() {
			write = &status
		}
		if *write == nil {
			*write = &Write{}
		}
		(*write).add(at, next)
	}
	return main, status
}

var escaper = strings.NewReplacer("~", "~0", "/", "~1")

func (w *Write) add(at Location, next Object) {
	op := operation{Op: "remove"}
	for _, step := range at {
		op.Path += "/" + escaper.Replace(step.Key)
	}
	if value, set := at.get(next); set {
		op.Op, op.Value = "add", new(runtime.DeepCopyJSONValue(value))
	}
	w.operations, w.Content = append(w.operations, op), w.Content || at[0].Key != "metadata"
}

// Patch returns the write as a JSON patch, which only that version of the object takes.
// A nil Write changes nothing, and stores the object anew.
func (w *Write) Patch(resourceVersion string) []byte {
	lock := []operation{{Op: "replace", Path: "/metadata/resourceVersion", Value: new(any(resourceVersion))}}
	if w == nil {
		return encode(lock)
	}
	return encode(append(lock, w.operations...))
}

// Kind is the same for writes that change the same fields.
func (w *Write) Kind() (kind string) {
	if w != nil {
		for _, op := range w.operations {
			kind += op.Op + op.Path
		}
	}
	return kind
}
