package shape

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// Unreturned compares an object that was sent in a dry run with the answer, and
// returns the places at which a value that somebody set did not come back.
func Unreturned(sent, answer *unstructured.Unstructured, s Schema) []fieldpath.Path {
	var lost []fieldpath.Path
	for key, value := range sent.Object {
		if !implicit(fieldpath.Root, &s, key) {
			path, field := Field(fieldpath.Root, &s, key)
			lost = append(lost, unreturned(path, value, answer.Object[key], field)...)
		}
	}
	// Admission often notes a time or a user in these, so only their keys have to return.
	keys := func(path fieldpath.Path, sent, answer map[string]string) {
		for key := range sent {
			if _, ok := answer[key]; !ok {
				lost = append(lost, path)
			}
		}
	}
	keys(".metadata.labels[*]", sent.GetLabels(), answer.GetLabels())
	keys(".metadata.annotations[*]", sent.GetAnnotations(), answer.GetAnnotations())
	slices.Sort(lost)
	return slices.Compact(lost)
}

func unreturned(path fieldpath.Path, sent, answer any, s *Schema) (lost []fieldpath.Path) {
	switch sent := sent.(type) {
	case nil:
		return nil
	case map[string]any:
		fields, _ := answer.(map[string]any)
		for key, value := range sent {
			path, field := Field(path, s, key)
			lost = append(lost, unreturned(path, value, fields[key], field)...)
		}
	case []any:
		list, _ := answer.([]any)
		lost = unreturnedItems(path.Each(), sent, list, Item(s))
	default:
		// A webhook that is written in Go leaves an empty string out.
		if !Equivalent(sent, answer) && (sent != "" || answer != nil) {
			lost = []fieldpath.Path{path}
		}
	}
	switch {
	case len(lost) == 0 || answer != nil:
		return lost
	case IsDefault(sent, s):
		return nil
	}
	return []fieldpath.Path{path}
}

// unreturnedItems allows for a webhook that sorts a list, or adds to it.
func unreturnedItems(path fieldpath.Path, sent, answer []any, s *Schema) (lost []fieldpath.Path) {
	unmatched := slices.Clone(answer)
	for i, item := range sent {
		if match := slices.IndexFunc(unmatched, func(other any) bool { return len(unreturned(path, item, other, s)) == 0 }); match >= 0 {
			unmatched = slices.Delete(unmatched, match, match+1)
		} else if len(answer) == len(sent) {
			lost = append(lost, unreturned(path, item, answer[i], s)...)
		} else {
			lost = append(lost, path)
		}
	}
	return lost
}

// IsDefault reports whether value is the default of the field that s describes.
func IsDefault(value any, s *Schema) bool {
	encoded, err := json.Marshal(value)
	return s.Default != nil && err == nil && bytes.Equal(encoded, s.Default.Raw)
}

// Equivalent reports whether two values are equal, or spell one duration, quantity
// or time in two ways, as they do once a typed webhook has read and written them.
func Equivalent(a, b any) bool {
	encodedA, errA := json.Marshal(a)
	encodedB, errB := json.Marshal(b)
	if errA != nil || errB != nil || bytes.Equal(encodedA, encodedB) {
		return errA == nil && errB == nil
	}
	textA, textB := string(bytes.Trim(encodedA, `"`)), string(bytes.Trim(encodedB, `"`))
	return same(textA, textB, time.ParseDuration, func(a, b time.Duration) bool { return a == b }) ||
		same(textA, textB, resource.ParseQuantity, resource.Quantity.Equal) ||
		same(textA, textB, func(text string) (time.Time, error) { return time.Parse(time.RFC3339, text) }, time.Time.Equal)
}

func same[T any](a, b string, parse func(string) (T, error), equal func(T, T) bool) bool {
	parsedA, errA := parse(a)
	parsedB, errB := parse(b)
	return errA == nil && errB == nil && equal(parsedA, parsedB)
}
