package judge

import (
	"regexp"
	"strconv"
	"strings"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// The server's errors quote values and map keys. They are only ever matched
// against here, and no part of one is passed on.

const notAResource = "an embedded resource needs a valid apiVersion, kind and metadata"

// overflow matches the error for a number that its type and format cannot hold,
// and captures the place.
var overflow = regexp.MustCompile(`(?s)^(?:Checked|MultipleOf|M(?:ax|in)imum boundary) value must be of type \S* (?:with format \S+|\(default format\)) in (.*)`)

// reasons maps a phrase in the server's error to the words for it.
var reasons = []struct{ phrase, reason string }{
	{"should match", "the value does not match the pattern"},
	{"(oneOf)", "exactly one of the oneOf alternatives must match"},
	{"(anyOf)", "one of the anyOf alternatives must match"},
	{"(allOf)", "all of the allOf constraints must hold"},
	{"(not)", `the value matches what "not" forbids`},
	{"chars long", "the value is shorter than minLength"},
	{"should be less than", "the value is over the maximum"},
	{"should be greater than", "the value is under the minimum"},
	{"multiple of", "the value is not a multiple of multipleOf"},
	{"should have at least", "there are too few entries"},
	{"boundary value must be", "the schema's limit does not fit the field's type and format"},
	{"with format", "the value does not fit the format"},
	{"forbidden property", "additional properties are forbidden"},
}

func schemaReason(err *field.Error, s *structuralschema.Structural) string {
	switch err.Type {
	case field.ErrorTypeRequired:
		return missingField
	case field.ErrorTypeNotSupported:
		return "the value is not in the enum"
	case field.ErrorTypeTooLong:
		return "the value is longer than maxLength"
	case field.ErrorTypeTooMany:
		return "there are too many entries"
	case field.ErrorTypeTypeInvalid:
		switch {
		case s == nil || s.Type == "":
			return "the value has the wrong type or format"
		case s.ValueValidation != nil && s.ValueValidation.Format != "":
			return "the value must be of type " + s.Type + " and format " + s.ValueValidation.Format
		default:
			return "the value must be of type " + s.Type
		}
	}
	for _, r := range reasons {
		if strings.Contains(err.Detail, r.phrase) {
			return r.reason
		}
	}
	return "the value does not fit the schema"
}

func fixedReason(reason string) func(*field.Error, *structuralschema.Structural) string {
	return func(*field.Error, *structuralschema.Structural) string { return reason }
}

// placeOf returns the server's path for an error. Those of combinators and of
// numeric formats have it in their text alone.
func placeOf(err *field.Error) string {
	if err.Field != (*field.Path)(nil).String() {
		return err.Field
	}
	if quoted, failed := strconv.QuotedPrefix(err.Detail); failed == nil {
		if place, failed := strconv.Unquote(quoted); failed == nil {
			return place
		}
	}
	if match := overflow.FindStringSubmatch(err.Detail); match != nil {
		return match[1]
	}
	return ""
}

// locate follows one of the server's paths as far as the schema describes it, and
// returns the schema there, or nil if the path leads further.
func locate(place string, s *structuralschema.Structural, value any) (fieldpath.Path, *structuralschema.Structural) {
	path := fieldpath.Root
	if place != "" && place[0] != '.' && place[0] != '[' {
		place = "." + place
	}
	for place != "" && s != nil {
		if list, ok := value.([]any); ok {
			item, rest, ok := firstItem(place, s, list)
			if !ok {
				return path, nil
			}
			path, place, s, value = path.Each(), rest, s.Items, item
			continue
		}
		fields, _ := value.(map[string]any)
		key, rest, ok := longestKey(place, s.Properties)
		next := path.Child(key)
		if !ok {
			if key, rest, ok = longestKey(place, fields); !ok || s.AdditionalProperties == nil {
				return path, nil
			}
			next = path.Each()
		}
		s, _ = fieldOf(s, key)
		path, place, value = next, rest, fields[key]
	}
	return path, s
}

// firstItem finds the item with which place starts. Validators name it by its index,
// and the field manager by its keys or its value.
func firstItem(place string, s *structuralschema.Structural, list []any) (item any, rest string, ok bool) {
	index, rest, _ := strings.Cut(strings.TrimPrefix(place, "["), "]")
	if i, err := strconv.Atoi(index); err == nil && i >= 0 && i < len(list) {
		return list[i], rest, true
	}
	for _, item := range list {
		if rest, ok := strings.CutPrefix(place, itemName(item, s)); ok {
			return item, rest, true
		}
	}
	return nil, "", false
}

// longestKey finds the key with which place starts, as .key or [key]. The server
// does not escape keys, which may hold dots and brackets, so place cannot be split.
func longestKey[T any](place string, keys map[string]T) (key, rest string, ok bool) {
	for end := len(place); end > 0; end-- {
		if end < len(place) && place[end] != '.' && place[end] != '[' {
			continue
		}
		key = place[1:end]
		if place[0] == '[' {
			key = strings.TrimSuffix(key, "]")
		}
		if _, ok := keys[key]; ok {
			return key, place[end:], true
		}
	}
	return "", "", false
}
