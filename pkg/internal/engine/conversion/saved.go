package conversion

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// saved is the annotation crdfleet.io/saved. It is stored in users' objects: its
// keys and their meanings are for good.
type saved struct {
	// Object keeps a copy that an operator hands down to a child from being used there.
	Object types.UID `json:"object"`
	// Entries has one for each schema that was left behind, the oldest first.
	Entries []entry `json:"entries,omitempty"`
	// Owed has the fields that the last write took from their owners, or that they are
	// to inherit. The server gives a field to whoever changes it, so that takes another.
	Owed []metav1.ManagedFieldsEntry `json:"owed,omitempty"`
}

// entry is what one conversion did to an object.
type entry struct {
	// Schema is the ID under which the CRD's stamp has the conversion.
	Schema string `json:"schema"`
	Edits  []edit `json:"edits,omitempty"`
	// Wins has what others have put into the new fields, while the conversion lasts.
	Wins []win `json:"wins,omitempty"`
	// Rules is a hash of those that made the edits.
	Rules string `json:"rules,omitempty"`
	// Epoch is the conversion's, as it was at the last write.
	Epoch int `json:"epoch,omitempty"`
	trace
}

// edit has changes that are undone together or not at all, such as the two ends of a move.
type edit []change

// change is what happened to one field.
type change struct {
	Path address `json:"path"`
	// Old is the value before. There was none if it is empty, unless Unsaved is set.
	Old     json.RawMessage `json:"old,omitempty"`
	Unsaved bool            `json:"unsaved,omitempty"`
	// Wrote has a hash of each form in which what was written may be read back, and
	// is empty if the field was removed.
	Wrote []string `json:"wrote,omitempty"`
	// Made is the number of maps that were made to hold the field.
	Made int `json:"made,omitempty"`
	// Pending says that the change waits for the cut-over.
	Pending bool `json:"pending,omitempty"`
}

type win struct {
	Path  address         `json:"path"`
	Value json.RawMessage `json:"value"`
}

// absent stands among hashes for a field that is not set.
const absent = "-"

func hash(value any, set bool) string {
	if !set {
		return absent
	}
	return fmt.Sprintf("%.6x", sha256.Sum256(encode(value)))
}

func (c change) adds() bool { return len(c.Old) == 0 && !c.Unsaved }

func (c change) removes() bool {
	return !c.adds() && (len(c.Wrote) == 0 || slices.Contains(c.Wrote, absent))
}

// wrote reports whether a field is as the change left it.
func (c change) wrote(value any, set bool) bool {
	return slices.Contains(c.Wrote, hash(value, set)) || !set && len(c.Wrote) == 0
}

// revert puts the field back as it was.
func (c change) revert(obj Object, at Location) {
	if !c.adds() {
		at.set(obj, decode(c.Old))
		return
	}
	at.remove(obj)
	removeEmpty(obj, at.parent(), c.Made)
}

// removeEmpty removes the map at a location, and so many of those around it, while they are empty.
func removeEmpty(obj Object, at Location, levels int) {
	for ; levels > 0 && len(at) > 0 && !at[len(at)-1].Item; levels, at = levels-1, at.parent() {
		if value, set := at.get(obj); set && !equal(value, Object{}) {
			return
		}
		at.remove(obj)
	}
}

// decode keeps 64-bit integers exact.
func decode(raw json.RawMessage) (value any) {
	_ = kubejson.Unmarshal(raw, &value) // It was read as part of the annotation.
	return value
}

var savedAt = Location{{Key: "metadata"}, {Key: "annotations"}, {Key: v1alpha1.AnnotationSaved}}

// peekSaved returns an object's own annotation, and whether it has one.
func peekSaved(obj Object) (_ saved, has bool, _ error) {
	own := saved{Object: (&unstructured.Unstructured{Object: obj}).GetUID()}
	value, _ := savedAt.get(obj)
	text, set := value.(string)
	if !set {
		return own, false, nil
	}
	var found saved
	if json.Unmarshal([]byte(text), &found) != nil || !found.valid() {
		return own, false, &Failure{Reason: "its annotation " + v1alpha1.AnnotationSaved + " cannot be read; mend it, or remove it"}
	}
	if found.Object != own.Object {
		return own, false, nil
	}
	return found, true, nil
}

// readSaved is like peekSaved, and takes the annotation out of the object.
func readSaved(obj Object) (saved, error) {
	record, has, err := peekSaved(obj)
	if has {
		savedAt.remove(obj)
		removeEmpty(obj, savedAt.parent(), 1)
	}
	return record, err
}

func (s saved) valid() bool {
	return !slices.ContainsFunc(s.Entries, func(e entry) bool {
		return slices.ContainsFunc(e.Edits, func(e edit) bool { return len(e) == 0 }) ||
			slices.ContainsFunc(slices.Concat(e.Edits...), func(c change) bool { return !c.Path.valid() || !c.Path.takes(c.Old) }) ||
			slices.ContainsFunc(e.Wins, func(w win) bool { return !w.Path.valid() || !w.Path.takes(w.Value) })
	})
}

// writeTo fails if the object has no room for it.
func (s saved) writeTo(obj Object) error {
	if len(s.Entries) == 0 && len(s.Owed) == 0 {
		return nil
	}
	savedAt.set(obj, string(encode(s)))
	if apivalidation.ValidateAnnotationsSize((&unstructured.Unstructured{Object: obj}).GetAnnotations()) != nil {
		return &Failure{Reason: "its annotations, which may take 256 KiB, have no room to save the old values; make room, or " + GoWithout}
	}
	return nil
}

// GoWithout is the second way on for a value that cannot be saved.
const GoWithout = "go without saving them (policy.save: false, or --save=false)"

func (s saved) entry(schema string) entry {
	if i := slices.IndexFunc(s.Entries, func(e entry) bool { return e.Schema == schema }); i >= 0 {
		return s.Entries[i]
	}
	return entry{Schema: schema}
}

// without returns s less the entries of these schemas.
func (s saved) without(schemas ...string) saved {
	s.Entries = slices.DeleteFunc(slices.Clone(s.Entries), func(e entry) bool { return slices.Contains(schemas, e.Schema) })
	return s
}
