package convert

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
	"github.com/crdfleet/crdfleet/pkg/internal/yamledit"
)

// placeholder matches what Flux, envsubst or a template replaces before a cluster sees it.
var placeholder = regexp.MustCompile(`\$\{[^}]+\}|\{\{.+\}\}`)

// placeholderAt finds a placeholder that stands for a field, for a part of it, or for what holds it.
func (s *subject) placeholderAt(path fieldpath.Path) (yamledit.Path, bool) {
	return search(nil, s.obj, path.Segments(), func(value any) bool {
		text, _ := value.(string)
		return placeholder.MatchString(text)
	})
}

func (s *subject) blamePlaceholder(path fieldpath.Path) string {
	if at, found := s.placeholderAt(path); found {
		return fmt.Sprintf(" (%s is a placeholder, so make this change in an editor)", pattern(at))
	}
	return ""
}

// notePlaceholders names the rules that cannot have seen the value that clusters will get.
func (s *subject) notePlaceholders() {
	for i, rule := range s.rules {
		looks := s.given[i].When != "" || s.given[i].Value != ""
		if at, found := s.placeholderAt(rule.From); found && rule.From != "" && (looks || len(at) < len(rule.From.Segments())) {
			s.note(at, "%s sees only the placeholder at %s; make sure that its value suits %s", rule, pattern(at), s.storage)
		}
	}
}

// search returns the first value at a path, or scalar on the way to it, that matches.
func search(at yamledit.Path, value any, path []fieldpath.Segment, matches func(any) bool) (yamledit.Path, bool) {
	fields, isMap := value.(object)
	items, isList := value.([]any)
	if len(path) == 0 || !isMap && !isList {
		return at, matches(value)
	}
	at = slices.Clip(at)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if path[0].Each || path[0].Key == key {
			if found, ok := search(append(at, yamledit.Step{Key: key}), fields[key], path[1:], matches); ok {
				return found, true
			}
		}
	}
	for i := 0; i < len(items) && path[0].Each; i++ {
		if found, ok := search(append(at, yamledit.Step{Index: i, Item: true}), items[i], path[1:], matches); ok {
			return found, true
		}
	}
	return nil, false
}
